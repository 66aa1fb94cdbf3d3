_target_: canet.datasets.simulated.simulate
dimension: 5 # the inputs on which the outcome's mean and spread depend
irrelevant: 0 # further inputs, on which nothing depends
noise: normal # or skewed, heavy, bimodal
rows: 5000 # to train on
test_rows: 5000
shift: 0 # the distance of the test inputs' mean from the training inputs', in standard deviations
split: 0 # each is a fresh sample
