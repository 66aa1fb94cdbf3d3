defaults: [parts/network, _self_]

_target_: canet.methods.baselines.split_conformal.SplitConformal
calibration_share: 0.2
scale_target: true
