_target_: canet.methods.baselines.nnkcde.NNKCDE
max_neighbours: 100
