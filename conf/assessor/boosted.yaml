# A LightGBM classifier of hits.
_target_: canet.model.assessors.boosted.Boosted
leaves: 4
lr: 0.08
rounds: 1000 # at most; a fifth of the training rows says when to stop
