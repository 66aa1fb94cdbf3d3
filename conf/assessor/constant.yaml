# Gives every row the overall share of outcomes inside.
_target_: canet.assessors.constant.Constant
