"""Row numbers in a table that is sorted by its target, and real features that look like them."""

import numpy as np
import pandas as pd
import pytest
from samples import houses, quick_regressor

from canet import CaNetError
from canet.data.sets.table import load_table
from canet.data.tables.rules import ColumnRules
from canet.data.tables.sorting import refuse_numbering

RNG = np.random.default_rng(0)
GAPPY = 50_000 + RNG.integers(1, 9, 300).cumsum()
SORTED = houses(300).sort_values("price").assign(receipt=GAPPY)


@pytest.mark.parametrize(
    "table",
    [
        SORTED,
        SORTED.sample(frac=1, random_state=0),
        SORTED.assign(receipt=GAPPY[::-1]),
        SORTED.assign(receipt=np.arange(300) + 7000),
        SORTED.assign(receipt=np.where(np.arange(300) % 50, GAPPY, np.nan)),
        SORTED.assign(price=SORTED["price"] // 100),
    ],
)
def test_a_fit_stops_and_names_both_ways_out(table):
    with pytest.raises(CaNetError, match=r"""'receipt' follows.*"drop".*"numbers\""""):
        quick_regressor().fit(table.drop(columns="price"), table["price"])


def test_either_key_settles_it(tmp_path):
    SORTED.to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(CaNetError, match=r"data.drop=\[receipt\]"):
        load_table(path, "price")
    for key in ("drop", "numbers"):
        assert len(load_table(path, "price", **{key: ["receipt"]}).target) == 300


@pytest.mark.parametrize(
    "y",
    [2.0 * GAPPY, np.sqrt(GAPPY), GAPPY + RNG.normal(0, 0.1, 300), GAPPY + RNG.normal(0, 9, 300)],
)
def test_a_feature_that_sets_the_target_by_a_law_passes(y):
    assert refuse_numbering(pd.DataFrame({"size": GAPPY}), y, ColumnRules()) is None


def test_a_sensors_reading_from_which_the_target_was_worked_out_passes():
    reading = RNG.integers(400, 1400, 3000)
    y = (reading**2 / 1e5).round(1)
    assert refuse_numbering(pd.DataFrame({"sensor": reading}), y, ColumnRules()) is None
