# A quantile regression forest (Meinshausen, 2006).
_target_: canet.baselines.qrf.QuantileForest
trees: 200 # The number of trees.
leaf_rows: null # The fewest rows in a leaf. Null means 5; on up to 2,500 rows, that is raised until validation rows reach the level.
feature_share: 1.0 # The share of the features that each split may choose from.
