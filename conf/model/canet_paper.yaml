defaults: [parts/network, parts/lambdas, _self_]

_target_: canet.methods.paper.PaperCaNet
lambda2: 1e-5
