# @package _global_
# Each method on each benchmark set. Only canet_paper has lambdas for task=tune to find.
task: tune

hydra:
  mode: MULTIRUN
  sweep:
    dir: outputs/table1
  sweeper:
    params:
      data: boston,concrete,energy,kin8nm,plant,protein,wine,yacht
      model: nnkcde,qrf,split_conformal,qd_ens,canet_paper,canet
      data.split: range(10)
