# model=mapie builds the class Mapie in wrapped.py. It needs `pip install mapie`.
_target_: wrapped.Mapie
folds: 5
trees: 100
