# model=residual is the paper's model, with the backbone and the loss of mine.py.
defaults: [canet_paper, _self_]

members: 3
backbone: {_target_: mine.Residual, width: 32, dropout: 0.05}
loss: {_target_: mine.IntervalScore, assessment: 0.01}
