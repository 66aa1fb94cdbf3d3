# The share of hits, for every row.
_target_: canet.model.assessors.constant.Constant
