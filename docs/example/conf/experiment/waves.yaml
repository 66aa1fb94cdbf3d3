# @package _global_
# Three models on three samples of data=waves: canet --config-dir conf experiment=waves
defaults:
  - override /data: waves

level: 0.9
callbacks:
  norm: {_target_: mine.WeightNorm}
  stop: {_target_: pytorch_lightning.callbacks.EarlyStopping, monitor: val/loss, patience: 10}

hydra:
  mode: MULTIRUN
  sweep:
    dir: outputs/waves
  sweeper:
    params:
      model: residual,split_conformal,cqr
      data.split: range(3)
