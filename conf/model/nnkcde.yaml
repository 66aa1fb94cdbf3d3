# A kernel density of the outcomes of each row's nearest neighbours.
_target_: canet.baselines.nnkcde.NNKCDE
max_neighbours: 100 # The most neighbours to try. Validation rows choose their number.
