# @package _global_
# Ten values of lambda1 for `canet_paper`, on the three large sets.
defaults:
  - override /model: canet_paper

rung: 0 # Which of the paper's values of lambda1 for the data set to use, counted from 0.
model:
  lambda1: ${published_lambda1:table2,${data.name},${rung}} # Looks that value up.

hydra:
  mode: MULTIRUN # Makes the command a sweep, even without `-m`.
  sweep:
    dir: outputs/table2 # The sweep's folder.
  sweeper:
    params:
      data: kin8nm,plant,protein # The data sets to sweep.
      rung: range(10) # The values of `rung` to sweep.
      data.split: range(3) # The splits to sweep.
