"""What a history makes of series that end, of slips, of blanks and of test rows."""

import numpy as np
import pandas as pd
import pytest

from canet import CaNetError, CaNetWarning
from canet.data.tables.encoding import Encoder, Schema
from canet.data.tables.novelty import Novelty
from canet.data.tables.rules import ColumnRules
from canet.data.tables.scaling import Scale
from canet.forecasting.fans import fan_table
from canet.forecasting.history import History
from canet.forecasting.naive import seasonal_naive
from canet.forecasting.replay import Replay
from canet.forecasting.results import NAIVE
from canet.forecasting.source import SeriesSource
from canet.forecasting.wild import bounded

DAYS = pd.date_range("2023-01-02", periods=100)


def shops(**days):
    """Each shop has a row on each of its days."""
    rows = [(DAYS[day], shop) for shop, own in days.items() for day in own]
    table = pd.DataFrame(rows, columns=["day", "shop"])
    return table, np.random.default_rng(0).uniform(90, 110, len(table))


def source_of(table, y, **rules):
    rules = ColumnRules.parse({"time": "day", "series": ["shop"], "horizon": 3} | rules)
    encoder = Encoder.fit(table, rules)
    schema = Schema(encoder, True, "y", Scale.fit(y), 1.0)
    return SeriesSource(schema, History.fit(table, y, encoder).trimmed())


def test_series_that_have_ended_are_named_and_the_others_share_their_periods():
    days = {"open": range(60), "late": range(58), "shut": range(50), "rare": range(0, 51, 10)}
    source = source_of(*shops(**days, other=range(60)))
    with pytest.warns(CaNetWarning, match=r"1 of 5 series ended .*\('shut'\)"):
        rows = source.future_rows()
    assert rows["shop"].unique().tolist() == ["open", "late", "rare", "other"]
    assert rows["day"].tolist() == list(DAYS[60:63]) * 4
    assert len(source.read(rows.assign(shop="shut")[:3], Novelty())) == 3


def test_a_young_series_may_have_the_gaps_that_are_usual_in_its_table():
    source = source_of(*shops(a=[*range(30), *range(40, 60)], b=[*range(9), 20, 59], young=[50]))
    assert not source.history.ended.any()


def test_a_replay_forecasts_each_horizon_from_the_history_until_then():
    gappy = [day for day in range(80) if day % 5 and day not in range(62, 69)]
    table, y = shops(full=range(80), gappy=gappy, new=range(67, 80))
    later = (table["day"] >= DAYS[60]).to_numpy()
    source, table, y = source_of(table[~later], y[~later]), table[later], y[later]
    history, encoder, novelty = source.history, source.encoder, Novelty()
    replay = Replay.of(history, table, y, encoder)
    found = replay.read(table, encoder, novelty)
    naive = np.array(seasonal_naive(replay, *replay.places(table, encoder)[:2], 0.9))
    in_turn = Novelty()
    for rows in source.windows(table):
        own = table.iloc[rows]
        wanted = history.read(own, encoder, in_turn)
        np.testing.assert_allclose(found.inputs[rows], wanted.inputs, atol=1e-5)
        np.testing.assert_allclose(found.frame[rows].scale, wanted.frame.scale)
        places = history.places(own, encoder)[:2]
        np.testing.assert_allclose(naive[:, rows], seasonal_naive(history, *places, 0.9))
        history = history.extended(own, y[rows], encoder).trimmed()
    assert novelty.counts == in_turn.counts == {"young": 8}


def test_a_replay_takes_the_late_rows_of_a_series_that_lagged():
    source = source_of(*shops(a=range(60), b=range(58)))
    history, encoder = source.history, source.encoder
    table, y = shops(a=range(60, 66), b=range(58, 66))
    found = Replay.of(history, table, y, encoder).read(table, encoder, Novelty())
    first = (table["day"] < DAYS[63]).to_numpy()
    wanted = history.read(table[first], encoder, Novelty())
    np.testing.assert_allclose(found.inputs[first], wanted.inputs, atol=1e-5)


def test_a_series_that_is_drawn_as_least_covered_is_not_also_typical():
    table, y = shops(a=range(60), b=range(60), c=range(60))
    source = source_of(table, y * np.repeat([1, 2, 3], 60))
    series = np.repeat([0, 1, 2], 30)
    half = np.array([1.1, 0.9, 9.0])[series]
    test = pd.DataFrame(
        {"series": series, "period": np.tile(range(30, 60), 3), "step": 1, "y": 1.0}
    )
    test = test.assign(lower=-half, upper=half, prediction=0.0, coverage=0.9)
    test = test.assign(**{naive: test[own].clip(-0.5, 0.5) for naive, own in NAIVE.items()})
    fans = fan_table(source.encoder, source.history, source.history, test, 0.9, None)
    drawn = dict(zip(fans["series"], fans["chosen_as"], strict=True))
    assert drawn == {"a": "typical", "b": "least covered", "c": "largest and worst"}


def test_a_slip_is_bounded_until_it_is_corrected_or_borne_out():
    table, y = shops(a=range(62))
    source, first, second = source_of(table[:60], y[:60]), table[60:61], table[61:]
    slipped = source.after(first, np.array([10_000.0]))
    assert slipped.history.values[0, 0, -1] == y[:60].max()
    assert slipped.reached(first, np.array([10_000.0]))[1].all()
    corrected = slipped.after(first, np.array([100.0])).after(second, np.array([101.0]))
    assert corrected.history.values[0, 0, -2:].tolist() == [100, 101]
    assert slipped.after(second, np.array([101.0])).history.values[0, 0, -2] == y[:60].max()
    jumped = slipped.after(second, np.array([9_000.0]))
    assert jumped.history.values[0, 0, -2:].tolist() == [10_000, 9_000]


@pytest.mark.parametrize(
    "values",
    [
        [0] * 50 + [1, 0, 1, 40],  # seldom sold
        [10, 12] * 20 + [300] + [10, 12] * 20 + [350],  # a peak that has come before
        [10, 12] * 20 + [19],
    ],
)
def test_a_peak_that_may_well_be_real_is_kept(values):
    values = np.array(values, float)
    assert bounded(values, np.arange(len(values)) == len(values) - 1).tolist() == values.tolist()


@pytest.mark.parametrize("cells", [[1.5, 2.5, 4.0], ["none", "flyer", "radio"]])
def test_a_planned_column_may_be_blank_only_if_it_often_was(cells):
    table, y = shops(a=range(63))
    table["plan"], coming = cells * 21, table[60:].assign(plan=[*cells[:2], None])
    source = source_of(table[:60], y[:60])
    with pytest.raises(CaNetError, match="'plan' counts as known ahead, but is blank in 1 of 3"):
        source.read(coming, Novelty())
    replay = Replay.of(source.history, coming, y[60:], source.encoder)
    assert len(replay.read(coming, source.encoder, Novelty()).inputs) == 3
    table["plan"] = table["plan"].mask(table.index % 4 == 0)
    assert len(source_of(table[:60], y[:60]).read(coming, Novelty())) == 3


def test_labels_that_are_known_only_in_the_past_are_read_by_label():
    table, y = shops(a=range(62))
    table["sky"], table["open"] = ["sun", "sun", "rain"] * 20 + ["Rain", "fog"], ["yes", "no"] * 31
    source = source_of(table[:60], y[:60], past=["sky", "open"]).after(table[60:], y[60:])
    assert source.history.values[1:, 0, -4:].tolist() == [[1, 0, 0, 0], [0, 1, 1, 0], [1, 0, 1, 0]]
    assert not source.known_ahead


def test_two_rows_for_a_period_name_the_key_that_sums_them():
    with pytest.raises(CaNetError, match="two rows for shop=a, day=2023-01-05.*every"):
        source_of(*shops(a=[*range(30), 3]))
