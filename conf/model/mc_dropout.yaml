# Monte Carlo dropout (Gal and Ghahramani, 2016) on the last hidden layer, with a conformal scale.
defaults: [split_conformal, _self_]

_target_: canet.baselines.scaled.MonteCarloDropout
dropout: 0.1 # The share of the last hidden layer that each pass drops.
