_target_: canet.methods.baselines.qrf.QuantileForest
trees: 200
leaf_rows: 5
feature_share: 1.0
