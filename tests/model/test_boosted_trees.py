"""Saved boosters are evaluated without LightGBM, and must agree with it."""

import lightgbm
import numpy as np
import pytest

from canet.model.learners.boosted_trees import BoostedTrees

CASES = {
    "plain": ({}, False),
    "blanks in training": ({}, True),
    "more leaves than a byte counts": ({"num_leaves": 400}, True),
    "trees that are one leaf": ({"min_gain_to_split": 1e9}, False),
    "huber": ({"objective": "huber"}, False),
    "classifier": ({"objective": "binary"}, True),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("case", CASES)
def test_the_sum_is_lightgbms(case, dtype):
    (settings, blanks), rng = CASES[case], np.random.default_rng(0)
    x = rng.standard_normal((1200, 4)).astype(dtype)
    x[:, 3] = x[:, 3].round()
    y = x[:, 0] * x[:, 1] + x[:, 3] + rng.standard_normal(len(x))
    holed = np.where(rng.random(x.shape) < 0.15, np.nan, x)
    shared = {"min_data_in_leaf": 2, "feature_pre_filter": False, "verbosity": -1, "num_threads": 1}
    y = 1.0 * (y > 0) if case == "classifier" else y + 3 * np.isnan(holed[:, 2])
    booster = lightgbm.train(shared | settings, lightgbm.Dataset(holed if blanks else x, y), 8)
    trees = BoostedTrees.read(booster.model_to_string())

    thresholds = booster.trees_to_dataframe()["threshold"].dropna().to_numpy(float)
    on_the_edge = thresholds[np.abs(thresholds) < 10].astype(dtype)[:, None].repeat(4, 1)
    rows = np.vstack([x, holed, on_the_edge])
    found = trees.predict(rows)
    np.testing.assert_allclose(found, booster.predict(rows, raw_score=True), rtol=0, atol=1e-12)
    assert trees.predict(rows[7:8]) == found[7]
    assert trees.predict(rows[:0]).shape == (0,)
