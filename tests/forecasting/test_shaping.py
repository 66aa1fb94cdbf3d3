"""Receipts, wide tables and absent zeros become one row for each series and period."""

import numpy as np
import pandas as pd
import pytest

import canet
from canet.cli.arguments import as_text
from canet.cli.building import load_data
from canet.errors import CaNetError, CaNetWarning
from canet.estimators.shaped import as_later_series, as_series

KEYS = {"time": "at", "series": ["item"], "horizon": 2}


def shaped(table, **keys):
    return as_series(table.drop(columns="units"), table["units"], None, KEYS | keys)


def later(before, table):
    return as_later_series(table.drop(columns="units"), table["units"], None, before.shaping)


def sums(result, item="tea"):
    own = result.X["item"] == item
    return dict(zip(result.X["at"][own].dt.strftime("%m-%d"), result.y[own], strict=True))


def receipts(start, end, hours=(9, 13, 17)):
    """At each hour, one of tea and two of jam. 1 January 2024 is a Monday."""
    times = [day + pd.Timedelta(hours=hour) for day in pd.date_range(start, end) for hour in hours]
    rows = [(time, *sold) for time in times for sold in (("tea", 1), ("jam", 2))]
    return pd.DataFrame(rows, columns=["at", "item", "units"])


def test_partly_covered_weeks_are_left_out():
    weeks = shaped(receipts("2024-01-03", "2024-01-30"), every="week")
    assert sums(weeks) == {"01-08": 21, "01-15": 21, "01-22": 21}
    assert "week of 2024-01-29" in weeks.shaping.waiting()[0]


def test_a_week_without_its_closed_days_is_whole():
    table = receipts("2024-01-01", "2024-02-02", hours=[0])
    weeks = shaped(table[table["at"].dt.day_of_week < 5], every="week")
    assert list(sums(weeks).values()) == [5] * 5


@pytest.mark.parametrize("hours", [(9, 13, 17), (0, 0, 0)], ids=["times", "dates"])
@pytest.mark.parametrize(("every", "whole"), [("day", 3), ("week", 21)])
def test_batches_may_be_cut_anywhere(hours, every, whole):
    table = receipts("2024-01-01", "2024-02-18", hours)
    result = shaped(table[:183], every=every)
    found = sums(result)
    for rows in (table[183:184], table[184:200], table[200:253], table[253:]):
        result = later(result, rows)
        assert set(sums(result).values()) <= {whole}
        found |= sums(result)
    assert sum(found.values()) == 49 * 3


@pytest.mark.parametrize("start", ["2024-01-01", "2024-01-24", "2024-01-29", "2024-01-31"])
@pytest.mark.parametrize("hours", [(9, 13, 17), (0,)], ids=["times", "daily"])
@pytest.mark.filterwarnings("ignore:.*have been summed")
def test_an_overlap_counts_once(start, hours):
    before = shaped(receipts("2024-01-01", "2024-01-31", hours), every="week")
    found = sums(later(before, receipts(start, "2024-02-11", hours)))
    assert set(found.values()) == {7 * len(hours)}
    assert {"01-29", "02-05"} <= found.keys()


def test_a_stray_receipt_does_not_replace_its_week():
    before = shaped(receipts("2024-01-01", "2024-01-28"), every="week")
    late = receipts("2024-01-10", "2024-01-10")[:1]
    with pytest.raises(CaNetError, match=r"42 rows for the week of 2024-01-08.*in full"):
        later(before, pd.concat([late, receipts("2024-01-29", "2024-02-04")]))


def test_a_mistyped_year_is_not_filled_with_zeros():
    before = shaped(receipts("2024-01-01", "2024-01-28"), every="day")
    with pytest.raises(CaNetError, match="2042-01-29"):
        later(before, receipts("2042-01-29", "2042-01-29"))


def test_a_missed_batch_is_unknown():
    before = shaped(receipts("2024-01-01", "2024-01-31"), every="week")
    with pytest.warns(CaNetWarning, match="2024-01-29 to that of 2024-02-12"):
        assert sums(later(before, receipts("2024-02-14", "2024-02-25"))) == {"02-19": 21}


def test_finished_sums_replace_a_part():
    before = shaped(receipts("2024-01-01", "2024-01-31"), every="week")
    given = pd.DataFrame({"at": ["2024-01-29", "2024-02-05"], "item": "tea", "units": [20, 22]})
    assert sums(later(before, given)) == {"01-29": 20, "02-05": 22}


def test_days_are_of_the_local_clock():
    table = receipts("2024-03-25", "2024-04-14", hours=(0.5, 23.5))
    days = shaped(table.assign(at=table["at"].dt.tz_localize("Australia/Sydney")), every="day")
    assert list(sums(days).values()) == [2] * 21


def test_columns_of_single_receipts_are_left_out_unless_named():
    table = receipts("2024-01-01", "2024-01-20")
    hour = table["at"].dt.hour
    table = table.assign(number=range(len(table)), till=hour, paid=hour, price=table["at"].dt.day)
    days = shaped(table, every="day", past=["paid"], drop=["till"]).X.dropna(axis=1)
    assert days.iloc[2].tolist() == [pd.Timestamp("2024-01-02"), "tea", 13, 2]


@pytest.mark.parametrize(("absent", "expected"), [(None, 0), ("unknown", None)])
def test_a_day_with_no_receipt(absent, expected):
    table = receipts("2024-01-01", "2024-01-20")
    table = table[(table["item"] == "jam") | (table["at"].dt.day != 9)]
    assert sums(shaped(table, every="day", absent=absent)).get("01-09") == expected


def test_zeros_keep_the_calendar_and_start_with_the_series():
    days = pd.bdate_range("2024-01-01", periods=40)
    jam = pd.DataFrame({"at": days, "item": "jam", "price": 3, "rain": range(40), "units": 5})
    tea = jam.iloc[[33, 36]].assign(item="tea", price=[7, 8], units=1)
    result = shaped(pd.concat([jam, tea]), absent="zero", ahead=["price"])
    rows = result.X[result.X["item"] == "tea"]
    assert rows["at"].tolist() == days[33:].tolist()
    assert list(sums(result).values()) == [1, 0, 0, 1, 0, 0, 0]
    assert rows["price"].tolist() == [7, 7, 7, 8, 8, 8, 8]
    assert rows["rain"].tolist() == list(range(33, 40))
    more = later(result, jam[:2].assign(at=pd.to_datetime(["2024-02-26", "2024-02-27"])))
    assert sums(more) == {"02-26": 0, "02-27": 0}
    assert more.X["price"].tolist() == [3, 8, 3, 8]


def days_of(values):
    at = pd.date_range("2024-01-01", periods=len(values))
    return pd.DataFrame({"at": at, "item": "tea", "units": values})


@pytest.mark.parametrize(("jam_lacks", "left_out"), [([], ["price"]), ([7], ["weekday", "price"])])
def test_no_stale_cell_gives_a_zero_away(jam_lacks, left_out):
    tea = days_of(np.arange(1, 41))
    tea = tea.assign(weekday=tea["at"].dt.day_name(), price=tea.index % 3, aisle=1, rain=2.5)
    tea["rain"] += tea.index
    jam = tea.assign(item="jam", price=tea["price"] + 1, aisle=2).drop(jam_lacks)
    result = shaped(pd.concat([tea.drop([7, 20]), jam]), absent="zero", past=["rain"])
    X = result.X
    assert list(X) == ["at", "item", *(["weekday"] if not jam_lacks else []), "aisle", "rain"]
    assert X["aisle"].tolist() == [1, 2] * 40
    assert X["rain"].isna().sum() == 2 * len(jam_lacks)
    assert jam_lacks or X["weekday"].tolist() == X["at"].dt.day_name().tolist()
    assert all(name in result.shaping.describe()[-1] for name in left_out)
    more = later(result, tea[-1:].assign(at=pd.Timestamp("2024-02-11"), weekday="Sunday")).X
    assert jam_lacks or more["weekday"].fillna("").tolist() == ["", "", "Sunday", "Sunday"]


def test_notes_and_dropped_cells_are_not_remembered():
    table = days_of(np.arange(1, 41)).assign(note=[f"call {n}" for n in range(40)], owner="Ann")
    for keys in ({"absent": "zero"}, {"every": "week"}):
        result = shaped(table.drop([7, 20]), drop=["owner"], **keys)
        assert list(result.X) == ["at", "item", "owner"]
        assert "Ann" not in repr(result.shaping)
        assert "call" not in repr(result.shaping)


def test_a_lone_series_gets_the_zeros_before_a_batch():
    table = days_of(np.arange(1, 41)).drop(columns="item")
    before = shaped(table[:20], series=[], absent="zero")
    assert later(before, table[22:23]).y.tolist() == [0, 0, 23]
    with pytest.warns(CaNetWarning, match="19 periods before these"):
        assert later(before, table[39:]).y.tolist() == [40]


def test_gaps_without_zeros_need_a_word():
    table = days_of(np.random.default_rng(0).poisson(2, 200))
    with pytest.raises(CaNetError, match="absent"):
        shaped(table[table["units"] > 0])
    assert not shaped(table[table["units"] > 0], absent="unknown").shaping


def test_missing_readings_and_closed_days_pass():
    table = days_of(np.random.default_rng(0).poisson(30, 200))
    closed = table.assign(item="jam")[table["at"].dt.day_of_week.isin([0, 2, 4])]
    outage = table.drop(range(50, 120))
    for sound in (table.sample(frac=0.92, random_state=0), outage, pd.concat([table, closed])):
        assert not shaped(sound).shaping


def test_columns_of_y_are_series():
    X, y = pd.DataFrame({"year": [2001, 2002]}), pd.DataFrame({"a": [1, 2], "b": [None, 4]})
    keys = {"time": "year", "horizon": 1}
    for result in (
        as_series(X, y, None, keys),
        as_series(X.join(y), None, None, keys | {"target": ["a", "b"]}),
    ):
        rows = result.X.assign(y=result.y).to_numpy().tolist()
        assert rows == [[2001, "a", 1], [2002, "a", 2], [2002, "b", 4]]
    with pytest.raises(CaNetError, match="sample_weight"):
        as_series(X, y, [1, 2], keys)


def test_further_series_do_not_pass_for_known_ahead():
    rng = np.random.default_rng(0)
    table = days_of(rng.poisson(40, 150)).assign(
        north=rng.poisson(9, 150), west=rng.poisson(90, 150)
    )
    with pytest.raises(CaNetError, match=r'"units", "north", "west".*past.*drop.*ahead'):
        shaped(table)
    assert not shaped(table, ahead=["north", "west"]).shaping


def test_weather_and_prices_are_no_further_series():
    rng, day = np.random.default_rng(0), np.arange(365)
    warmth = (15 + 8 * np.sin(day / 58) + rng.normal(0, 2, 365)).round()
    price = rng.integers(5, 15, 53)[day // 7]
    table = days_of(rng.poisson(20 + warmth - price + 10 * (day % 7 > 4)))
    assert not shaped(
        table.assign(warmth=warmth, price=price, damp=rng.integers(40, 90, 365))
    ).shaping


def test_causes_that_are_as_noisy_as_the_target_are_no_further_series():
    rng = np.random.default_rng(0)
    warmth, adverts, price = rng.normal(20, 3, 200), rng.normal(50, 6, 200), rng.uniform(4, 6, 200)
    table = days_of(50 + 2 * warmth + adverts - 8 * price + rng.normal(0, 3, 200))
    assert not shaped(table.assign(warmth=warmth, adverts=adverts, price=price)).shaping
    north, west = (table["units"] * size + rng.normal(0, 5, 200) for size in (0.8, 2))
    with pytest.raises(CaNetError, match="'north', 'west' may be further series"):
        shaped(table.assign(north=north, west=west))


@pytest.mark.parametrize(("typed", "quoted"), [("[a b,c]", "['a b','c']"), ("[kg]", "'[kg]'")])
def test_a_target_in_brackets_is_a_list_if_it_has_several_names(typed, quoted):
    assert as_text(f"data.target={typed}", sweeping=False) == f"data.target={quoted}"


def test_headers_are_periods_and_their_total_is_no_feature():
    months = {"Nov 2023": [1, 5], "Dec 2023": [2, 6], "Jan 2024": [3, 7], "Feb 2024": [4, 8]}
    table = pd.DataFrame({"item": ["tea", "jam"], **months, "All": [10, 26]})
    result = as_series(table, None, None, {"series": ["item"], "horizon": 1})
    assert list(result.X) == ["item", "period"]
    assert result.y.tolist() == list(range(1, 9))
    more = as_later_series(
        pd.DataFrame({"item": ["jam"], "Mar 2024": [9]}), None, None, result.shaping
    )
    assert more.X.assign(y=more.y).to_numpy().tolist() == [["jam", pd.Timestamp("2024-03-01"), 9]]


@pytest.mark.parametrize("mean", [2, 500])
def test_sums_and_means_of_some_periods_are_no_features(mean):
    rng = np.random.default_rng(0)
    sold = rng.gamma(2, mean / 2, (40, 1)) * rng.uniform(0.5, 1.5, (40, 18))
    months = pd.DataFrame(sold, columns=pd.period_range("2023-01", periods=18).astype(str))
    months.iloc[0, :5] = np.nan
    table = months.round().assign(
        item=range(40),
        Average=months.mean(axis=1).round(1),
        YTD=months.iloc[:, 12:].sum(axis=1).round(),
        Spring=months.round().iloc[:, 2:5].mean(axis=1).round(),
        shelf=rng.integers(1, 4, 40),
    )
    result = as_series(table, None, None, {"series": ["item"], "horizon": 1})
    assert list(result.X) == ["item", "shelf", "period"]
    assert "'YTD'" in result.shaping.describe()[-1]
    # In a few new rows, a column may be a sum by chance.
    new = {"item": [0, 1], "shelf": [2, 3], "YTD": 9, "2024-07": [1, 2], "2024-08": [1, 1]}
    assert list(as_later_series(pd.DataFrame(new), None, None, result.shaping).X) == list(result.X)


def test_a_file_is_summed_before_it_is_split(tmp_path):
    receipts("2024-01-01", "2024-03-10").to_csv(tmp_path / "t.csv", index=False)
    keys = {"_target_": "canet.data.sets.table.load_table", "path": tmp_path / "t.csv"}
    data = load_data({"data": keys | KEYS | {"target": "units", "every": "week"}})
    assert data.target.iloc[data.test].tolist() == [21, 42, 21, 42]


def test_a_file_may_have_years_for_headers(tmp_path):
    (tmp_path / "t.csv").write_text("item,2019,2020,2021,2022\ntea,5,6,7,9\njam,1,2,3,4\n")
    keys = {"_target_": "canet.data.sets.table.load_table", "path": tmp_path / "t.csv"}
    data = load_data({"data": keys | KEYS | {"target": None, "time": None, "test_share": 0}})
    assert data.features["period"].tolist() == [2019, 2020, 2021, 2022] * 2
    assert data.target.tolist() == [5, 6, 7, 9, 1, 2, 3, 4]


@pytest.fixture(scope="module")
def weekly(tmp_path_factory):
    """Receipts, and a saved model that has summed all but the last 20 of them."""
    table, path = receipts("2024-01-01", "2024-06-02"), tmp_path_factory.mktemp("weekly") / "m"
    table["units"] = np.random.default_rng(0).integers(1, 5, len(table))
    X, y = table[["at", "item"]], table["units"]
    model = canet.CaNetRegressor(
        level=0.5, effort="quick", trees=False, columns=KEYS | {"every": "week"}
    )
    model.fit(X[:-30], y[:-30]).update(X[-30:-20], y[-30:-20]).write(path)
    return X, y, path


def test_a_saved_model_continues_its_last_period(weekly):
    X, y, path = weekly
    model = canet.load(path)
    assert model.future_rows()["at"].min() == pd.Timestamp("2024-05-27")
    model.update(X[-20:], y[-20:])
    assert model.source_.history.values[0, :, -1].tolist() == [y[-42::2].sum(), y[-41::2].sum()]


@pytest.mark.parametrize("task", ["predict", "monitor"])
@pytest.mark.parametrize(
    ("hours", "cause"),
    [((9, 13), "'at' holds 2024-06-03 09:00"), ((0, 0), "2 of 4 rows repeat a series and week")],
)
def test_receipts_to_predict_are_told_what_to_be(canet_command, weekly, task, hours, cause):
    receipts("2024-06-03", "2024-06-03", hours).to_csv("new.csv", index=False)
    words = f"task={task}", f"load={weekly[2]}", "input=new.csv"
    (line,) = canet_command(*words, succeeds=False).err.splitlines()
    assert cause in line and "one row for each series and week" in line
    assert "data.every" not in line


def test_draws_warn_of_a_series_that_sums_the_others(weekly):
    X, y, path = weekly
    model = canet.load(path)
    weeks = shaped(X[:-30].assign(units=y[:-30]), every="week")
    whole = weeks.y.groupby(weeks.X["at"]).sum()
    rows = pd.DataFrame({"at": whole.index, "item": "all"})
    model = model.with_source(model.source_.after(rows, whole.to_numpy()))
    with pytest.warns(CaNetWarning, match=r"when you add up draws \('all'"):
        assert model.sample(model.future_rows(), 2).shape == (6, 2)


def test_a_period_may_be_predicted_twice_but_not_totalled_twice(weekly):
    model = canet.load(weekly[2])
    twice = pd.concat([model.future_rows()[:1]] * 2)
    assert len(set(model.predict(twice))) == 1
    with pytest.raises(CaNetError, match="sums by week, but there are two rows for item="):
        model.predict_totals(twice)
