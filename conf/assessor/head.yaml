# The paper's coverage head alone, which is a small network.
_target_: canet.assessors.head.Head
stretches: 6 # How many narrower and wider copies of each interval it also learns from. 0 uses the given intervals only.
members: 2 # The number of networks for each fold.
width: 32 # The size of each hidden layer.
depth: 2 # The number of hidden layers.
lr: 0.03 # The learning rate.
weight_decay: 0.1 # The optimiser's weight decay.
sparsity: 0.025 # The lasso penalty on the first layer, which is divided by the square root of the number of rows.
