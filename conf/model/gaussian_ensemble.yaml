# A deep ensemble of normal distributions (Lakshminarayanan et al., 2017), with a conformal scale.
defaults: [split_conformal, _self_]

_target_: canet.baselines.scaled.GaussianEnsemble
