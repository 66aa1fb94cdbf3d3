# @package _global_
# Each method on each benchmark set.
task: tune # Finds the lambdas of `canet_paper` before each fit. The other methods are only trained.

hydra:
  mode: MULTIRUN # Makes the command a sweep, even without `-m`.
  sweep:
    dir: outputs/table1 # The sweep's folder.
  sweeper:
    params:
      data: boston,concrete,energy,kin8nm,plant,protein,wine,yacht # The data sets to sweep.
      model: nnkcde,qrf,split_conformal,qd_ens,canet_paper,canet # The methods to sweep.
      data.split: range(10) # The splits to sweep.
