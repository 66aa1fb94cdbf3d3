# Split conformal prediction (Lei et al., 2018) around a network that predicts the mean.
defaults: [parts/network, _self_]

_target_: canet.baselines.split_conformal.SplitConformal
calibration_share: 0.2 # The share of the training rows that is set aside for calibration.
scale_target: true # Whether to standardise the target.
