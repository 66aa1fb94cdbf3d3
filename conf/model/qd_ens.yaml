# Quality-driven ensembles (Pearce et al., 2018).
defaults: [parts/network, parts/lambdas, _self_]

_target_: canet.baselines.qd_ens.QualityDrivenEnsemble
lambda1: 15 # The weight of a batch's shortfall from the level.
lambda3: 160 # How sharply the loss tells a hit from a miss.
scale_target: true # Whether to standardise the target.
lr: 0.01 # The learning rate.
batch_size: 128 # The rows that each network gets in a step.
