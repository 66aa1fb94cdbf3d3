# A density of the errors, read at the bounds and recalibrated on the hits.
_target_: canet.model.assessment.Default
