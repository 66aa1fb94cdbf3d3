# scikit-learn's handwritten digits, each turned by an angle that is to be predicted. It needs a neural method.
_target_: canet.data.sets.datamodule.load_digits
split: 0 # Seeds the choice of test rows, or the whole sample of a synthetic set.
