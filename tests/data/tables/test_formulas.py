"""No cell becomes a formula on its way into a text file, and what is written is read back."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from canet.data.tables.cells import CellReader
from canet.data.tables.encoding import Encoder
from canet.data.tables.reading import TableFile
from canet.data.tables.roles import units
from canet.data.tables.rules import ColumnRules
from canet.data.tables.writing import write_table
from canet.forecasting.history import History

NAMES = ["@home", "=1+1", "-5 to 0", "+size", "'tis"]


def written(rows, folder):
    write_table(folder / "out.csv", iter([rows]))
    return TableFile(folder / "out.csv", header=1).read()


def test_text_is_escaped_and_other_cells_are_not(tmp_path):
    labels = pa.array(["=1+1", "-3", None])
    rows = pa.table({"=a": labels, "b": labels.dictionary_encode(), "n": [-1, None, 2**62 + 1]})
    assert written(rows, tmp_path).to_dict("list") == {
        "'=a": ["'=1+1", "-3", ""],
        "b": ["'=1+1", "-3", ""],
        "n": ["-1", "", str(2**62 + 1)],
    }


def test_categories_units_numbers_and_names_are_read_back(tmp_path):
    table = pd.DataFrame({"@kind": [*NAMES, "-"] * 2, "change": ["-5%", "+2%", "-"] * 4})
    encoder, again = Encoder.fit(table), written(table, tmp_path)
    assert again["'@kind"].iloc[0] == "'@home"
    features, novelty = encoder.transform(again)
    np.testing.assert_array_equal(features, encoder.transform(table)[0])
    assert not novelty.counts
    np.testing.assert_allclose(
        CellReader(ColumnRules()).numbers(again["change"])[:2], [-0.05, 0.02]
    )
    both = pd.concat([table["@kind"][:5], again["'@kind"][:5]])
    assert units(both, ColumnRules()).tolist() == [0, 1, 2, 3, 4] * 2


@pytest.mark.parametrize("read", [pd.read_csv, lambda path: TableFile(path).read()])
def test_our_own_forecast_file_extends_the_same_series(tmp_path, read):
    table = pd.DataFrame({"shop": np.repeat(NAMES, 8), "t": np.tile(np.arange(8), 5)})
    encoder = Encoder.fit(table, ColumnRules(time="t", series=["shop"], horizon=2))
    history = History.fit(table, np.arange(40.0), encoder)
    write_table(tmp_path / "out.csv", iter([history.future_rows(encoder)]))
    later = history.extended(read(tmp_path / "out.csv"), np.ones(10), encoder)
    assert later.labels == history.labels and later.ends.tolist() == [9] * 5
