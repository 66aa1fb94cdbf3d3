"""Piles that stand for "missing", and piles that are real."""

import numpy as np
import pandas as pd
import pytest
from samples import houses, quick_regressor

from canet import CaNetError
from canet.data.sets.table import load_table
from canet.data.tables.encoding import Encoder
from canet.data.tables.markers import find_markers
from canet.data.tables.rules import ColumnRules

RNG = np.random.default_rng(0)
NORMAL, SKEWED = RNG.normal(20, 8, 500), RNG.lognormal(5, 1, 500).round()
RATINGS = RNG.integers(1, 6, 500)


@pytest.mark.parametrize(
    ("values", "markers"),
    [
        (NORMAL, [-200]),
        (NORMAL, [777]),
        (NORMAL, [999.9]),
        (NORMAL, [-999, 9999]),
        (NORMAL, [9998, 9999]),
        (NORMAL + 1000, [1]),
        (np.append(NORMAL, 1e12), [9999]),
        (SKEWED, [-200]),
        (SKEWED, [99999]),
        (RATINGS, [99]),
        (RATINGS, [-9]),
    ],
)
def test_a_far_pile_is_a_marker_unless_it_is_said_to_be_real(values, markers):
    values = np.append(values, np.repeat(markers, 20)).astype(float)
    assert find_markers(values, ColumnRules()) == markers
    assert find_markers(values, ColumnRules.parse({"real": markers})) == []


@pytest.mark.parametrize(
    "values",
    [
        RNG.normal(90, 15, 500).clip(max=100),
        RNG.normal(90, 15, 500).round().clip(max=99),
        NORMAL.clip(min=-1),
        SKEWED.clip(max=999),
        RNG.choice([9, 19, 49, 999], 500),
        RNG.choice([*range(5, 80, 5), 1500], 500),
        RNG.choice([-10, 0, 10], 500),
        RATINGS,
        RNG.negative_binomial(0.3, 0.02, 500),
        np.append(NORMAL, 1e12),
        np.append(NORMAL + 1000, np.zeros(100)),
        np.ones(9),
    ],
)
def test_caps_lists_zeros_and_one_wild_value_are_none(values):
    assert find_markers(values.astype(float), ColumnRules()) == []


def test_a_marker_in_the_target_stops_a_file_and_a_fit(tmp_path):
    table = houses(60)
    table.loc[:3, "price"] = -200
    table.to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(CaNetError, match=r"-200 in 4 rows.*data.missing=\[-200\].*data.real="):
        load_table(path, "price")
    assert len(load_table(path, "price", missing=[-200]).target) == 56
    assert len(load_table(path, "price", real=[-200]).target) == 60
    with pytest.raises(CaNetError, match=r'columns={"real": \[-200\]}'):
        quick_regressor().fit(table[["area"]], table["price"])


def test_a_feature_may_have_two_markers():
    marked = pd.DataFrame({"x": np.concatenate([NORMAL, [-999] * 30, [9999] * 20])})
    encoder = Encoder.fit(marked)
    assert encoder.describe() == {"x": "number, with -999 and 9999 read as missing"}
    first, second = encoder.transform(pd.DataFrame({"x": [-999, 9999]}))[0]
    np.testing.assert_array_equal(first, second)


def test_a_marker_in_a_feature_is_a_blank_in_new_rows_too():
    marked = pd.DataFrame({"x": np.append(NORMAL, [-200] * 20)})
    encoder, blank = Encoder.fit(marked), marked.replace(-200, np.nan)
    assert encoder.describe() == {"x": "number, with -200 read as missing"}
    expected = Encoder.fit(blank).transform(blank[-22:])[0]
    for rows in (marked[-22:], marked[-22:].astype(str)):
        np.testing.assert_allclose(encoder.transform(rows)[0], expected)
    assert Encoder.fit(marked, ColumnRules(real=[-200])).describe() == {"x": "number"}
