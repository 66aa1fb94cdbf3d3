"""A text file, compressed or not, as lines and then as rows of cells."""

import bz2
import csv
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from canet.errors import CaNetError

_LONGEST_LINE = 10_000_000
_ALIGNED_CELL = re.compile(r'"((?:[^"]|"")*)"|(\S+)')
_QUOTED_CELL = re.compile(r'^ *"((?:[^"]|"")*)" *$')

Row = tuple[int, list[str]]  # the number of its first line, and its cells


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    # macOS adds a hidden file for each real one.
    names = [n for n in archive.namelist() if not n.endswith("/") and Path(n).name[0] != "."]
    if len(names) != 1:
        raise CaNetError(f"this archive holds {len(names)} files; unpack it and name one")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise CaNetError(f"unpack this archive first ({error})") from None


UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def unpacked(file: IO[bytes], suffix: str) -> IO[bytes]:
    return UNPACKERS[suffix](file) if suffix in UNPACKERS else file


def read_lines(file: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE + 1), ""), 1):
        if len(line) > _LONGEST_LINE:
            raise CaNetError(
                f"line {number} has over {_LONGEST_LINE:,} characters; a table has one row a line"
            )
        yield line


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        for number, line in enumerate(lines, 1):
            cells = _ALIGNED_CELL.findall(line)
            yield number, [quoted.replace('""', '"') or bare for quoted, bare in cells]
        return
    taken: list[str] = []  # the lines of the row in hand

    def watched() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line
        taken.append("")  # A row reaches past the last line only from inside quotes.

    reader = csv.reader(watched(), delimiter=separator, skipinitialspace=True)
    start, width = 1, 0
    while True:
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:
            row = []
            taken.append("")
        suspect = len(taken) > 1 or (separator == "\t" and '"' in taken[0])
        if suspect and _has_stray_quote(taken, separator, width or len(row)):
            yield from _despite_stray_quote(taken, separator, start, width or len(row))
        else:
            yield start, row
            width = len(row) or width
        start = reader.line_num + 1
        taken.clear()


def _has_stray_quote(lines: list[str], separator: str, width: int) -> bool:
    """The quote never closes, closes inside a cell, or spans lines that are each a whole row."""
    if not lines[-1] or (len(lines) > 1 and _are_whole_rows(lines, separator, width)):
        return True
    padding = f'(?<=") +(?={re.escape(separator)}|\r?$)'
    tight = [re.sub(padding, "", line) for line in lines]
    try:
        list(csv.reader(tight, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return False


def _are_whole_rows(lines: list[str], separator: str, width: int) -> bool:
    # In the prose of a real cell, a space follows a comma.
    between = "\t" if separator == "\t" else f"{re.escape(separator)}(?! )"
    return width > 1 and all(len(re.split(between, x)) == width for x in lines if x.strip())


def _despite_stray_quote(lines: list[str], separator: str, start: int, width: int) -> Iterator[Row]:
    """Many tools write tabs with no quoting at all. Other separators leave the cells in doubt."""
    too_long = max(map(len, lines)) > csv.field_size_limit()
    if separator != "\t" or too_long or (lines[1:] and not _are_whole_rows(lines, "\t", width)):
        raise CaNetError(
            f"line {start} opens a quote that is not closed in its cell, or has a cell of over "
            f'{csv.field_size_limit():,} characters; remove the quote, or write "a as """a"'
        )
    for number, line in enumerate(lines, start):
        cells = line.rstrip("\r\n").split("\t")
        yield number, [_QUOTED_CELL.sub(lambda m: m[1].replace('""', '"'), c) for c in cells]
