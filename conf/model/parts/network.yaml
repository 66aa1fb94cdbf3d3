# @package model
# The networks of `canet_paper` and of the neural baselines.
members: 5 # The number of networks in the ensemble.
backbone: null # The `_target_` of your own `nn.Module`, in place of the built-in hidden layers.
start_from: null # The Lightning checkpoint of another run, whose weights the networks start with.
width: 64 # The size of each hidden layer.
depth: 2 # The number of hidden layers.
activation: relu # `relu`, `silu` or `hardswish`.
optimizer: adamw # `adamw`, `sgd`, or the `_target_` of a torch optimiser.
lr: null # The learning rate. Null means 0.01, or 0.03 if `model.lambda3` is 200 or less. For batches it means 0.003.
weight_decay: 0.1 # The weight decay of `adamw` or `sgd`.
schedule: cosine # How the learning rate changes: `cosine`, `constant`, or the `_target_` of a torch scheduler.
batch_size: null # The rows that each network gets in a step. Null means 128, or 64 if `model.lambda3` is 200 or less and there are at most 2,500 rows. For batches it means 32.
steps_per_epoch: null # Null means one step for every 80 rows, but from 30 to 200. For batches it means one pass.
scale_target: ${oc.select:data.paper.scale_target,true} # Whether to standardise the target. The default is `true`, except on the paper's synthetic sets.
