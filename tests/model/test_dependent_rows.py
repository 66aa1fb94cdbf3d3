"""Coverage on new units and on later rows."""

import functools

import numpy as np
import pandas as pd
import pytest
from samples import METHODS, configured, covered, noisy_line, quick_regressor, width
from scipy.stats import norm

import canet
from canet import CaNetError, CaNetWarning
from canet.data.sets.table import load_table

pytestmark = pytest.mark.slow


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
    # Twelve walks would be too few to tell a coverage of 0.8 from one of 0.9.
    (table, sales), known = stores(100, drift, count=30), 80 * 30
    model = quick_regressor(level=0.9, columns={"time": "week"}).fit(table[:known], sales[:known])
    return model, table[known:], sales[known:]


@pytest.mark.parametrize(("calibration", "count"), [("cross", 300), ("split", 1000)])
def test_new_units_get_the_level_at_the_width_of_their_true_spread(calibration, count):
    model = quick_regressor(level=0.9, columns={"group": "patient"}, calibration=calibration)
    model.fit(*patients(count, visits=3))
    table, _ = patients(1000, visits=3, seed=1)
    intervals = model.predict_interval(table.drop(columns="patient"))
    truth = norm(30 + table["visit"], np.hypot(3, 0.3))
    exact = truth.cdf(intervals["upper"]) - truth.cdf(intervals["lower"])
    # With 200 to 300 calibration units, the standard error of coverage is about 0.02.
    assert exact.mean() == pytest.approx(0.9, abs=0.04)
    assert width(intervals) == pytest.approx(2 * 1.645 * np.hypot(3, 0.3), rel=0.13)
    assert intervals["coverage"].mean() == pytest.approx(0.9, abs=0.03)


def smooth(rows, seed):
    rng = np.random.default_rng(seed)
    a, b, c, d = x = rng.uniform(-1, 1, (4, rows))
    y = np.sin(3 * a) * np.cos(2 * b) + c * d + rng.normal(0, 0.05, rows)
    return pd.DataFrame(x.T, columns=list("abcd")), y


@functools.cache
def smooth_intervals(role=None, size=1):
    (table, y), (new, outcomes) = smooth(800, 0), smooth(2000, 1)
    if role:
        table["key"], new["key"] = table.index // size, 800 // size + new.index // 100
    model = quick_regressor(5, level=0.9, columns={role: "key"} if role else None).fit(table, y)
    return model.predict_interval(new), outcomes


@pytest.mark.parametrize(("role", "size", "most"), [("group", 2, 1.15), ("time", 10, 1.5)])
def test_a_key_on_independent_rows_costs_little_width(role, size, most):
    intervals, outcomes = smooth_intervals(role, size)
    assert width(intervals) < most * width(smooth_intervals()[0])
    # Backtests train on fewer rows than the model that serves, so in time it covers a little more.
    assert 0.87 < covered(intervals, outcomes) < (0.96 if role == "time" else 0.93)


def test_each_of_many_branches_keeps_its_own_level_in_time():
    rng = np.random.default_rng(0)
    period, branch = np.divmod(np.arange(25 * 400), 400)
    table = pd.DataFrame({"period": period, "branch": [f"b{each}" for each in branch]})
    y = rng.normal(50, 4, 400)[branch] + rng.standard_normal(len(table))
    model = quick_regressor(5, level=0.9, columns={"time": "period"}).fit(table[:8000], y[:8000])
    intervals = model.predict_interval(table[8000:])
    assert width(intervals) < 1.25 * 2 * 1.645
    assert covered(intervals, y[8000:]) == pytest.approx(0.9, abs=0.03)


def test_groups_and_a_group_column_are_the_same():
    table, dose = patients(20)
    features = table.drop(columns="patient")
    named = quick_regressor(1, level=0.8, columns={"group": "patient"}).fit(table, dose)
    given = quick_regressor(1, level=0.8).fit(features, dose, groups=table["patient"])
    assert named.predict_interval(features).equals(given.predict_interval(features))


def test_a_trend_is_followed_in_many_series(tmp_path):
    model, later, sales = forecaster(0.0)
    intervals = model.predict_interval(later)
    assert 0.87 < covered(intervals, sales) < 0.97
    assert width(intervals) == pytest.approx(
        2 * 1.645, rel=0.2
    )  # Over these weeks the trend adds ten.
    model.save(tmp_path)
    assert canet.load(tmp_path).predict_interval(later).equals(intervals)


def test_intervals_widen_with_the_horizon_as_a_random_walk_does():
    model, later, sales = forecaster(1.0)
    intervals = model.predict_interval(later)
    assert width(intervals[-60:]) > 1.4 * width(intervals[:60])
    assert covered(intervals, sales) > 0.8
    ideal = 2 * 1.645 * np.sqrt(2 + np.arange(20)).mean()
    assert ideal < width(intervals) < 1.7 * ideal  # The ideal knows each store's latest level.
    distant = model.predict_interval(later.assign(week=pd.Timestamp("2025-01-06")))
    assert width(distant) > 2 * width(intervals)


@pytest.mark.parametrize("name", METHODS[1:])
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
        ({"columns": {"group": "store", "time": "week"}}, r"combined; keep columns\[.time"),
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
