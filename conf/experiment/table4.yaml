# @package _global_
# Three values of lambda1 on ten sets.
defaults:
  - override /model: canet_paper

rung: 0 # the place on the data set's published ladder
model:
  lambda1: ${published_lambda1:table4,${data.name},${rung}}

hydra:
  mode: MULTIRUN
  sweep:
    dir: outputs/table4
  sweeper:
    params:
      data: boston,concrete,kin8nm,plant,protein,wine,yacht,synthetic1,synthetic2,synthetic3
      rung: range(3)
      data.split: range(3)
