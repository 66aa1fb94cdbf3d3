"""Rows are summed by their cells as the model reads them."""

import pandas as pd
import pytest

from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules
from canet.data.tables.total_keys import total_keys

TRAINING = pd.DataFrame({"town": ["Brook", "Ash"], "zip": ["020", "031"], "new": ["yes", "no"]})


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("town", ["Brook", "Ash", "brook "]),
        ("no feature", ["Zed", "Al", " ZED"]),
        ("zip", ["31", "020", "031"]),
        ("new", ["yes", "no", "True"]),
    ],
)
def test_spellings_of_one_value_give_one_total(name, cells):
    encoder = Encoder.fit(pd.concat([TRAINING] * 9), ColumnRules.parse({"categories": ["zip"]}))
    keys, totals = total_keys(pd.DataFrame({name: cells}), name, pd.Index([]), encoder)
    assert keys[name].tolist() == [cells[1], cells[0]]
    assert totals.tolist() == [1, 0, 1]
