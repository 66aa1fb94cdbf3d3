"""A table file, written in chunks. Its suffix chooses the format."""

import datetime
import io
import itertools
import json
import math
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from canet.data.tables.formulas import as_inert
from canet.data.tables.parquet import as_stored
from canet.errors import CaNetError
from canet.saving.files import replacing

Rows: TypeAlias = pd.DataFrame | pa.Table

_SHEET_ROWS, _CELL_LENGTH, _SHEET_DIGITS = 1_048_575, 32_767, 15
# Spreadsheets disagree about earlier days, since Excel counts a 29 February 1900.
_FIRST_SHEET_DAY = (1900, 3)
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def with_columns(rows: Rows, added: pd.DataFrame) -> Rows:
    if isinstance(rows, pd.DataFrame):
        return pd.concat([rows, added], axis=1)
    for name, values in added.items():
        kind = {"b": pa.bool_(), "O": pa.string()}.get(values.dtype.kind, pa.float64())
        rows = rows.append_column(name, pa.array(values, kind))
    return rows


def holds_plain_text(path: Path) -> bool:
    """A workbook and Parquet mark text as text themselves."""
    return path.suffix.lower() in (".csv", ".tsv")


def write_table(path: Path, chunks: Iterator[Rows], verbatim: bool = False) -> None:
    """``path`` appears only once it is whole. Unless ``verbatim``, no text becomes a formula."""
    writers = {".csv": _text, ".tsv": _text, ".parquet": _parquet, ".xlsx": _workbook}
    if path.suffix.lower() not in writers or path.is_dir():
        raise CaNetError(f"output must be a file that ends in {', '.join(writers)}, not {path}")
    if holds_plain_text(path) and not verbatim:
        chunks = (as_inert(_as_frame(chunk)) for chunk in chunks)
    try:
        with replacing(path.resolve()) as scratch:
            writers[path.suffix.lower()](scratch, chunks)
    except OSError as error:
        raise CaNetError(f"cannot write {path}: {error}") from error


def _text(path: Path, chunks: Iterator[Rows]) -> None:
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, chunk in enumerate(map(_as_frame, chunks)):
            chunk.to_csv(file, sep=separator, header=number == 0, index=False, lineterminator="\n")


def _as_frame(rows: Rows) -> pd.DataFrame:
    """Lists and records become JSON, and bytes hexadecimal."""
    if isinstance(rows, pd.DataFrame):
        return rows
    binary = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary)
    for place, field in enumerate(rows.schema):
        if pa.types.is_nested(field.type) or any(test(field.type) for test in binary):
            spell = _as_json if pa.types.is_nested(field.type) else bytes.hex
            text = [None if cell is None else spell(cell) for cell in rows[place].to_pylist()]
            rows = rows.set_column(place, field.name, pa.array(text, pa.string()))
    return rows.to_pandas(ignore_metadata=True, integer_object_nulls=True)


def _as_json(cell: Any) -> str:
    return json.dumps(cell, ensure_ascii=False, default=str)


def _parquet(path: Path, chunks: Iterator[Rows]) -> None:
    import pyarrow.parquet  # Here and below, so that other formats do not wait for it.

    first = next(chunks)
    if isinstance(first, pd.DataFrame) and any(first.dtypes == "object"):
        first = pd.concat([first, *chunks])  # Only all of a workbook's cells show a column's type.
    table = _as_arrow(first)
    with pyarrow.parquet.ParquetWriter(path, table.schema) as writer:
        for part in itertools.chain([table], map(_as_arrow, chunks)):
            writer.write_table(part)


def _as_arrow(rows: Rows) -> pa.Table:
    if isinstance(rows, pa.Table):
        return as_stored(rows)
    return pa.table({name: _arrow_column(cells) for name, cells in rows.items()})


def _arrow_column(cells: pd.Series) -> pa.Array:
    if cells.dtype != object:
        return pa.array(cells)
    values = [None if cell == "" else cell for cell in cells]
    types = {type(value) for value in values if value is not None}
    if types == {datetime.date, datetime.datetime}:  # A stamp at midnight is read as a date.
        return pa.array(pd.to_datetime(values).as_unit("us"))
    if len(types) == 1 or types == {int, float}:
        return pa.array(values)
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _workbook(path: Path, chunks: Iterator[Rows]) -> None:
    from xlsxwriter.exceptions import FileCreateError

    try:
        path.write_bytes(_packed_workbook(chunks, path.parent).getbuffer())
    except FileCreateError as error:
        raise OSError(str(error)) from error


def _packed_workbook(chunks: Iterator[Rows], scratch: Path) -> io.BytesIO:
    import xlsxwriter

    # Zipped in memory: on a full disk, xlsxwriter leaves its archive open to fail again at exit.
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch}) as book:
        sheet, written = book.add_worksheet(), 0
        formats = {kind: book.add_format({"num_format": f}) for kind, f in _TIME_FORMATS.items()}

        def write_row(row: int, cells: list[Any]) -> None:
            for place, cell in enumerate(cells):
                if _fits_a_sheet(cell):
                    style = next((f for kind, f in formats.items() if isinstance(cell, kind)), None)
                    sheet.write(row, place, cell, style)
                # Everything else is a string, never a formula or a link.
                elif cell not in (None, "") and sheet.write_string(row, place, str(cell)):
                    raise CaNetError(
                        f"a workbook's cell holds {_CELL_LENGTH:,} characters; write .csv"
                    )

        for chunk in map(_as_frame, chunks):
            if written + len(chunk) > _SHEET_ROWS:
                raise CaNetError(f"a workbook holds {_SHEET_ROWS:,} rows; write .csv or .parquet")
            if not written:
                write_row(0, list(chunk))
            for cells in chunk.astype(object).where(chunk.notna(), None).to_numpy().tolist():
                written += 1
                write_row(written, cells)
    return packed


def _fits_a_sheet(cell: Any) -> bool:
    """Whether a spreadsheet's own numbers and dates can hold the value."""
    if isinstance(cell, float):
        return math.isfinite(cell)
    if isinstance(cell, int | Decimal):
        return abs(cell) < 10**_SHEET_DIGITS and Decimal(f"{cell:.{_SHEET_DIGITS}g}") == cell
    if isinstance(cell, datetime.timedelta):
        return cell.days >= 0 and not cell % datetime.timedelta(milliseconds=1)
    if isinstance(cell, datetime.date) and (cell.year, cell.month) < _FIRST_SHEET_DAY:
        return False
    if isinstance(cell, datetime.datetime | datetime.time):
        return not (cell.tzinfo or cell.microsecond % 1000 or getattr(cell, "nanosecond", 0))
    return isinstance(cell, datetime.date)
