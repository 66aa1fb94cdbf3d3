# The progression of diabetes, from scikit-learn.
_target_: canet.data.sets.catalog.load_dataset
name: diabetes # The built-in set to load.
split: 0 # Seeds the choice of test rows, or the whole sample of a synthetic set.
