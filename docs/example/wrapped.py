"""Compare another library's method by wrapping it in a class. It needs no import of CaNet."""

from mapie.regression import CrossConformalRegressor
from sklearn.ensemble import GradientBoostingRegressor


class Mapie:
    """MAPIE's cross-conformal method (CV+) around boosted trees."""

    def __init__(self, level, random_state, folds=5, trees=100):
        boosted = GradientBoostingRegressor(n_estimators=trees, random_state=random_state)
        self.mapie = CrossConformalRegressor(boosted, level, cv=folds, random_state=random_state)

    def fit(self, X, y):
        self.mapie.fit_conformalize(X, y)

    def predict_interval(self, X):  # MAPIE fixes the level when it is built.
        prediction, bounds = self.mapie.predict_interval(X)
        return {"lower": bounds[:, 0, 0], "upper": bounds[:, 1, 0], "prediction": prediction}
