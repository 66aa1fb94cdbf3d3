"""The times and the names in a table of series."""

import numpy as np
import pandas as pd
import pytest

from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules
from canet.errors import CaNetError

DAYS = pd.date_range("2024-01-01", periods=40).strftime("%Y-%m-%d").tolist()
FORECAST = ColumnRules(time="t", horizon=3)


@pytest.mark.parametrize(
    ("times", "stray", "side"),
    [
        (DAYS, "2204-01-06", "after"),
        (DAYS, "1970-01-01", "before"),
        (range(1990, 2020), 2205, "after"),
    ],
)
def test_a_time_far_from_the_others_is_refused_by_its_row(times, stray, side):
    table = pd.DataFrame({"t": [*times[:5], stray, *times[6:]]})
    with pytest.raises(CaNetError, match=f"'{stray}' on row 5, which is long {side}"):
        Encoder.fit(table, FORECAST)


def test_a_long_pause_is_no_stray_time():
    earlier = [day.replace("2024", "2020") for day in DAYS[:10]]
    for times in (earlier + DAYS, ["2023-12-01", *DAYS]):
        assert Encoder.fit(pd.DataFrame({"t": times}), FORECAST).column("t").kind == "date"


def test_numbers_that_name_series_are_labels():
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([DAYS, [3, 17, 250], [20, 30, 40]]).to_frame(
        index=False, name=["t", "shop", "age"]
    )
    table = table.assign(area=table["shop"] * 40, staff=rng.integers(2, 6, len(table)))
    encoder = Encoder.fit(table, ColumnRules(time="t"))
    assert [column.kind for column in encoder.columns[1:]] == ["category", *["number"] * 3]
    inputs = encoder.transform(table.astype({"shop": float}))[0][:, encoder.inputs_of("shop")]
    assert inputs.sum(0).tolist() == [120] * 3
    assert (
        Encoder.fit(table, ColumnRules(time="t", numbers=["shop"])).column("shop").kind == "number"
    )


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("price", [7, 9, 12], "number"),
        ("setting", [18, 21, 24], "number"),
        ("offer", [10, 20, 50], "number"),
        ("bias", [-1, 0, 1], "number"),
        ("store", [10, 20, 30], "category"),
        ("plant", [1, 2, 3], "category"),
    ],
)
def test_planned_quantities_keep_their_order_and_a_guess_is_noted(name, values, kind):
    table = pd.MultiIndex.from_product([DAYS, values]).to_frame(index=False, name=["t", name])
    encoder = Encoder.fit(table, ColumnRules(time="t"))
    assert encoder.column(name).kind == kind
    assert ("data.numbers" in "".join(encoder.notes())) == (kind == "category")


@pytest.mark.filterwarnings("ignore:.*may be a spreadsheet's dates")
def test_a_spreadsheets_numbers_are_dates_under_the_name_of_one():
    table = pd.DataFrame(dict.fromkeys(["Order date", "sales to date"], 45_292 + np.arange(30) % 9))
    encoder = Encoder.fit(table)
    assert [column.kind for column in encoder.columns] == ["date", "number"]
    assert encoder.values(table, "Order date")[1] == pd.Timestamp("2024-01-02")


def test_a_spreadsheets_hours_in_four_decimals_are_whole():
    table = pd.DataFrame({"t": (45_292 + np.arange(48) / 24).round(4)})
    hours = Encoder.fit(table, FORECAST).values(table, "t")
    assert hours.tolist() == pd.date_range("2024-01-01", periods=48, freq="h").tolist()
