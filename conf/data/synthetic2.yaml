# The paper's sine with noise that grows with the input's size.
_target_: canet.data.sets.catalog.load_dataset
name: synthetic2 # The built-in set to load.
split: 0 # Seeds the choice of test rows, or the whole sample of a synthetic set.
paper: {lambda1: 1.9, lambda3: 1000, scale_target: false} # The paper's settings for this set, which `model=canet_paper` and `two_stage` take as defaults.
