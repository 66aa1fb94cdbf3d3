"""A time column is a sequence of periods or instants, however it is spelt."""

import warnings

import numpy as np
import pandas as pd
import pytest
from samples import quick_regressor

import canet
from canet import CaNetError
from canet.baselines.nnkcde import NNKCDE
from canet.data.sets.table import load_table
from canet.data.tables.encoding import Encoder
from canet.data.tables.roles import moments
from canet.data.tables.rules import ColumnRules
from canet.errors import DependenceWarning
from canet.report import interval_figures


def serial(day):
    return (day - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)


# A string is a format, in which %q is the quarter. A function may give numbers.
SPELLINGS = {
    "MS": [
        *("%Y%m", "%Y-%m", "%Y/%m", "%m.%Y", "%m/%Y", "%Y.%m", "%m%Y", "%YM%m", "%Y %b", "%B %Y"),
        "%b-%y",
        lambda day: int(f"{day:%Y%m}"),
        lambda day: float(f"{day:%m.%Y}"),
        lambda day: float(f"{day:%Y.%m}"),
        lambda day: f"{day.year}M{day.month}",
        lambda day: f"{day.year}.{day.month}",
        lambda day: day.to_period("M"),
    ],
    "QS": ["%Y Q%q", "Q%q %Y", "%YQ%q", "Q%q_%y", "%qQ%y", "%Y.%q", "%Y%q", "%Y%m", "Qtr %q, %Y"],
    "W-MON": [
        *("%G-W%V", "%GW%V", "%G%V", "%G-%V", "Week %V %G", "%G-W%V-1"),
        lambda day: str(day.to_period("W")),
    ],
    "D": ["%Y%m%d", "%d%m%Y", "%y%m%d", serial, lambda day: int(day.timestamp())],
    "h": [
        "%Y%m%d%H",
        serial,
        lambda day: f"{day:%d.%m.%Y %H:%M} - {day + pd.Timedelta(hours=1):%d.%m.%Y %H:%M}",
    ],
}


def spelt(days, how):
    if callable(how):
        return [how(day) for day in days]
    return [day.strftime(how.replace("%q", str(day.quarter))) for day in days]


def encoded(cells, new=None, **rules):
    """The inputs and the order of all rows, where the last five were not trained on."""
    table, rules = pd.DataFrame({"t": cells}), ColumnRules.parse({"time": "t", **rules})
    encoder = Encoder.fit(table[:-5], rules)
    later = table[-5:] if new is None else pd.DataFrame({"t": new})
    inputs = [encoder.transform(rows)[0] for rows in (table[:-5], later[:1], later[1:])]
    return np.column_stack([np.vstack(inputs), moments(table["t"], rules)])


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
@pytest.mark.parametrize("step", SPELLINGS)
def test_every_spelling_gives_the_inputs_and_the_order_of_iso_dates(step, seed):
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("1995-01-01") + pd.Timedelta(days=int(rng.integers(5000)))
    days = pd.date_range(start, periods=rng.integers(40, 64), freq=step)
    expected = encoded(days.astype(str))
    for how in SPELLINGS[step]:
        cells = spelt(days, how)
        np.testing.assert_array_equal(encoded(cells), expected, err_msg=str(cells[0]))


@pytest.mark.parametrize("how", ["%Y%m", "%m.%Y"])
def test_a_files_spelling_gives_the_iso_files_intervals(tmp_path, how):
    days = pd.date_range("2009-01-01", periods=72, freq="MS")
    y = np.arange(72) + np.random.default_rng(0).normal(size=72)

    def intervals(how):
        pd.DataFrame({"t": spelt(days, how), "y": y}).to_csv(tmp_path / "t.csv", index=False)
        data = load_table(tmp_path / "t.csv", "y", time="t")
        model = NNKCDE(max_neighbours=10, level=0.8, columns=data.columns)
        model.fit(data.features.iloc[data.train], y[data.train]).save(tmp_path / "model")
        new = pd.DataFrame({"t": spelt(days[data.test], how)})
        return canet.load(tmp_path / "model").predict_interval(new)

    pd.testing.assert_frame_equal(intervals(how), intervals("%Y-%m-%d"))


@pytest.mark.parametrize(("step", "how"), [("MS", "%Y%m"), ("W-MON", "%G%V")])
def test_a_new_year_is_one_step_on(step, how):
    days = pd.date_range("2018-01-01", "2019-01-31", freq=step)
    days = days[: 13 if step == "MS" else 53].repeat(5)
    numbers = [int(cell) for cell in spelt(days, how)]
    np.testing.assert_array_equal(encoded(numbers), encoded(days))


@pytest.mark.parametrize(("step", "how"), [("D", serial), ("MS", "%b %Y"), ("W-MON", "%G%V")])
def test_new_rows_may_be_spelt_another_way(step, how):
    days = pd.date_range("2020-06-01", periods=37, freq=step)
    np.testing.assert_array_equal(encoded(days, spelt(days[-5:], how)), encoded(days))


def test_some_dates_may_have_lost_their_format():
    days = pd.date_range("2020-06-01", periods=30)
    cells = [f"{serial(day):.0f}" if day.day % 3 else f"{day:%d.%m.%Y}" for day in days]
    np.testing.assert_array_equal(encoded(cells), encoded(days))


def test_a_format_reads_any_other_spelling():
    days = pd.date_range("2015-01-01", periods=30, freq="MS")
    cells = spelt(days, "P%m of FY%Y")
    with pytest.raises(CaNetError, match="holds labels such as 'P01 of FY2015'.*time_format"):
        moments(pd.Series(cells, name="t"), ColumnRules(time="t"))
    np.testing.assert_array_equal(encoded(cells, time_format="P%m of FY%Y"), encoded(days))
    for form, cause in (("%Y-%b", "not written as %Y-%b"), ("%m", "a year"), ("%Y%!", "be used")):
        with pytest.raises(CaNetError, match=cause):
            encoded(cells, time_format=form)


@pytest.mark.parametrize(
    "cells",
    [
        spelt(pd.date_range("2011-03-01", periods=12), "%y%m%d"),
        spelt(pd.date_range("2011-03-01", periods=90), "%b-%d"),
        [*spelt(pd.date_range("2011-01-01", periods=40, freq="MS"), "%Y%m")[:-1], "201413"],
    ],
    ids=["the year first or last", "days or years", "a thirteenth month"],
)
def test_cells_in_doubt_name_the_key(cells):
    with pytest.raises(CaNetError, match="time_format"):
        moments(pd.Series(cells, name="t"), ColumnRules(time="t"))


@pytest.mark.parametrize(
    "numbers",
    [range(1, 400), range(1950, 2020), 2000 + np.arange(60) / 12, 2000 + np.arange(60) / 4],
)
def test_counts_and_years_stay_numbers(numbers):
    assert moments(pd.Series(numbers, name="t"), ColumnRules(time="t")).tolist() == list(numbers)


def test_a_count_that_looks_like_months_can_be_called_a_number():
    cells, rules = pd.Series(range(200_001, 200_013), name="t"), ColumnRules(numbers=["t"])
    assert moments(cells, rules).tolist() == cells.tolist()


@pytest.mark.parametrize("as_text", [False, True])
def test_the_order_is_utcs_and_the_hour_is_local(as_text):
    times = pd.date_range("2022-10-20", "2022-11-09", freq="h", tz="America/Denver")
    found = encoded(times.astype(str) if as_text else times)
    assert (np.diff(found[:, -1]) > 0).all()
    assert len(np.unique(found[times.hour == 8, 2])) == 1
    assert len(np.unique(found[times.day_of_week == 0, 1])) == 1
    in_utc = encoded(times.astype(str) if as_text else times, times[-5:].tz_convert("UTC"))
    np.testing.assert_array_equal(in_utc, found)


@pytest.mark.parametrize(
    ("step", "periods", "n_inputs"),
    [("h", 60, 2), ("h", 500, 3), ("D", 210, 2), ("D", 280, 4), ("MS", 30, 3), ("YS", 30, 1)],
)
def test_a_cycle_is_an_input_once_most_of_it_was_seen(step, periods, n_inputs):
    table = pd.DataFrame({"t": pd.date_range("1990-01-01", periods=periods, freq=step)})
    assert Encoder.fit(table, ColumnRules(time="t")).n_inputs == n_inputs


def fitted(X, y, **columns):
    return quick_regressor(level=0.9, effort="quick", columns=columns).fit(X, y)


def test_three_weeks_say_nothing_of_the_next_month():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"t": pd.date_range("2021-01-01", periods=600, freq="2h")})
    X["x"] = rng.normal(size=600)
    y = 40 + 2 * X["x"] + rng.normal(size=600)
    found = fitted(X[:250], y[:250], time="t").predict_interval(X[372:])
    assert (found["prediction"] - 40 - 2 * X["x"][372:]).abs().max() < 1.5
    assert (found["upper"] - found["lower"]).max() < 10
    assert found["coverage"].min() > 0.85


@pytest.mark.parametrize("days", [pytest.param(210, marks=pytest.mark.slow), 290])
def test_a_steady_trend_keeps_its_width_and_its_coverage_in_a_new_season(days):
    X = pd.DataFrame({"t": pd.date_range("2019-01-01", periods=days + 60)})
    y = 100 + np.arange(len(X)) + 3 * np.random.default_rng(0).normal(size=len(X))
    model = fitted(X[:days], y[:days], time="t")
    found = model.predict_interval(X[days:])
    assert (found["upper"] - found["lower"]).between(6, 20).all()  # 9.9 is right
    assert found["coverage"].min() > 0.85
    assert not model.state_.unfamiliarity.slope.any()


def test_the_prediction_follows_a_forecast_far_past_its_range(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"theirs": rng.uniform(5, 60, 200), "x": rng.normal(size=200)})
    y = X["theirs"] + 3 * np.sign(X["x"]) + rng.normal(size=200)
    fitted(X, y, forecast="theirs").save(tmp_path / "model")
    found = canet.load(tmp_path / "model").predict_interval(X[:5].assign(theirs=700))
    assert found["prediction"].between(690, 710).all()


def test_each_split_in_time_tests_an_earlier_stretch(tmp_path):
    table = pd.DataFrame({"t": np.arange(200)[::-1] // 2, "y": np.arange(200) % 7})
    table.to_csv(tmp_path / "t.csv", index=False)
    splits = [load_table(tmp_path / "t.csv", "y", split, time="t") for split in range(3)]
    assert [data.time[data.test].min() for data in splits] == [80, 64, 51]
    assert [data.time[data.test].max() for data in splits] == [99, 79, 63]
    assert [data.time[data.train].max() for data in splits] == [79, 63, 50]
    with pytest.raises(CaNetError, match="keep it below"):
        load_table(tmp_path / "t.csv", "y", 40, time="t")


def test_a_chart_names_the_month_that_it_shows():
    days = pd.Series(pd.date_range("2023-05-04", "2023-05-31"), name="day")
    rows = pd.DataFrame({"lower": 0, "upper": 2, "y": 1}, index=days.index)
    figure = interval_figures.intervals.__wrapped__(rows, days, "y")
    figure.draw_without_rendering()
    (axis,) = figure.axes
    assert axis.get_xlabel() == "day, 4 to 31 May 2023"
    assert not axis.xaxis.get_offset_text().get_text()


def dependence(X, y):
    with warnings.catch_warnings(record=True, action="always") as caught:
        NNKCDE(max_neighbours=20, level=0.9).fit(X, y)
    return "".join(str(each.message) for each in caught if each.category is DependenceWarning)


def test_origins_and_units_are_told_by_their_values():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"roof_year": rng.integers(1920, 2010, 600)})
    X["sale_year"] = rng.integers(2010, 2015, 600)
    assert not dependence(X, X["roof_year"] / 5 + rng.normal(size=600))
    codes = rng.integers(25, size=1000)
    X = pd.DataFrame({"cultivar": [f"c{code}" for code in codes], "x": rng.normal(size=1000)})
    y = X["x"] + 2 * rng.normal(size=25)[codes] + rng.normal(size=1000)
    assert not dependence(X, y)
    assert "cultivar" in dependence(X.assign(height=rng.normal(size=25)[codes]), y)
