# A generator in any dimension, for which each row's true coverage is known.
_target_: canet.data.sets.simulated.simulate
dimension: 5 # The number of inputs on which the outcome's mean and spread depend.
irrelevant: 0 # The number of further inputs, on which nothing depends.
noise: normal # The noise's shape: `normal`, `skewed`, `heavy` or `bimodal`.
rows: 5000 # The number of training rows.
test_rows: 5000 # The number of test rows.
shift: 0 # The distance of the test inputs' mean from the training inputs', in standard deviations.
split: 0 # Seeds the sample.
