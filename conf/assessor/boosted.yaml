# A LightGBM classifier of whether each interval holds its outcome.
_target_: canet.assessors.boosted.Boosted
leaves: 4 # The leaves of each tree.
lr: 0.08 # The learning rate.
rounds: 1000 # The most trees. A fifth of the training rows says when to stop.
