"""The user's own model in the blend, and CaNet among scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from samples import configured, noisy_line, quick_regressor, width
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import canet
from canet.metrics.intervals import interval_score


def test_a_forecast_column_joins_the_blend_and_is_followed_past_its_range(tmp_path):
    rng = np.random.default_rng(0)
    forecast = rng.uniform(0, 100, 200)
    features = pd.DataFrame({"x": rng.random(200), "theirs": forecast})
    model = quick_regressor(columns={"forecast": "theirs"})
    model.fit(features, forecast + rng.standard_normal(200)).save(tmp_path)
    loaded = canet.load(tmp_path)
    assert width(loaded.predict_interval(features)) < 5
    assert loaded.predict(features[:1].assign(theirs=180))[0] == pytest.approx(180, rel=0.1)
    with pytest.raises(canet.CaNetError, match=r'columns\["forecast"\] needs numbers'):
        model.fit(features.assign(theirs=["a", "b"] * 100), forecast)


def waves(features):
    return np.sin(20 * features)


def test_a_scikit_learn_regressor_is_fitted_on_the_folds_and_pickled_but_not_saved(tmp_path):
    x = StandardScaler().fit_transform(np.random.default_rng(0).standard_normal((200, 2)))
    y, given = 50 + waves(x)[:, 0], make_pipeline(FunctionTransformer(waves), LinearRegression())
    model = quick_regressor(learners=[given], trees=False).fit(x, y)
    assert np.abs(model.validation_["prediction"] - y).mean() < 0.02
    assert not hasattr(given[-1], "coef_")
    assert pickle.loads(pickle.dumps(model)).predict_interval(x).equals(model.predict_interval(x))
    with pytest.raises(canet.CaNetError, match="cannot write the learner Pipeline.*pickle"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_pipeline_gives_intervals_and_a_search_ranks_by_the_interval_score():
    features, y = noisy_line(200)
    pipeline = make_pipeline(StandardScaler(), configured("qrf", trees=20))
    grid = {"quantileforest__leaf_rows": [100, 5]}
    search = GridSearchCV(pipeline, grid, scoring=canet.interval_scorer, cv=2).fit(features, y)
    assert search.best_params_ == {"quantileforest__leaf_rows": 5}
    intervals = search.best_estimator_.predict(features, return_interval=True)
    assert search.score(features, y) == -interval_score(intervals.assign(y=y), 0.95)


def test_weights_and_groups_are_routed():
    features, y = noisy_line(200)
    given = {"sample_weight": 1 + np.arange(200) % 3, "groups": np.arange(200) // 2}
    with sklearn.config_context(enable_metadata_routing=True):
        model = quick_regressor(trees=False).set_fit_request(sample_weight=True, groups=True)
        options = {"cv": GroupKFold(2), "return_estimator": True, "return_indices": True}
        found = cross_validate(
            model, features, y, scoring=canet.interval_scorer, params=given, **options
        )
    fitted, test = found["estimator"][0], found["indices"]["test"][0]
    # Each of fifty units shares its weight between two rows, and uneven units count as fewer.
    assert fitted.state_.calibration.pools[0].units == 47
    assert set(fitted.state_.calibration.pools[0].weight) == {0.5, 1, 1.5}
    rows = fitted.predict_interval(features.iloc[test])
    rows = rows.assign(y=y, weight=given["sample_weight"][test])
    assert found["test_score"][0] == pytest.approx(-interval_score(rows, 0.95))
