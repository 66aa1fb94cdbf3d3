# The default model, which is `canet.CaNetRegressor`. Its prediction is a blend, or weighted mean, of several learners.
_target_: canet.estimators.regressor.CaNetRegressor
shape: null # How coverage is shared between easy and hard rows: `balanced`, `even` or `narrowest`. Null means `balanced`.
by: null # Columns, such as `[sex,region]`, in each combination of whose values the level must hold.
effort: null # `quick` fits several times as fast, for slightly wider intervals. Null means `normal`.
pretrained: null # With `data.horizon`: the hub name or folder of a Chronos model whose quantiles are pooled with the model's own, such as `amazon/chronos-2`.
calibration: null # `split` sets rows aside for an exact guarantee. Null means `cross`, which learns from every row.
calibration_share: null # The share of the training rows that `split` sets aside. Null means 0.2.
trees: null # Whether a forest and boosted trees join the blend. Null means `true`.
support: null # Whether bounds stay non-negative, or whole, if every training outcome is. Null means `true`.
minimum: null # The least value that the target can take, if you know it.
maximum: null # The greatest value that the target can take, if you know it.
lambda1: null # The weight of misses in the paper's loss. Null lets it follow from the data.
lambda2: null # The weight of the coverage estimate in that loss. Null means 1e-5.
lambda3: null # How sharply that loss tells a hit from a miss. Null lets it follow from the data.
learners: null # scikit-learn regressors to add to the blend, such as `[{_target_:sklearn.svm.SVR}]`. The run then saves no model.
members: null # How often the five folds are drawn. Null means twice, or once above 20,000 rows or with `model.effort=quick`.
