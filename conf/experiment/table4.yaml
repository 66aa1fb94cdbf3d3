# @package _global_
# Three values of lambda1 for `canet_paper`, on ten sets.
defaults:
  - override /model: canet_paper

rung: 0 # Which of the paper's values of lambda1 for the data set to use, counted from 0.
model:
  lambda1: ${published_lambda1:table4,${data.name},${rung}} # Looks that value up.

hydra:
  mode: MULTIRUN # Makes the command a sweep, even without `-m`.
  sweep:
    dir: outputs/table4 # The sweep's folder.
  sweeper:
    params:
      data: boston,concrete,kin8nm,plant,protein,wine,yacht,synthetic1,synthetic2,synthetic3 # The data sets to sweep.
      rung: range(3) # The values of `rung` to sweep.
      data.split: range(3) # The splits to sweep.
