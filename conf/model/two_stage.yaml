# The paper's intervals, with a second network that estimates their coverage afterwards.
defaults: [parts/network, parts/lambdas, _self_]

_target_: canet.baselines.two_stage.TwoStage
