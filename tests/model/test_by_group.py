"""model.by: the level in each group."""

import numpy as np
import pandas as pd
import pytest
from samples import covered, quick_regressor

import canet
from canet import CaNetError, CaNetWarning


def regions(rows, seed=0):
    """A tenth of the rows have three times the noise."""
    rng = np.random.default_rng(seed)
    x, north = rng.random(rows), rng.random(rows) < 0.1
    features = pd.DataFrame({"x": x, "region": np.where(north, "north", "south")})
    return features, pd.Series(5 * x + (1 + 2 * north) * rng.standard_normal(rows))


@pytest.mark.slow
def test_a_small_noisy_group_gets_the_level_though_it_is_no_feature(tmp_path):
    settings = {"by": ["region"], "columns": {"drop": ["region"]}, "shape": "narrowest"}
    model = quick_regressor(level=0.9, trees=False, **settings).fit(*regions(15_000))
    features, y = regions(40_000, seed=1)
    intervals = model.predict_interval(features)
    for _, own in features.groupby("region"):
        assert covered(intervals.loc[own.index], y[own.index]) == pytest.approx(0.9, abs=0.02)
    model.save(tmp_path)
    assert canet.load(tmp_path).predict_interval(features[:50]).equals(intervals[:50])


@pytest.mark.parametrize("shape", ["balanced", "even"])
def test_split_calibration_takes_the_conformal_rank_within_each_group(shape):
    features, y = regions(1500)
    model = quick_regressor(level=0.8, calibration="split", by="region", shape=shape, trees=False)
    aside = features.drop(model.fit(features, y).validation_.index)
    for _, own in aside.groupby("region"):
        n = len(own)
        each_tail = n - np.ceil(0.9 * (n + 1) - 1e-9)
        held = n - 2 * each_tail if shape == "even" else np.ceil(0.8 * (n + 1) - 1e-9)
        assert n * covered(model.predict_interval(own), y[own.index]) == pytest.approx(held)


def test_small_and_unseen_groups_are_named_and_counted():
    features, y = regions(300)
    features.loc[:3, "region"] = "Island"
    with pytest.warns(CaNetWarning, match="1 of 3 groups .* borrow .*region=island"):
        model = quick_regressor(level=0.9, by=["region"], trees=False).fit(features, y)
    with pytest.warns(CaNetWarning) as caught:
        model.predict_interval(features[:5].assign(region=["moon", "moon", *["south"] * 3]))
    assert any("2 of 5 rows have a group of by" in str(each.message) for each in caught)
    with pytest.raises(CaNetError, match="no column 'regoin'; did you mean 'region'"):
        quick_regressor(by=["regoin"]).fit(features, y)
