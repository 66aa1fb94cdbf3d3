"""A forecast is refused a column that is made of outcomes which its origin cannot know."""

import numpy as np
import pandas as pd
import pytest

from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules
from canet.errors import CaNetError
from canet.forecasting.detection.messages import refuse_unknowable

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2023-01-02", periods=200)
ROWS = pd.MultiIndex.from_product([DAYS, list("abc")], names=["day", "shop"]).to_frame(index=False)
LEVEL = ROWS["shop"].map({"a": 20, "b": 45, "c": 90}) * (1 + 0.3 * (ROWS["day"].dt.day_of_week > 4))
UNITS = pd.Series(RNG.poisson(LEVEL), dtype=float)


def by_shop(values, how):
    return values.groupby(ROWS["shop"]).transform(how)


def check(column, y=UNITS, horizon=7, **rules):
    table = ROWS.assign(other=np.cos(ROWS.index), made=column).sample(frac=1, random_state=0)
    rules = ColumnRules(time="day", series=["shop"], horizon=horizon, **rules)
    refuse_unknowable(table, y[table.index].to_numpy(), Encoder.fit(table, rules))


@pytest.mark.parametrize(
    ("how", "horizon"),
    [
        (lambda y: y.shift(6), 7),
        (lambda y: y.rolling(7).mean(), 7),
        (lambda y: y.rolling(3).mean(), 1),
        (lambda y: y.shift().rolling(28, min_periods=1).mean().round(2), 7),
        (lambda y: y.shift().rolling(7).mean().round(), 7),
        (lambda y: y.shift().rolling(90).sum(), 14),
        (lambda y: y.rolling(7, center=True).mean(), 7),
        (lambda y: y.shift().ewm(span=10).mean().round(1), 7),
        (lambda y: y.diff(), 7),
    ],
)
def test_recent_values_and_their_averages_are_refused(how, horizon):
    column = by_shop(UNITS, how)
    with pytest.raises(CaNetError, match=r"""^'made' holds .*"drop": \["made"\].*"past"""):
        check(column, horizon=horizon)
    check(column, horizon=horizon, past=["made"])
    check(column, horizon=horizon, ahead=["Made"])


@pytest.mark.parametrize(
    ("how", "horizon"),
    [
        (lambda y: y.shift(7), 7),
        (lambda y: y.shift(7).rolling(7).mean().round(1), 7),
        (lambda y: y.shift(7).ewm(span=30).mean(), 7),
        (lambda y: y.shift().rolling(7).mean(), 1),
    ],
)
def test_those_that_the_origin_knows_pass(how, horizon):
    check(by_shop(UNITS, how), horizon=horizon)


@pytest.mark.parametrize("horizon", [1, 7, 120])
def test_planned_columns_pass_however_much_they_explain(horizon):
    rng = np.random.default_rng(1)
    price, noise = pd.Series(rng.integers(5, 15, 600)), rng.normal(size=600)
    check(price, 200 - 10 * price + 0.1 * noise, horizon)
    check(price, 10 * by_shop(price, lambda x: x.ewm(alpha=0.4).mean()) + 0.1 * noise, horizon)
    check(ROWS.index // 3, pd.Series(ROWS.index // 3 + noise), horizon)
    check(LEVEL.round(), UNITS, horizon)
    check(price.cumsum() % 70 // 10, UNITS, horizon)
