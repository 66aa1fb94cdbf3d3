# Null leaves the default of canet.CaNetRegressor.
_target_: canet.estimators.regressor.CaNetRegressor
shape: null # balanced, even or narrowest
by: null # columns, such as [sex,region], in each combination of whose values the level holds
effort: null # normal, or quick for exploring
pretrained: null # with data.horizon, a Chronos model's hub name or folder, such as amazon/chronos-2
calibration: null # cross, or split for an exact guarantee
calibration_share: null
trees: null
support: null
minimum: null
maximum: null
lambda1: null
lambda2: null
lambda3: null
learners: null # regressors to add to the blend, such as [{_target_: sklearn.svm.SVR}]
members: null # how often the folds are drawn
