# CaNet as published: an ensemble of networks, each with an interval head and a coverage head.
defaults: [parts/network, parts/lambdas, _self_]

_target_: canet.estimators.paper.PaperCaNet
lambda2: 1e-5 # The weight of the coverage estimate in the loss.
loss: null # The `_target_` of your own loss, in place of the paper's equation 3.5.
