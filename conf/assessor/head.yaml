# The paper's coverage head alone.
_target_: canet.model.assessors.head.Head
stretches: 6 # narrower and wider copies of each interval to learn from; 0 for the given hits only
members: 2 # networks for each fold
width: 32
depth: 2
lr: 0.03
weight_decay: 0.1
sparsity: 0.025 # the first layer's lasso, times the square root of the rows
