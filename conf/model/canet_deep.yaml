# The paper's heads on any backbone, calibrated, which is `canet.DeepCaNet`. Its members are folds.
_target_: canet.estimators.deep.DeepCaNet
backbone: null # The `_target_` of your own `nn.Module`, in place of the built-in hidden layers.
frozen: null # `true` says that the backbone is trained already, and must stay as it is.
start_from: null # The Lightning checkpoint of another run, whose weights the networks start with.
members: null # The number of networks, each of which holds out one fold. Null means 5.
shape: null # How coverage is shared between easy and hard rows: `balanced`, `even` or `narrowest`. Null means `even`.
lambda1: null # The weight of misses while the backbone trains. Null lets it follow from the level.
lambda2: null # The weight of the coverage estimate in that loss. Null means 0.1.
lambda3: null # How sharply that loss tells a hit from a miss. Null means 10.
optimizer: null # `adamw`, `sgd`, or the `_target_` of a torch optimiser. Null means `adamw`.
lr: null # The learning rate. Null means 0.003 for batches, and 0.01 for a table.
weight_decay: null # The weight decay of `adamw` or `sgd`. Null means 0.1.
schedule: null # `cosine`, `constant`, or the `_target_` of a torch scheduler. Null means `cosine`.
batch_size: null # The rows that each network gets in a step. Null means 32 for batches, and 128 for a table.
steps_per_epoch: null # Null means one pass over batches, and as for `canet_paper` on a table.
