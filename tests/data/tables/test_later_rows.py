"""Rows dated after all training rows, for a model that was not told of time."""

import numpy as np
import pandas as pd
import pytest

from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules


def dated(days, name="sold"):
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")
    return pd.DataFrame({name: dates, "x": np.arange(len(dates)) % 2, "shop": "a"})


def messages(train, new, **rules):
    return Encoder.fit(train, ColumnRules(**rules)).transform(new)[1].messages()


@pytest.mark.parametrize(("earlier", "later"), [(0, 1), (0, 30), (6, 4), (270, 30)])
def test_later_rows_are_counted(earlier, later):
    (message,) = messages(dated(range(400)), dated(range(400 - earlier, 400 + later)))
    assert message.startswith(f"{later} of {earlier + later} rows")
    assert 'columns={"time": "sold"}' in message


def test_a_random_split_is_quiet():
    some_later = 0
    for seed in range(30):
        days = np.random.default_rng(seed).permutation(150)
        some_later += days[120:].max() > days[:120].max()
        assert not messages(dated(days[:120]), dated(days[120:]))
    assert some_later >= 3


def test_chunks_are_judged_together():
    encoder = Encoder.fit(dated(range(400)))
    novelty = encoder.transform(dated([401]))[1]
    assert novelty.messages()
    novelty.add(encoder.transform(dated(range(100)))[1])
    assert not novelty.messages()


def test_a_year_counts_but_another_number_or_a_birthday_does_not():
    train, new = pd.DataFrame({"year": [*range(2000, 2020)] * 2}), pd.DataFrame({"year": [2020]})
    assert 'columns={"time": "year"}' in messages(train, new)[0]
    assert not messages(train.set_axis(["area"], axis=1), new.set_axis(["area"], axis=1))
    assert not messages(dated(range(400), "birth_date"), dated([410], "birth_date"))


@pytest.mark.parametrize("rules", [{"time": "sold"}, {"group": "shop"}])
def test_a_model_with_a_key_is_quiet(rules):
    assert not messages(dated(range(400)), dated(range(400, 430)), **rules)
