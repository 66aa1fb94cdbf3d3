"""Each way of saving one table gives the clean file's numbers, or a message with the cause."""

import numpy as np
import pandas as pd
import pytest
from samples import houses

from canet import CaNetError, limits
from canet.data.sets.table import load_table
from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules

TABLE = houses(40)
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CLEAN.splitlines()
EUROPEAN = TABLE.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")


def encoded(path, target="price", **settings):
    data = load_table(path, target, **settings)
    encoder = Encoder.fit(data.features, ColumnRules.parse(data.columns))
    return np.column_stack([encoder.transform(data.features)[0], data.target])


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return save


@pytest.fixture
def clean(saved):
    numbers = encoded(saved(CLEAN))
    assert np.array_equal(numbers[:, -1], TABLE["price"])
    return numbers


SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas and dotted dates": EUROPEAN,
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": TABLE.to_string(index=False),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "empty rows": CLEAN + ",,,,\n" * 5,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + ",\n".join(LINES) + ",\n",
    "a title": "House sales, 2020 to 2022\n\n" + CLEAN,
    "a padded title": "House sales;;;;\n;;;;\n" + EUROPEAN,
    "Excel's separator hint": "sep=;\n" + EUROPEAN,
    "stray spaces": CLEAN.replace(",", " , "),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "upper case": CLEAN.upper(),
    "mixed case in a category": CLEAN.replace("Bern", "BERN", 3),
    "decomposed accents": CLEAN.replace("ö", "o\u0308", 3),
    "yes and no": CLEAN.replace("True", "yes").replace("False", "no"),
    "an index column": TABLE.to_csv(),
    "day-first dates": TABLE.to_csv(index=False, date_format="%d/%m/%Y"),
    "month-first dates": TABLE.to_csv(index=False, date_format="%m/%d/%Y"),
    "currency": TABLE.assign(price=TABLE["price"].map("${:,.2f}".format)).to_csv(index=False),
}


@pytest.mark.parametrize("way", SAME)
def test_same_as_the_clean_file(way, saved, clean):
    np.testing.assert_array_equal(encoded(saved(SAME[way])), clean)


def test_parquet_and_workbooks(tmp_path, clean):
    TABLE.to_parquet(tmp_path / "t.parquet")
    TABLE.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    for name in ("t.parquet", "t.xlsx"):
        np.testing.assert_array_equal(encoded(tmp_path / name), clean)


def test_a_workbook_with_two_sheets_asks_which(tmp_path, clean):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        TABLE[:5].to_excel(book, sheet_name="Draft", index=False)
        TABLE.to_excel(book, sheet_name="Sales", index=False)
    with pytest.raises(CaNetError, match="data.sheet.*'Draft', 'Sales'"):
        encoded(tmp_path / "t.xlsx")
    np.testing.assert_array_equal(encoded(tmp_path / "t.xlsx", sheet="sales"), clean)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding, saved, clean):
    with pytest.raises(CaNetError, match="not utf-8 text; set data.encoding"):
        encoded(saved(CLEAN, encoding))
    np.testing.assert_array_equal(encoded(saved(CLEAN, encoding), encoding=encoding), clean)


def with_cell(column, text, row=4):
    table = TABLE.astype(str)
    table.loc[row, column] = text
    return table.to_csv(index=False)


REFUSED = {
    "column 'area' holds 'unknown' on line 6.*data.missing": with_cell("area", "unknown"),
    "column 'sold' holds 'soon' on line 6": with_cell("sold", "soon"),
    "column 'price' holds 'inf'": with_cell("price", "inf"),
    "line 1 looks like values.*data.header": "\n".join(LINES),
    "two columns are named 'area'": CLEAN.replace("town", "area"),
    "line 42 has 2 cells": CLEAN + "55.5,Bern",
    "line 42 opens a quote": CLEAN + '55.5,"Bern,True,2020-01-01,5\n',
    "line 42 looks like a row of totals": CLEAN + f",Total,,,{TABLE['price'].sum()}\n",
    "holds 'area' on line 42": CLEAN + CLEAN,
    "no rows of data": HEADER + "\n",
    "no column 'price'; did you mean 'prices'": CLEAN.replace("price", "prices"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused_with_the_cause(message, saved):
    with pytest.raises(CaNetError, match=message) as error:
        encoded(saved(REFUSED[message]))
    assert "table.csv" in str(error.value)
    assert "\n" not in str(error.value)


def test_cells_that_read_both_ways_need_a_key(saved):
    path = saved("day;load;y\n" + "".join(f"0{n}/11/2024;1,{n}00;{n * n}\n" for n in range(1, 9)))
    with pytest.raises(CaNetError, match="data.dayfirst"):
        load_table(path, "y", decimal="comma")
    with pytest.raises(CaNetError, match="data.decimal"):
        load_table(path, "y", dayfirst=True)
    for decimal, dayfirst, expected in (
        ("comma", True, [pd.Timestamp("2024-11-01"), 1.1]),
        ("point", False, [pd.Timestamp("2024-01-11"), 1100]),
    ):
        first = load_table(path, "y", decimal=decimal, dayfirst=dayfirst).features.iloc[0]
        assert first.tolist() == expected


def test_markers_of_missing_values(saved):
    data = load_table(saved(with_cell("price", "n/a")), "price")
    assert (len(data.target), data.notes) == (39, ["Read 40 rows from table.csv; 1 had no target."])
    data = load_table(saved(with_cell("area", "unknown")), "price", missing=["unknown"])
    assert data.features["area"].isna().tolist() == [row == 4 for row in range(40)]
    assert load_table(saved(with_cell("town", "None")), "price").features["town"][4] == "None"


def test_a_table_past_a_limit_is_refused(saved, monkeypatch):
    wide = ",".join(f"c{n}" for n in range(5001)) + "\n" + "1," * 5000 + "1\n"
    with pytest.raises(CaNetError, match="5,001 columns and the limit is 5,000"):
        load_table(saved(wide), "c0")
    monkeypatch.setattr(limits, "MAX_ROWS", 39)
    with pytest.raises(CaNetError, match="40 rows and the limit is 39"):
        load_table(saved(CLEAN), "price")
