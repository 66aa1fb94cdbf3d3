defaults: [parts/network, parts/lambdas, _self_]

_target_: canet.methods.baselines.two_stage.TwoStage
