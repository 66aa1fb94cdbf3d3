"""Forecasts from each series' own history, against generators whose truth is known."""

import copy
import functools
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from samples import configured, covered, quick_regressor, width
from scipy.stats import norm

import canet
from canet import CaNetError, CaNetWarning
from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules
from canet.data.tables.times import written_times
from canet.estimators.sources import source_of
from canet.forecasting.history import History
from canet.model.cross_fitting import CrossFitting
from canet.model.learners.learner import Effort
from canet.model.recipe import Recipe
from canet.observer import Observer, Training
from canet.predictions.support import Support

KEYS = {"time": "week", "series": ["store"], "horizon": 6, "season": 4}


def walks(stores=40, weeks=90, seed=0):
    """Each store walks at random around a season, in steps of a size of its own."""
    rng, size = np.random.default_rng(seed), np.geomspace(1, 1000, stores)
    season = np.resize([4, 0, -4, 0], weeks)[:, None]
    sales = size * (200 + season + rng.standard_normal((weeks, stores)).cumsum(0))
    week = pd.date_range("2021-01-04", periods=weeks, freq="7D").repeat(stores)
    table = pd.DataFrame({"week": week, "store": np.tile(np.arange(stores), weeks)})
    return table.assign(region=np.where(table["store"] % 2, "east", "west")), sales.ravel(), size


def forecaster(epochs=4, **settings):
    defaults = {"level": 0.9, "shape": "even", "effort": "quick", "columns": KEYS}
    return quick_regressor(epochs, **defaults | settings)


@functools.cache
def _fitted():
    table, sales, _ = walks()
    return forecaster(6).fit(table[:3200], sales[:3200])


@pytest.fixture
def model():
    return copy.deepcopy(_fitted())


def test_width_and_coverage_follow_the_step_on_every_scale(model):
    table, sales, size = walks()
    rows = model.future_rows()
    pd.testing.assert_frame_equal(
        rows.sort_values(["week", "store"], ignore_index=True),
        table[3200:3440].reset_index(drop=True),
        check_dtype=False,
    )
    intervals, store, step = model.predict_interval(rows), rows["store"], rows.index % 6 + 1
    season = np.resize([4, 0, -4, 0], 90)
    centre = sales[3160:3200][store] + size[store] * (season[79 + step] - season[79])
    truth = norm(centre, size[store] * np.sqrt(step))
    exact = pd.Series(truth.cdf(intervals["upper"]) - truth.cdf(intervals["lower"]))
    np.testing.assert_allclose(exact.groupby(step).mean(), 0.9, atol=0.05)
    ratios = (intervals["upper"] - intervals["lower"]) / (2 * 1.645 * truth.std())
    assert ratios.groupby(step).mean().between(0.9, 1.3).all()
    assert intervals["coverage"].mean() == pytest.approx(exact.mean(), abs=0.03)


def test_an_update_moves_the_origin_and_the_saved_history_stays_bounded(model, tmp_path):
    table, sales, size = walks()
    model.update(table[3200:3520], sales[3200:3520])  # more than one horizon
    model.save(tmp_path)
    rows = canet.load(tmp_path).future_rows()
    assert rows["week"].min() == table["week"][3520]
    intervals = canet.load(tmp_path).predict_interval(table[3520:3560])
    assert intervals.equals(model.predict_interval(table[3520:3560]))
    assert np.abs((intervals["prediction"] - sales[3520:3560]) / size).mean() < 1.2
    history = model.source_.history
    longer = history.extended(*walks(weeks=300)[:2], model.schema_.encoder).trimmed()
    assert longer.values.shape == (1, 40, history.cycles.reach)
    with pytest.warns(CaNetWarning, match="40 of 80 rows are of periods that the history has"):
        model.update(table[3480:3560], sales[3480:3560])


def test_nothing_after_an_origin_changes_a_forecast_from_it():
    table, sales, _ = walks(8, 60)
    table["visits"] = np.random.default_rng(1).random(len(table))
    found = []
    for factor in (1, 50):
        later = np.where(table.index >= 8 * 45, factor, 1)
        changed = table.assign(visits=table["visits"] * later)
        schema, rows = forecaster(columns=KEYS | {"past": ["visits"]})._prepare(
            changed, sales * later
        )
        source = source_of(schema, changed, rows.y, Support(), None)
        examples = source.examples(rows, changed, Recipe(300, quick=True))
        rows, recipe = examples.rows, replace(examples.recipe, n_rows=300)
        folds = rows.scheme.folds(recipe.folds, 0)
        fitting = CrossFitting(rows.relative(), folds, [], examples.scale)
        learners = source.learners(examples._replace(recipe=recipe), True)
        effort, frame = Effort(recipe, Training(0, None, Observer())), rows.frame[folds.cases]
        # The blend's weights and the spread are learnt from these, over all the backtests.
        means = [fitting.fit(each, effort).out_of_fold.mean for each in learners]
        forecasts = [frame.absolute(fitting.scale.restore(each)) for each in means]
        found.append(np.column_stack([*forecasts, frame.scale]))
    before = rows.scheme.origin[folds.cases] < 45
    assert (rows.scheme.key[folds.cases][before] >= 45).any()
    np.testing.assert_allclose(found[1][before], found[0][before], rtol=1e-6)
    assert (found[1][~before] > 1.5 * found[0][~before]).any()


def test_columns_known_ahead_and_in_the_past_are_both_used():
    table, _, _ = walks(12, 100)
    rng = np.random.default_rng(0)
    table["offer"], table["searches"] = rng.random(1200) < 0.3, rng.standard_normal(1200)
    sales = (
        50 + 8 * table["offer"] + 6 * table["searches"].shift(12).fillna(0) + rng.normal(0, 1, 1200)
    )
    keys = KEYS | {"past": ["searches"], "horizon": 1}
    model = forecaster(columns=keys, effort="normal").fit(table[:1188], sales[:1188])
    intervals = model.predict_interval(table[1188:].drop(columns="searches"))
    assert width(intervals) < 8  # Either column alone would leave 12 or more.
    with pytest.raises(CaNetError, match="lacks the column 'offer'"):
        model.predict_interval(model.future_rows())


def test_ragged_gappy_sparse_and_constant_series_all_get_sound_intervals():
    table, sales, _ = walks(24, 70)
    rng, store, week = np.random.default_rng(0), table["store"], table.index // 24
    sales = np.select(
        [store == 0, store == 1, store == 2], [0, 7, rng.poisson(0.1, 1680)], sales.round()
    )
    kept = (rng.random(1680) > 0.1) & ~((store == 3) & (week < 50)) & ~((store == 4) & (week > 60))
    model = forecaster().fit(table[kept], sales[kept])
    with pytest.warns(CaNetWarning, match=r"1 of 24 series ended .*\('4'\)"):
        rows = model.future_rows()
    intervals = model.predict_interval(rows).set_index(rows["store"])
    assert rows["week"].nunique() == 6 and 4 not in intervals.index
    assert np.isfinite(intervals).all(axis=None) and (intervals["lower"] >= 0).all()
    assert (intervals.loc[1, ["lower", "upper"]] == 7).all(axis=None)
    assert (intervals.loc[[0, 2], "lower"] == 0).all() and intervals.loc[[0, 2], "upper"].max() <= 2


def test_a_new_series_is_wider_and_warned_of(model):
    table, sales, _ = walks()
    rows = table[3200:3240]
    with pytest.warns(CaNetWarning, match="40 of 40 rows have a series with little or no history"):
        intervals = model.predict_interval(rows.assign(store=rows["store"] + 100))
    assert covered(intervals, sales[3200:3240]) >= 0.9
    assert width(intervals) > 3 * width(model.predict_interval(rows))


@pytest.mark.parametrize(
    ("times", "following", "season"),
    [
        (pd.date_range("2020-01-31", periods=13, freq="ME"), "2021-02-28", 12),
        (pd.period_range("2020Q1", periods=13, freq="Q").astype(str), "2023-04-01", 4),
        (pd.date_range("2024-03-20", periods=20, tz="Europe/Berlin"), "2024-04-09 00:00+02:00", 7),
        (
            pd.date_range("2024-03-30", periods=30, freq="h", tz="Europe/Berlin"),
            "2024-03-31 07:00+02:00",
            24,
        ),
        (np.arange(2000, 2020), 2020, 1),
    ],
)
def test_the_clock_gives_the_next_period_and_the_season(times, following, season):
    table, rules = pd.DataFrame({"t": times}), ColumnRules.parse({"time": "t", "horizon": 2})
    history = History.fit(table, np.arange(len(table)) * 1.0, encoder := Encoder.fit(table, rules))
    rows = history.future_rows(encoder)
    assert rows["t"][0] == (pd.Timestamp(following) if isinstance(following, str) else following)
    assert history.season == season
    assert history.places(rows, encoder).periods.tolist() == [len(table), len(table) + 1]


def test_rows_outside_the_horizon_are_refused(model):
    table = walks()[0]
    with pytest.raises(CaNetError, match="store=0, week=2022-08-29 is more than 6 periods past"):
        model.predict_interval(table[3440:3441])
    with pytest.raises(CaNetError, match="is not after the history's end"):
        model.predict_interval(table[3199:3201])


TABLE, SALES, _ = walks(6, 30)
LATE = TABLE.assign(week=TABLE["week"] + pd.to_timedelta(3 * (TABLE.index == 50), unit="D"))


@pytest.mark.parametrize(
    ("table", "settings", "cause"),
    [
        (TABLE, {"columns": KEYS | {"series": ["region"]}}, "two rows for region=west, week=2021"),
        (LATE, {}, "needs a regular clock, but 'week' holds 2021-03-04"),
        (TABLE, {"columns": KEYS | {"horizon": 25}}, "needs at least 37 periods"),
        (TABLE, {"columns": {"horizon": 6}}, "needs .*time"),
        (TABLE, {"columns": {"time": "week", "series": ["store"]}}, "is for forecasts"),
        (TABLE, {"columns": {"group": "store", "horizon": 6}}, "in place of"),
        (TABLE, {"calibration": "split"}, "no guarantee for later rows"),
    ],
)
def test_what_cannot_be_forecast_is_refused(table, settings, cause):
    with pytest.raises(CaNetError, match=cause):
        forecaster(**settings).fit(table, SALES)


def test_another_method_is_refused():
    with pytest.raises(CaNetError, match="reads plain outcomes only"):
        configured("qrf", columns=KEYS).fit(TABLE, SALES)


@pytest.mark.parametrize("shape", ["balanced", "narrowest"])
@pytest.mark.slow
def test_shapes_groups_and_weights_work_and_the_answers_agree(shape):
    table, sales, _ = walks(10, 50)
    model = forecaster(2, shape=shape, by="region").fit(table, sales, 1 + table["store"] % 3)
    rows = model.future_rows()
    narrow, wide = (model.predict_interval(rows, level) for level in (0.6, 0.95))
    assert (wide["lower"] < narrow["lower"]).all() and (narrow["upper"] < wide["upper"]).all()
    upper = model.predict_interval(rows, side="upper")["upper"]
    np.testing.assert_array_equal(model.predict_quantiles(rows, 0.9)["q0.9"], upper)
    np.testing.assert_allclose(model.predict_probability(rows, upper), 0.1, atol=1e-3)


def test_a_total_counts_no_series_and_period_twice(model):
    rows = model.future_rows()
    again = pd.concat([rows, rows[3:4]])
    assert len(model.predict_interval(again)) == len(again)
    with pytest.raises(CaNetError, match="there are two rows for"):
        model.predict_totals(again)


def coming(times, **rules):
    table, rules = pd.DataFrame({"t": times}), ColumnRules(time="t", horizon=3, **rules)
    encoder = Encoder.fit(table, rules)
    history = History.fit(table, np.arange(len(table)) * 1.0, encoder)
    return written_times(encoder, history.future_rows(encoder)["t"]).tolist()


@pytest.mark.parametrize("form", [None, "%Y-W%V", "%G-W%V"])
def test_weeks_across_a_new_year_are_written_with_iso_years(form):
    weeks = [f"2024-W{week}" for week in range(30, 52)]
    assert coming(weeks, time_format=form) == ["2024-W52", "2025-W01", "2025-W02"]


@pytest.mark.parametrize(
    "held",
    [
        lambda days: days.astype(pd.ArrowDtype(pa.timestamp("us", "Europe/Berlin"))),
        lambda days: days.dt.tz_convert("dateutil/Europe/Berlin"),
        lambda days: days.astype(object),
    ],
)
def test_a_named_zone_is_kept_across_a_change_of_the_clocks(held):
    days = pd.Series(pd.date_range("2024-03-10", "2024-03-30", tz="Europe/Berlin"))
    assert str(coming(held(days))[1]) == "2024-04-01 00:00:00+02:00"


def test_the_order_of_the_rows_changes_no_forecast():
    table, sales, _ = walks(6, 40)
    order = np.random.default_rng(0).permutation(len(table))
    models = [forecaster().fit(table.iloc[at], sales[at]) for at in (np.sort(order), order)]
    rows = models[0].future_rows()
    pd.testing.assert_frame_equal(*(each.predict_interval(rows) for each in models), rtol=1e-4)


def test_series_that_grow_by_a_share_are_covered():
    rng, (firm, year) = np.random.default_rng(0), np.divmod(np.arange(40 * 36), 36)
    sales = 100 * np.exp(rng.normal(0.08, 0.03, (40, 36)).cumsum(1)).ravel()
    table, past = pd.DataFrame({"firm": firm, "year": 1980 + year}), year < 30
    model = forecaster(columns={"time": "year", "series": ["firm"], "horizon": 6})
    intervals, step = model.fit(table[past], sales[past]).predict_interval(table[~past]), year - 29
    logs = np.log(intervals.div(sales[year == 29].repeat(6), axis=0))
    truth = norm(0.08 * step[~past], 0.03 * step[~past] ** 0.5)
    exact = (truth.cdf(logs["upper"]) - truth.cdf(logs["lower"])).reshape(40, 6).mean(0)
    assert (exact > 0.85).all()
    assert np.mean((logs["upper"] - logs["lower"]) / (2 * 1.645 * truth.std())) < 1.5


@pytest.mark.slow
def test_sparse_demand_has_the_right_means_totals_and_draws():
    rng, (part, week) = np.random.default_rng(0), np.divmod(np.arange(60 * 100), 100)
    rates = np.linspace(0.02, 0.3, 60)[:, None]

    def demand(*shape):
        return (rng.random(shape) < rates) * (1 + rng.poisson(3, shape))

    model = forecaster(columns={"time": "week", "series": ["part"], "horizon": 12})
    model.fit(pd.DataFrame({"part": part, "week": week}), demand(60, 100).ravel())
    rows, expected = model.future_rows(), 12 * 4 * rates.sum()
    totals, futures = model.predict_totals(rows, "part"), demand(1_000, 60, 12).sum(2)
    assert totals["prediction"].sum() == pytest.approx(expected, rel=0.1)
    held = (totals["lower"].to_numpy() <= futures) & (futures <= totals["upper"].to_numpy())
    assert 0.85 < held.mean() < 0.95
    draws = model.sample(rows, 200)
    assert (draws % 1 == 0).all() and draws.min() == 0
    assert (draws > 0).mean() == pytest.approx(rates.mean(), rel=0.15)
    assert draws.sum(0).mean() == pytest.approx(expected, rel=0.1)


def test_demand_that_ended_before_the_backtests_gets_intervals_of_zero():
    table = pd.DataFrame({"week": np.arange(80)})
    model = forecaster(columns={"time": "week", "horizon": 3}).fit(table, 5 * (table["week"] < 9))
    intervals = model.predict_interval(model.future_rows())
    assert (intervals["upper"] == 0).all() and intervals["prediction"].between(0, 0.2).all()


def test_draws_are_whole_paths_that_agree_with_the_totals(model):
    rows = model.future_rows()
    paths = model.sample(rows, 2_000).reshape(40, 6, -1)
    # Steps s and t of a random walk have the correlation sqrt(s / t).
    found = np.mean([np.corrcoef(own)[[0, 4], 5] for own in paths], 0)
    np.testing.assert_allclose(found, np.sqrt([1 / 6, 5 / 6]), atol=0.1)
    assert abs(np.corrcoef(paths[:, 5])[np.triu_indices(40, 1)].mean()) < 0.1
    totals, sums = model.predict_totals(rows, "store"), paths.sum(1).T
    shares = [(sums < totals[end].to_numpy()).mean() for end in ("lower", "upper")]
    np.testing.assert_allclose(shares, [0.05, 0.95], atol=0.01)
