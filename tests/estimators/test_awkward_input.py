"""Input on which interval tools are known to go wrong."""

import functools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from samples import configured, covered, houses, noisy_line, quick_regressor, width

import canet
from canet import CaNetError, CaNetWarning

FEATURES, Y = noisy_line(300)
NEW, OUTCOMES = noisy_line(1500, seed=1)


@functools.cache
def reference():
    return quick_regressor().fit(FEATURES, Y)


def assert_sound(intervals):
    assert np.isfinite(intervals).all(axis=None)
    assert intervals["prediction"].between(intervals["lower"], intervals["upper"]).all()


def test_features_far_outside_the_training_range():
    far = NEW[:10].assign(a=np.where(np.arange(10) < 3, 100 * FEATURES["a"].std(), 0))
    with pytest.warns(CaNetWarning, match="3 of 10 rows have values far outside"):
        assert_sound(reference().predict_interval(far))


@pytest.mark.slow
@pytest.mark.parametrize(("calibration", "enough"), [("cross", 19), ("split", 95)])
def test_eighteen_calibration_rows_are_refused_and_nineteen_work(calibration, enough):
    model = quick_regressor(epochs=1, calibration=calibration)
    with pytest.raises(CaNetError, match="at least 19 calibration rows but there are 18"):
        model.fit(FEATURES[: enough - 1], Y[: enough - 1])
    assert_sound(model.fit(FEATURES[:enough], Y[:enough]).predict_interval(FEATURES[:5]))
    with pytest.raises(CaNetError, match="at least 99"):
        model.predict_interval(FEATURES[:5], level=0.99)


@pytest.mark.slow
@pytest.mark.parametrize(
    "shape",
    [lambda y: (y - 1.8).clip(0), lambda y: 100 * np.exp(y / 2)],
    ids=["zeros", "log-normal"],
)
def test_skewed_targets_are_covered_with_no_negative_bounds(shape):
    features, y = noisy_line(800)
    intervals = quick_regressor(epochs=4).fit(features, shape(y)).predict_interval(NEW)
    outcomes = shape(OUTCOMES)
    assert 0.925 < covered(intervals, outcomes) < 0.985
    assert intervals["lower"].min() >= 0
    assert 0.1 * outcomes.std() < width(intervals) < 2 * outcomes.std()


def test_a_whole_number_target_gets_whole_bounds():
    intervals = quick_regressor().fit(FEATURES, (2 * Y).round()).predict_interval(NEW)
    assert (intervals[["lower", "upper"]] % 1 == 0).all(axis=None)
    assert covered(intervals, (2 * OUTCOMES).round()) > 0.91


@pytest.mark.slow
@pytest.mark.parametrize(("factor", "shift"), [(1000, 0), (1, 1e9)])
def test_bounds_move_with_the_target(factor, shift):
    moved = quick_regressor().fit(FEATURES, factor * Y + shift).predict_interval(NEW)
    expected = reference().predict_interval(NEW)
    for name in ("lower", "upper", "prediction"):
        assert ((moved[name] - shift) / factor - expected[name]).abs().mean() < 0.02


def test_columns_in_another_order():
    reordered = NEW[["c", "a", "b"]].assign(spare=1)
    assert reference().predict_interval(reordered).equals(reference().predict_interval(NEW))


@pytest.mark.slow
@pytest.mark.parametrize("where", ["a", "y"])
def test_one_huge_value_spoils_no_other_row(where):
    table = FEATURES.assign(y=Y)
    table.loc[7, where] = 1e12
    intervals = quick_regressor().fit(table[list("abc")], table["y"]).predict_interval(NEW)
    assert_sound(intervals)
    assert covered(intervals, OUTCOMES) > 0.91
    assert width(intervals) < 1.5 * width(reference().predict_interval(NEW))


def test_an_unseen_category_and_blank_cells(house_model):
    rows = houses(4, seed=1)
    rows.loc[0, "town"] = "Oslo"
    rows.loc[1, ["area", "town", "sold"]] = None
    with pytest.warns(CaNetWarning) as caught:
        assert_sound(canet.load(house_model).predict_interval(rows))
    assert sorted(str(warning.message)[:26] for warning in caught) == [
        "1 of 4 rows has blank cell",
        "1 of 4 rows has categories",
    ]


@pytest.mark.filterwarnings("ignore:A column-vector")
def test_a_column_of_outcomes_and_a_constant_feature_change_nothing():
    model = quick_regressor().fit(FEATURES.assign(one=1.0), Y.to_numpy()[:, None])
    assert model.predict_interval(NEW).equals(reference().predict_interval(NEW))


def test_a_constant_or_missing_target_is_refused():
    with pytest.raises(CaNetError, match="the target is 4 in every training row"):
        quick_regressor().fit(FEATURES, np.full(300, 4.0))
    with pytest.raises(CaNetError, match="missing .* in 2 rows"):
        quick_regressor().fit(FEATURES, Y.mask(Y.index < 2))


def test_one_row_past_a_whole_batch():
    model = configured("canet_paper").fit(FEATURES[:143], Y[:143])  # 129 train and 14 validate
    assert_sound(model.predict_interval(FEATURES[:1]))


def test_many_rows_pass_through_the_members_in_small_blocks():
    model = configured("canet_paper", epochs=1, members=20, width=8).fit(FEATURES, Y)
    many = pd.concat([NEW] * 134, ignore_index=True)
    tracemalloc.start()
    try:
        intervals = model.predict_interval(many)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(intervals) > 200_000
    assert peak < len(many) * 20 * 8  # a quarter of one layer's activations for all members
    assert np.array_equal(intervals[-1500:], model.predict_interval(NEW))


@pytest.mark.parametrize("limits", [{"minimum": 0, "maximum": np.inf}, {"minimum": -np.inf}])
def test_an_infinite_limit_gets_one_line(limits):
    with pytest.raises(CaNetError, match="imum must be a number that is finite"):
        quick_regressor(**limits).fit(FEATURES, Y)
