# The paper's sine with normal noise.
_target_: canet.data.sets.catalog.load_dataset
name: synthetic1 # The built-in set to load.
split: 0 # Seeds the choice of test rows, or the whole sample of a synthetic set.
paper: {lambda1: 1.7, lambda3: 1500, scale_target: false} # The paper's settings for this set, which `model=canet_paper` and `two_stage` take as defaults.
