# Conformalized quantile regression.
defaults: [split_conformal, _self_]

_target_: canet.baselines.cqr.ConformalizedQuantiles
