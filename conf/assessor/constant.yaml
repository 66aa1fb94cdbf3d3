# Gives every row the overall share of outcomes inside.
_target_: canet.model.assessors.constant.Constant
