"""Cells as text. What differs between pandas 2 and 3 must not show."""

import numpy as np
import pandas as pd
import pytest

from canet.data.tables.cells import CellReader
from canet.data.tables.inputs import read_bounds
from canet.data.tables.reading import TableFile
from canet.data.tables.rules import ColumnRules
from canet.data.tables.strings import read_csv
from canet.data.tables.writing import write_table


def test_written_floats_are_read_back_exactly(tmp_path):
    rng = np.random.default_rng(0)
    floats = rng.standard_normal(500) * 10.0 ** rng.integers(-30, 30, 500)
    write_table(path := tmp_path / "t.csv", iter([pd.DataFrame({"v": floats, "w": 1})]))
    assert read_csv(path)["v"].tolist() == floats.tolist()
    assert CellReader(ColumnRules()).numbers(TableFile(path).read()["v"]).tolist() == list(floats)


def test_a_blank_bound_is_missing_and_not_open():
    bounds = read_bounds(CellReader(ColumnRules()), pd.Series(["1", None, "-inf"], name="lower"))
    np.testing.assert_array_equal(bounds, [1, np.nan, -np.inf])


def test_a_blank_stays_one_in_every_kind_of_column():
    cells = {"date": "13/02/2020", "time": "10.30.15", "category": "red", "number": "1.5 kg"}
    table = pd.DataFrame({kind: [cell, None, "n/a"] for kind, cell in cells.items()}, dtype=object)
    parsed = CellReader(ColumnRules()).convert(table, {kind: kind for kind in cells})
    assert parsed.isna().to_numpy().tolist() == [[False] * 4, [True] * 4, [True] * 4]
    assert parsed.iloc[0].tolist()[1:] == [pd.Timedelta("10:30:15"), "red", 1.5]


@pytest.mark.parametrize("cells", [["-1.5", "2E-3", None, ".5"], ["1.234,5", "-7", "0,25", None]])
def test_plain_numbers_read_as_they_do_beside_a_price(cells):
    plain, priced = (
        CellReader(ColumnRules()).numbers(pd.Series(own, name="v"))
        for own in (cells, [*cells, "$1"])
    )
    assert plain.count() == 3
    np.testing.assert_array_equal(plain, priced[:-1])
