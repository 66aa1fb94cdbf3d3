# The quality of red wine.
_target_: canet.data.sets.catalog.load_dataset
name: wine # The built-in set to load.
split: 0 # Seeds the choice of test rows, or the whole sample of a synthetic set.
paper: {lambda1: 19, lambda3: 1100} # The paper's settings for this set, which `model=canet_paper` and `two_stage` take as defaults.
