# @package _global_
# Ten values of lambda1 on the three large sets.
defaults:
  - override /model: canet_paper

rung: 0 # the place on the data set's published ladder
model:
  lambda1: ${published_lambda1:table2,${data.name},${rung}}

hydra:
  mode: MULTIRUN
  sweep:
    dir: outputs/table2
  sweeper:
    params:
      data: kin8nm,plant,protein
      rung: range(10)
      data.split: range(3)
