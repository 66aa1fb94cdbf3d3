"""The warning of a fit whose table looks like series, or holds lags of the target."""

import json
import re
import shlex
import warnings

import numpy as np
import pandas as pd
import pytest
from samples import houses, quick_regressor

from canet.baselines.nnkcde import NNKCDE
from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules
from canet.errors import CaNetWarning, DependenceWarning, naming_keys
from canet.forecasting.detection.messages import series_advice

WEEKS = pd.date_range("2022-01-03", periods=60, freq="7D")


def sales(times=WEEKS):
    """No column's name says what it is."""
    rng = np.random.default_rng(0)
    X = pd.MultiIndex.from_product([[11, 12, 13], ["x", "y"], times], names=list("abc")).to_frame()
    X = X.reset_index(drop=True).assign(d=rng.integers(2, size=len(X)), e=rng.normal(size=len(X)))
    return X, pd.Series(100 + rng.normal(size=(6, len(times))).cumsum(1).ravel() + X["d"])


def advice(X, y, **columns):
    with warnings.catch_warnings(action="ignore"):
        encoder = Encoder.fit(X, ColumnRules.parse(columns))
    return series_advice(X, np.asarray(y, float), encoder, True)


def keys(message):
    return json.loads(re.search(r'columns=(\{[^{]*"horizon".*?\})', message)[1])


def said(model, X, y):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(X, y)
    return [each for each in caught if issubclass(each.category, CaNetWarning)]


@pytest.mark.parametrize(
    "times",
    [
        WEEKS,
        WEEKS.strftime("%Y-%m-%d"),
        pd.bdate_range("2022-01-03", periods=90),
        pd.date_range("2022-01-03", periods=90, freq="bh"),
        pd.date_range("2022-01-01", periods=60, freq="SMS"),
        pd.date_range("2022-01-01", periods=60, freq="BME"),
        [f"{2010 + n // 4}-Q{n % 4 + 1}" for n in range(40)],
        [202001 + n // 12 * 100 + n % 12 for n in range(48)],
        range(1, 61),
    ],
)
def test_the_keys_are_found_by_values_in_a_shuffled_part_of_the_rows(times):
    X, y = sales(times)
    X = X.assign(size=X["a"] * 100).sample(frac=0.8, random_state=0)
    found = keys(advice(X, y[X.index]))
    assert (found["time"], found["series"]) == ("c", ["a", "b"])


def test_one_series_needs_no_names():
    X, y = sales()
    assert keys(advice(X[:60], y[:60])) == {"time": "c", "horizon": 8}


def test_the_command_line_gets_its_own_keys():
    X, y = sales()
    with naming_keys():
        message = advice(X.rename(columns={"b": "item, kind"}), y)
    words = shlex.split(re.search(r"set (.*) with as many", message)[1])
    assert words == ["data.time=c", 'data.series=[a,"item, kind"]', "data.horizon=8"]


def test_ordinary_tables_are_quiet(caplog):
    caplog.set_level("DEBUG", "canet.diagnostics")
    rng = np.random.default_rng(0)
    table = houses(600)
    X, y = table.drop(columns="price"), table["price"]
    assert not advice(X, y)
    days = pd.date_range("2020-01-01", periods=600)
    assert not advice(X.assign(date=days), y)
    assert not advice(X.assign(date=rng.choice(days[:50], 600)), y, time="date")
    ordered = table.sort_values("price").assign(number=range(600))
    assert not advice(ordered.drop(columns="price"), ordered["price"])
    design = pd.MultiIndex.from_product([range(8), range(10), range(6)]).to_frame(name=list("abc"))
    assert not advice(design, design.sum(axis=1))
    for size in (40, 400):
        answers = pd.DataFrame(rng.integers(2, size=(size, 60))).add_prefix("q")
        assert not advice(answers, rng.integers(2, size=size))
    assert not caplog.records  # A check that had failed would be quiet too.


def test_lags_are_named_and_dropped():
    X, y = sales()
    earlier = y.groupby([X["a"], X["b"]])
    X = X.assign(f=earlier.shift(1), g=earlier.shift(13), lag_1=X["e"] * 2)
    message = advice(X, y, drop=["e"])
    assert "'f', 'g' hold earlier values of the target" in message
    assert keys(message)["drop"] == ["e", "f", "g"]
    assert "'f', 'g' hold earlier values" in advice(X.drop(columns="c"), y)


def test_it_is_one_warning_with_that_of_dependent_rows():
    X, y = sales()
    X = X.rename(columns={"c": "date"})
    (warning,) = said(NNKCDE(max_neighbours=20, columns={"time": "date"}), X, y)
    assert "use CaNetRegressor" in str(warning.message)
    X, y = sales(pd.date_range("2020-01-01", periods=600))
    (warning,) = said(NNKCDE(max_neighbours=20, level=0.9), X[:600], y[:600])
    assert warning.category is DependenceWarning and keys(str(warning.message))["time"] == "c"
    assert not said(NNKCDE(max_neighbours=20, columns={"group": "c"}), *sales())


@pytest.mark.slow
def test_following_the_advice_ends_it():
    X, y = sales()
    assert not said(quick_regressor(effort="quick", columns=keys(advice(X, y))), X, y)
