"""Coverage on new units and on later rows."""

import functools

import numpy as np
import pandas as pd
import pytest
from samples import METHODS, configured, covered, noisy_line, quick_regressor, width

import canet
from canet import CaNetError, CaNetWarning
from canet.datasets.table import load_table
from canet.model.blend import choose_learners, fit_blend
from canet.model.recipe import Recipe
from canet.monitor import Monitor, Training


def patients(count, visits=8, seed=0):
    """Height tells the patients apart, and each has a level of their own."""
    rng = np.random.default_rng(seed)
    patient = np.arange(count).repeat(visits)
    height, own_level = rng.normal(170, 9, count)[patient], rng.normal(0, 3, count)[patient]
    visit = np.tile(np.arange(visits), count)
    dose = 30 + visit + own_level + rng.normal(0, 0.3, len(visit))
    return pd.DataFrame({"patient": patient + 1000 * seed, "height": height, "visit": visit}), dose


def stores(weeks, drift=0.0, count=12, seed=0):
    """Each store's sales follow a trend, and walk at random by ``drift`` a week."""
    rng = np.random.default_rng(seed)
    walk = drift * rng.standard_normal((weeks, count)).cumsum(0)
    sales = 50 + 5 * np.arange(count) + 0.5 * np.arange(weeks)[:, None] + walk
    week = pd.date_range("2020-01-06", periods=weeks, freq="7D").repeat(count)
    table = pd.DataFrame({"week": week, "store": np.tile([f"s{n}" for n in range(count)], weeks)})
    return table, sales.ravel() + rng.standard_normal(len(table))


@functools.cache
def forecaster(drift):
    table, sales = stores(100, drift)
    model = quick_regressor(level=0.9, columns={"time": "week"}).fit(table[:960], sales[:960])
    return model, table[960:], sales[960:]


@pytest.mark.parametrize("calibration", ["cross", "split"])
def test_new_units_are_covered(calibration):
    model = quick_regressor(level=0.9, columns={"group": "patient"}, calibration=calibration)
    model.fit(*patients(200 if calibration == "split" else 80))
    table, dose = patients(600, seed=1)
    intervals = model.predict_interval(table.drop(columns="patient"))
    assert 0.85 < covered(intervals, dose) < 0.99
    assert intervals["coverage"].mean() == pytest.approx(0.9, abs=0.03)


def test_groups_and_a_group_column_are_the_same():
    table, dose = patients(20)
    features = table.drop(columns="patient")
    named = quick_regressor(1, level=0.8, columns={"group": "patient"}).fit(table, dose)
    given = quick_regressor(1, level=0.8).fit(features, dose, groups=table["patient"])
    assert named.predict_interval(table).equals(given.predict_interval(features))


def test_a_trend_is_followed_in_many_series(tmp_path):
    model, later, sales = forecaster(0.0)
    intervals = model.predict_interval(later)
    assert covered(intervals, sales) > 0.85
    assert width(intervals) < 2 * 2 * 1.645  # Over these weeks the trend adds ten.
    model.save(tmp_path)
    assert canet.load(tmp_path).predict_interval(later).equals(intervals)


def test_intervals_widen_with_the_horizon_as_a_random_walk_does():
    model, later, sales = forecaster(1.0)
    intervals = model.predict_interval(later)
    assert width(intervals[-24:]) > 1.4 * width(intervals[:24])
    assert covered(intervals, sales) > 0.8
    distant = model.predict_interval(later.assign(week=pd.Timestamp("2025-01-06")))
    assert width(distant) > 2 * width(intervals)


def calibration_centres(key, table, y):
    schema, rows = quick_regressor(level=0.8, columns=key)._prepare(table, y)
    recipe = Recipe(len(rows))
    problem = Problem(
        rows, schema.scale, recipe.folds(rows, 0), recipe, Training(0, None, Monitor())
    )
    centres = fit_blend(choose_learners(problem, trees=True), problem)[1]
    return problem.folds.cases, schema.scale.restore(centres.centre)


def test_a_later_outcome_changes_no_earlier_backtest_prediction():
    table, sales = stores(24, 1.0, count=6)
    later = np.arange(len(sales)) >= 17 * 6
    cases, before = calibration_centres({"time": "week"}, table, sales)
    after = calibration_centres({"time": "week"}, table, sales + 40 * later)[1]
    np.testing.assert_allclose(after[cases < 18 * 6], before[cases < 18 * 6], rtol=1e-6)
    assert np.abs(after - before).max() > 5


def test_a_units_outcomes_change_no_prediction_for_that_unit():
    table, dose = patients(20)
    own = (table["patient"] == 3).to_numpy()
    before = calibration_centres({"group": "patient"}, table, dose)[1]
    after = calibration_centres({"group": "patient"}, table, dose + 40 * own)[1]
    np.testing.assert_allclose(after[own], before[own], rtol=1e-6)
    assert np.abs(after - before).max() > 1


@pytest.mark.parametrize("name", METHODS[1:])
@pytest.mark.slow
def test_the_other_methods_obey_both_keys(name):
    table, dose = patients(30)
    model = configured(name, 1, level=0.8, columns={"group": "patient"}).fit(table, dose)
    assert set(table["patient"][model.validation_.index].value_counts()) == {8}
    table, sales = stores(20)
    model = configured(name, 1, level=0.8, columns={"time": "week"}).fit(table[::-1], sales[::-1])
    assert model.validation_.index.tolist() in (list(range(24)), list(range(48)))


def test_the_test_rows_are_whole_units_or_the_latest_moments(tmp_path):
    table, dose = patients(20)
    table.assign(y=dose).to_csv(tmp_path / "t.csv", index=False)
    data = load_table(tmp_path / "t.csv", "y", group="patient")
    assert len(data.test) == 32 and not set(data.test // 8) & set(data.train // 8)
    table, sales = stores(11)
    table.assign(y=sales)[::-1].to_csv(tmp_path / "t.csv", index=False)
    assert load_table(tmp_path / "t.csv", "y", time="Week").test.tolist() == list(range(24))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"columns": {"group": "store"}}, "at least 19 calibration units but there are 12"),
        ({"columns": {"group": "store", "time": "week"}}, "cannot be combined; keep data.time"),
        ({"columns": {"time": "store"}}, "needs dates or numbers"),
        ({"columns": {"time": "weak"}}, "no column 'weak'; did you mean 'week'"),
        ({"columns": {"time": "week"}, "calibration": "split"}, "no guarantee for later rows"),
    ],
)
def test_what_cannot_work_is_refused(settings, cause):
    with pytest.raises(CaNetError, match=cause):
        quick_regressor(**settings).fit(*stores(10))


def test_unfamiliar_rows_get_wider_intervals_and_far_ones_less_coverage():
    features, y = noisy_line(400)
    features["kind"] = np.resize(["p", "q", "r"], 400)
    model = quick_regressor(5).fit(features, y + 3 * (features["kind"] == "p"))
    usual = features[:50].assign(a=0.9)
    plain = model.predict_interval(usual)
    with pytest.warns(CaNetWarning):
        new, outside, far = (
            model.predict_interval(usual.assign(**change))
            for change in ({"kind": "s"}, {"a": 1.6}, {"a": 100})
        )
    assert min(width(new), width(outside)) > 1.5 * width(plain)
    assert width(outside) < width(far) < 3 * np.ptp(y)
    assert far["coverage"].mean() < plain["coverage"].mean() - 0.1
