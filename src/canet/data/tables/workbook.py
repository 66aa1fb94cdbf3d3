"""The rows of one sheet of a workbook."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from canet import limits
from canet.data.tables.names import match_column
from canet.errors import CaNetError

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')
_MOST_EMPTY_CELLS = 5_000_000


def read_rows(path: Path, wanted: str | None) -> Iterator[tuple[int, list[Any]]]:
    """Each filled row with its number. A cell merged down a column counts in each of its rows."""
    sheet = _choose_sheet(path, wanted)
    if sheet is None or sheet.start is None:
        return iter(())
    margin = [""] * sheet.start[1]
    rows = {
        number: margin + list(map(_plain, cells))
        for number, cells in enumerate(sheet.iter_rows(), 1)
        if cells.count("") < len(cells)
    }
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        if left < len(first := rows.get(top + 1, [])):
            for number in filter(rows.__contains__, range(top + 2, bottom + 2)):
                rows[number][left] = first[left]
    return iter(rows.items())


def _choose_sheet(path: Path, wanted: str | None) -> CalamineSheet | None:
    book = CalamineWorkbook.from_path(path)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is None:
        candidates = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        candidates = list(filter(None, [match_column(str(wanted), names)]))
    used = {}
    for name in candidates:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            _refuse_stray_cell(path, name)
        if (sheet := book.get_sheet_by_name(name)).height:
            used[name] = sheet
    if len(used) == 1 or (not used and candidates == names):
        return next(iter(used.values()), None)
    raise CaNetError(f"set data.sheet to one of its sheets: {', '.join(map(repr, used or names))}")


def _refuse_stray_cell(path: Path, sheet: str) -> None:
    """Calamine sets memory aside for the whole rectangle around a sheet's cells."""
    filled, lowest, rightmost = 0, (b"A", b"1"), (b"A", b"1")
    with zipfile.ZipFile(path) as archive, archive.open(_sheet_file(archive, sheet)) as file:
        rest = b""
        while block := file.read(1 << 20):
            cells = _FILLED_CELL.findall(text := rest + block)
            rest = text[text.rfind(b"<") :][:1000]
            filled += len(cells)
            lowest = max([lowest, *cells[-1:]], key=lambda cell: int(cell[1]))
            rightmost = max([rightmost, *dict(cells).items()], key=lambda c: (len(c[0]), c[0]))
    width = sum((letter - 64) * 26**place for place, letter in enumerate(rightmost[0][::-1]))
    height = int(lowest[1])
    if height * width > 50 * filled + _MOST_EMPTY_CELLS or width > limits.MAX_COLUMNS:
        corners = dict.fromkeys(b"".join(cell).decode() for cell in (rightmost, lowest))
        raise CaNetError(
            f"sheet {sheet!r} stretches to cell {' and '.join(corners)}, over {width:,} columns "
            f"and {height:,} rows; delete what lies outside the table"
        )
    limits.require_table_size(height, width)


def _sheet_file(archive: zipfile.ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = next(e for e in book.iterfind(".//{*}sheet") if e.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(e.attrib["Target"] for e in links if e.get("Id") == link)
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def _plain(cell: Any) -> Any:
    """A workbook keeps whole numbers as floats."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
