"""Every row of a file is read as it was meant, or a message names the place and the way out."""

import datetime
import gzip
import tracemalloc
import zipfile
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from canet import CaNetError
from canet.data.tables import reading
from canet.data.tables.reading import TableFile

BODY = "oak,12.5,300\nelm,8,120\nash,9.25,180\nfir,20,410\n"
CLEAN = "tree,height,mass\n" + BODY
CELLS = [line.split(",") for line in CLEAN.splitlines()]


def cells(path, **settings):
    table = TableFile(path, **settings).read()
    return [list(table), *table.to_numpy().tolist()]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="trees.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "notes",
    [
        ['"tall', "bent", '6" gash', "sound"],
        ['"tall', "bent", 'gash of 6"', "sound"],
        ["sound", '"tall', "bent", "split"],
        ['"Old" one', "bent", "split", '"'],
    ],
)
def test_stray_quotes_between_tabs_are_text(saved, notes):
    rows = [["tree", "note", "mass"], *(["oak", note, "7"] for note in notes)]
    assert cells(saved("".join("\t".join(row) + "\n" for row in rows))) == rows


def test_a_stray_quote_far_from_the_end_loses_no_row(saved):
    table = TableFile(saved('note\tmass\n"tall\t1\n' + "sound and straight\t2\n" * 9000)).read()
    assert table.index.tolist() == list(range(2, 9003))


@pytest.mark.parametrize("closing", ['6" gash', 'gash of 6"'])
def test_a_stray_quote_between_commas_is_refused(saved, closing):
    with pytest.raises(CaNetError, match="line 3 opens a quote"):
        cells(saved(f'tree,note,mass\nfir,ok,1\noak,"tall,2\nelm,bent,3\nash,{closing},4\n'))


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("order", [["mass", "note"], ["note", "mass"]])
def test_quoted_cells_may_span_lines(saved, separator, order):
    notes = ["Mill Lane\nYork, England", 'a "b"\n\nc', "Mill Lane, 4\nYork", "x\ty"]
    table = pd.DataFrame({"mass": list("1234"), "note": notes})[order]
    assert cells(saved(table.to_csv(sep=separator, index=False)))[1:] == table.to_numpy().tolist()


@pytest.mark.parametrize(
    "comment",
    [
        "# Survey: north, east, west\n",
        "#plots 1, 2, 3, 4\n\n",
        '# see,"notes\n#\n',
        "# a; b\n" * 30,
    ],
)
def test_comments_above_the_names_are_skipped(saved, comment):
    assert cells(saved(comment + CLEAN)) == CELLS


def test_a_name_may_start_like_a_comment(saved):
    assert cells(saved("# survey\n# tree,height,mass\n" + BODY))[0] == ["# tree", "height", "mass"]


@pytest.mark.parametrize("units", [",ft,lb", "name,(ft),%"])
def test_a_row_of_units_is_named_with_the_way_out(saved, units):
    path = saved(f"tree,height,mass\n{units}\n{BODY}")
    with pytest.raises(CaNetError, match=r"line 2 .*data.header=\[1,2\] if they are units"):
        cells(path)
    assert cells(path, header=[1, 2]) == CELLS


def test_a_title_as_wide_as_the_table_is_not_taken_for_the_names(saved):
    path = saved("Survey: north, east, west\n" + CLEAN)
    with pytest.raises(CaNetError, match="data.header=2 if they are the names"):
        cells(path)
    assert cells(path, header=2) == CELLS


def test_a_first_row_of_missing_values_is_data(saved):
    assert cells(saved("tree,height,mass\nyew,n/a,?\n" + BODY))[1] == ["yew", "n/a", "?"]


@pytest.mark.parametrize("name", ["t.csv.gz", "t.tsv.gz", "t.csv.bz2", "t.csv.xz", "t.zip"])
def test_compressed_text(tmp_path, monkeypatch, name):
    monkeypatch.setattr(reading, "_CHUNK_CELLS", 6)
    table = pd.DataFrame(CELLS[1:], columns=CELLS[0])
    table.to_csv(tmp_path / name, index=False, sep="\t" if "tsv" in name else ",")
    assert cells(tmp_path / name) == CELLS


def test_an_archive_holds_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("__MACOSX/._t.csv", b"\0")
        archive.writestr("t.csv", CLEAN)
    assert cells(tmp_path / "t.zip") == CELLS
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("more.csv", CLEAN)
    with pytest.raises(CaNetError, match="holds 2 files"):
        cells(tmp_path / "t.zip")


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zip", ".parquet", ".xlsx"])
def test_a_damaged_file_is_named(saved, suffix):
    with pytest.raises(CaNetError, match=f"t{suffix}.*"):
        cells(saved(gzip.compress(CLEAN.encode())[:-12], f"t{suffix}"))


def test_an_endless_line_is_refused_before_it_is_read(saved):
    path = saved(gzip.compress(CLEAN.encode()) + gzip.compress(b"1," * 500_000) * 200, "t.gz")
    tracemalloc.start()
    try:
        with pytest.raises(CaNetError, match="line 6 has over 10,000,000 characters"):
            cells(path)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def add_trees(book, name=None, top=0, left=0):
    sheet = book.add_worksheet(name)
    for row, values in enumerate(CELLS):
        sheet.write_row(top + row, left, values)
    return sheet


def test_merged_cells_count_in_each_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = add_trees(book, top=2, left=1)
        sheet.merge_range("B1:D2", "Survey")
        sheet.merge_range("B4:B6", "oak")
    table = TableFile(tmp_path / "t.xlsx").read()
    assert table["tree"].to_dict() == {4: "oak", 5: "oak", 6: "oak", 7: "fir"}


def test_a_hidden_sheet_is_read_only_when_named(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        lookup = book.add_worksheet("Lookup")
        lookup.write_column("A1", ["code", 4, 5])
        add_trees(book).activate()
        lookup.hide()
    assert cells(tmp_path / "t.xlsx") == CELLS
    assert cells(tmp_path / "t.xlsx", sheet="lookup") == [["code"], [4], [5]]


@pytest.mark.parametrize("cell", ["XFD3", "ZZ20000", "K1048576"])
def test_a_stray_cell_is_named(tmp_path, cell):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        add_trees(book, "Marked").write(cell, "x")
        add_trees(book, "Painted").write_blank(cell, None, book.add_format({"bold": True}))
    with pytest.raises(CaNetError, match=f"'Marked' stretches to cell {cell}"):
        cells(tmp_path / "t.xlsx", sheet="Marked")
    assert cells(tmp_path / "t.xlsx", sheet="Painted") == CELLS


def test_parts_are_read_in_order_with_every_column(tmp_path):
    for part in range(12):
        columns = {"mass": [part + 0.5 if part else 0]} | ({"age": [70]} if part == 11 else {})
        pq.write_table(pa.table(columns), tmp_path / f"part.{part}.parquet")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part.0.parquet.crc").write_text("x")
    table = TableFile(tmp_path).read()
    assert table["mass"].tolist() == [0, *(part + 0.5 for part in range(1, 12))]
    assert table["age"].dropna().to_dict() == {12: 70}


def test_folder_names_of_partitions_are_columns(tmp_path):
    table = pd.DataFrame({"mass": [1.0, 2.0, 3.0], "tree": ["elm", "red oak", None]})
    table.to_parquet(tmp_path / "t", partition_cols=["tree"])
    read = TableFile(tmp_path / "t").read().sort_values("mass")
    assert read.fillna("none").to_numpy().tolist() == [[1, "elm"], [2, "red oak"], [3, "none"]]


def test_each_parts_named_range_index_is_a_column(tmp_path):
    for start in (0, 2):
        index = pd.RangeIndex(start, start + 2, name="plot")
        pd.DataFrame({"mass": [1, 2]}, index).to_parquet(tmp_path / f"{start}.parquet")
    assert TableFile(tmp_path).read()["plot"].tolist() == [0, 1, 2, 3]


def test_a_folder_without_parts_is_refused(saved):
    with pytest.raises(CaNetError, match="no Parquet files"):
        cells(saved(CLEAN).parent)


def test_an_unnamed_index_is_no_feature(tmp_path):
    index = pd.MultiIndex.from_arrays([[5, 3], ["a", "b"], [1, 9]], names=[None, "plot", None])
    pd.DataFrame({"mass": [1, 2]}, index).to_parquet(tmp_path / "t.parquet")
    assert cells(tmp_path / "t.parquet")[0] == ["mass", "plot"]


def test_arrow_types_arrive_as_quantities(tmp_path):
    values = [datetime.timedelta(minutes=95), Decimal("19.99"), datetime.date(1850, 3, 4)]
    table = pa.table([[value, None] for value in values], names=["took", "cost", "day"])
    pq.write_table(table, tmp_path / "t.parquet")
    read = TableFile(tmp_path / "t.parquet").read()
    assert [dtype.kind for dtype in read.dtypes] == ["m", "f", "M"]
    assert read.iloc[0].tolist() == [values[0], 19.99, pd.Timestamp("1850-03-04")]
