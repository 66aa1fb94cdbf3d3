"""The simple forecast that a history gives: the calendar's days, sparse demand and new series."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from canet import CaNetError
from canet.data.tables.encoding import Encoder
from canet.data.tables.novelty import Novelty
from canet.data.tables.rules import ColumnRules
from canet.forecasting.demand import Demand
from canet.forecasting.history import History
from canet.forecasting.newcomers import likely
from canet.forecasting.readers import LagReader

# Germany's Ascension Day, which follows Easter.
ASCENSIONS = pd.to_datetime(["2021-05-13", "2022-05-26", "2023-05-18", "2024-05-09"])


def history_of(table, y, **rules):
    encoder = Encoder.fit(table, ColumnRules.parse({"time": "day", "horizon": 14} | rules))
    return History.fit(table, np.asarray(y, float), encoder).trimmed(), encoder


def simple_forecast(history, encoder, rows=None):
    rows = history.future_rows(encoder) if rows is None else rows
    return history.read(rows, encoder, Novelty()).frame.offset


def over_the_usual(end, factors, **rules):
    """A shop's forecasts for the 14 days after ``end``, as shares of an ordinary day's sales."""
    days = pd.date_range(end=pd.Timestamp(end) + pd.Timedelta(days=14), periods=1_000)
    usual = 100 + 20 * (days.day_of_week == 5)
    y = usual * factors(days) * np.random.default_rng(0).lognormal(0, 0.03, len(days))
    found = simple_forecast(*history_of(pd.DataFrame({"day": days[:-14]}), y[:-14], **rules))
    return pd.Series(found / usual[-14:], days[-14:])


@pytest.mark.parametrize("day", ["is_month_start", "is_month_end"])
def test_a_day_of_the_month_has_its_effect_and_no_other_day_does(day):
    found = over_the_usual("2024-02-22", lambda days: 1 + getattr(days, day))
    np.testing.assert_allclose(found, 1 + getattr(found.index, day), rtol=0.06)


def test_a_day_that_stood_out_just_now_does_not_raise_the_next_ones():
    found = over_the_usual("2024-03-01", lambda days: 1 + 3 * days.is_month_start)
    np.testing.assert_allclose(found, 1, rtol=0.06)


def test_a_moving_holiday_and_its_eve_have_their_own_effects():
    def factors(days):
        eves = ASCENSIONS - pd.Timedelta(days=1)
        return np.select([days.isin(ASCENSIONS), days.isin(eves)], [0.3, 1.6], 1)

    # The first of May is a holiday too, on which this shop sells as usual.
    found = over_the_usual("2024-04-28", factors, holidays="DE")
    np.testing.assert_allclose(found, factors(found.index), atol=0.1)
    assert over_the_usual("2024-04-28", factors)["2024-05-09"] > 0.9


def test_a_week_is_told_of_the_holiday_that_falls_in_it():
    weeks = pd.DataFrame({"day": pd.date_range("2022-01-03", "2024-04-22", freq="7D")})
    history, encoder = history_of(weeks, np.ones(len(weeks)), holidays="DE", season=1)
    occasions, periods = history.reader.occasions, history.end + np.arange(1, 5)
    own = occasions.inputs(periods, history.cycles)[:, occasions.holidays.index("Ascension Day")]
    assert history.future_rows(encoder)["day"][1] == pd.Timestamp("2024-05-06")
    np.testing.assert_allclose(own, [0, 1, -1 / 3, -1 / 3])


@pytest.mark.parametrize(
    ("days", "place", "cause"),
    [
        (np.arange(40), "DE", "needs dates in 'day'"),
        (pd.date_range("2024-01-01", periods=40), "Atlantis", "'Atlantis' is none of these"),
    ],
)
def test_holidays_need_dates_and_a_known_place(days, place, cause):
    with pytest.raises(CaNetError, match=cause):
        history_of(pd.DataFrame({"day": days}), np.ones(40), holidays=place)


def test_demand_is_sparse_if_it_has_many_zeros_and_nothing_below():
    values = np.array([[0, 0, 0, 6, np.nan], [0, 4, 0, 0, np.nan]])
    assert (Demand.fit(values).rate, Demand.fit(values).size) == pytest.approx((1 / 4, 24**0.5))
    assert Demand.fit(values + 1) is None and Demand.fit(values - 1) is None


def test_a_sparse_series_has_its_own_rate_and_a_new_one_the_tables():
    values = np.array([np.resize([0, 0, 5, 0, 0], 200), np.full(200, np.nan)])
    usual, odds = Demand(0.1, 3.0).inputs(values, np.arange(2), np.ones(2, int), 1)[:, :2].T
    np.testing.assert_allclose([np.exp(usual), expit(odds)], [[1, 0.3], [0.2, 0.1]], rtol=0.03)


def test_a_new_series_starts_from_those_with_its_labels():
    kinds, sizes = np.resize(["kiosk", "market", "depot"], 12), np.resize([10, 100, 1000], 12)
    shop, day = np.divmod(np.arange(12 * 30), 30)
    table = pd.DataFrame({"day": day, "shop": shop, "kind": kinds[shop]})
    y = sizes[shop] * np.random.default_rng(0).lognormal(0, 0.05, len(table))
    new = pd.DataFrame({"day": 30, "shop": [20, 21, 22], "kind": kinds[:3]})
    history, encoder = history_of(table, y, series=["shop"])
    np.testing.assert_allclose(simple_forecast(history, encoder, new), sizes[:3], rtol=0.1)
    released = replace(history, reader=LagReader())  # It starts from the mean of all series.
    np.testing.assert_allclose(simple_forecast(released, encoder, new), y[day >= 26].mean())


def test_a_numeric_label_scales_a_new_series_and_labels_that_say_nothing_do_not():
    areas = np.geomspace(10, 1000, 20)
    latest, new = np.outer(3 * areas, [0.9, 1.1]), np.array([20])
    labels = [[each] for each in (*areas, 200)]
    ((mean, spread),) = likely(latest, labels, 0, new)
    assert (mean, spread) == pytest.approx((600, 60), rel=0.02)
    assert likely(latest, [["ab"[at % 2]] for at in range(21)], 0, new) is None
    assert likely(latest, labels, 1, new) is None  # The number then names the series.
