_target_: wrapped.Mapie
folds: 5
trees: 100
