# Learns the distribution of the errors, reads it at the bounds, and recalibrates that on the observed hits.
_target_: canet.assessors.default.Default
