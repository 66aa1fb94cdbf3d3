_target_: canet.methods.baselines.nnkcde.NNKCDE
min_neighbours: 2
max_neighbours: 100
