"""A table file, read in chunks of cells as they were written."""

import codecs
import io
import itertools
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from canet import limits
from canet.data.tables import delimited, layout, parquet, workbook
from canet.data.tables.strings import TEXT
from canet.errors import CaNetError, require_number

_CHUNK_CELLS = 1_000_000
_SAMPLE_LINES = 200
_DAMAGE = (CalamineError, pa.ArrowException, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@dataclass
class TableFile:
    """Chunks are indexed by line, and ``progress`` is the share of the file read so far."""

    path: Path
    encoding: str = "utf-8"
    separator: str | None = None
    header: int | bool | list[int] | None = None
    sheet: str | None = None
    progress: float = 0.0
    known: tuple[str, ...] = ()  # names that the header has

    def __post_init__(self) -> None:
        self.path = Path(str(self.path)).expanduser()
        if not (self.path.is_file() or self.path.is_dir()):
            raise CaNetError(f"there is no file {self.path}")
        self._suffix = ".parquet" if self.path.is_dir() else self.path.suffix.lower()
        # The first of these lines has the names. The others, such as units, are skipped.
        given = self.header if isinstance(self.header, list) else [self.header]
        self._header_lines: list[Any] = [1 if line is True else line for line in given if line]
        for line in self._header_lines:
            require_number("data.header", line, 1, whole=True)
        if self.header == 0:
            self.header = False
        if self.separator is not None:
            self.separator = (layout.SEPARATORS | {"\\t": "\t"}).get(self.separator, self.separator)
            if len(self.separator) != 1 or self.separator in '"\r\n':
                raise CaNetError(
                    f"data.separator must be {', '.join(layout.SEPARATORS)} or one character"
                )
        try:
            utf8 = codecs.lookup(str(self.encoding)).name == "utf-8"
            "".encode(self.encoding)
        except (LookupError, TypeError):
            raise CaNetError(f"data.encoding {self.encoding!r} is unknown; try cp1252") from None
        self._codec = "utf-8-sig" if utf8 else self.encoding

    @property
    def is_text(self) -> bool:
        return self._suffix not in (*parquet.SUFFIXES, *workbook.SUFFIXES)

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except CaNetError as error:
            if self.path.name in str(error):
                raise
            raise CaNetError(f"{self.path.name}: {error}") from error

    def read(self) -> pd.DataFrame:
        """The whole table, if it is within the limits."""
        chunks: list[pd.DataFrame] = []
        for chunk in self.chunks():
            if not chunks and self.progress < 0.5:
                limits.require_table_size(self._count_rows(), chunk.shape[1])
            chunks.append(chunk)
            limits.require_table_size(sum(map(len, chunks)), chunk.shape[1])
        table = pd.concat(chunks)
        unnamed = [name for name in table if name.startswith("Unnamed: ")]
        return table.drop(columns=[name for name in unnamed if table[name].eq("").all()])

    def _count_rows(self) -> int:
        if self._suffix in workbook.SUFFIXES:
            return 0
        with self._explained():
            if self._suffix in parquet.SUFFIXES:
                return parquet.Parts(self.path).rows
            with self.path.open("rb") as raw, delimited.unpacked(raw, self._suffix) as file:
                blocks = iter(lambda: file.read(1 << 22), b"")
                return sum(block.count(b"\n") for block in blocks) - 1

    def chunks(self) -> Iterator[pd.DataFrame]:
        return (cells for cells, _ in self.chunks_and_originals())

    def chunks_and_originals(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame | pa.Table]]:
        """Each chunk, and its rows as the file holds them, for writing them out unchanged."""
        empty = True
        with self._explained():
            if self._suffix in parquet.SUFFIXES:
                pairs = self._parquet()
            else:
                read = self._workbook if self._suffix in workbook.SUFFIXES else self._text
                pairs = ((chunk, chunk) for chunk in read())
            for pair in pairs:
                empty = False
                yield pair
            if empty:
                raise CaNetError("there are no rows of data")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        with self.named_in_errors():
            try:
                yield
            except UnicodeError:
                packed = self._suffix in delimited.UNPACKERS
                raise CaNetError(
                    f"this is not {self.encoding} text; set data.encoding, such as cp1252 or utf-16"
                    + (", or unpack it if it holds another format" if packed else "")
                ) from None
            except (*_DAMAGE, EOFError, OSError) as error:
                cause = " ".join(str(error).split())
                raise CaNetError(f"this is not a readable {self._suffix} file ({cause})") from error

    def _parquet(self) -> Iterator[tuple[pd.DataFrame, pa.Table]]:
        parts, done = parquet.Parts(self.path), 0
        for table in parts.tables(max(_CHUNK_CELLS // max(len(parts.schema), 1), 1)):
            chunk = parquet.as_cells(table)
            rows = pd.RangeIndex(done + 1, done + 1 + len(chunk), name="row")
            done += len(chunk)
            self.progress = done / parts.rows
            yield chunk.set_axis(_column_names(list(chunk)), axis=1).set_axis(rows), table

    def _workbook(self) -> Iterator[pd.DataFrame]:
        self.progress = 1.0
        return self._framed(workbook.read_rows(self.path, self.sheet), object, "row")

    def _text(self) -> Iterator[pd.DataFrame]:
        with (
            self.path.open("rb") as raw,
            io.TextIOWrapper(
                delimited.unpacked(raw, self._suffix), self._codec, newline=""
            ) as file,
        ):
            lines, names_line = delimited.read_lines(file), min(self._header_lines, default=0)
            head = list(itertools.islice(lines, _SAMPLE_LINES + names_line))
            if any("\0" in line for line in head):
                raise UnicodeError
            if head and head[0].lower().startswith("sep=") and len(head[0].rstrip("\r\n")) == 5:
                self.separator, head[0] = self.separator or head[0][4], "\n"  # Excel's own hint
            named = self.header is not False
            above = names_line - 1 if names_line else layout.count_comments(head, named)
            head = ["\n" if place < above else line for place, line in enumerate(head)]
            self.separator = self.separator or layout.find_separator(head)
            rows = delimited.split_rows(itertools.chain(head, lines), self.separator)
            for chunk in self._framed(rows, TEXT, "line"):
                self.progress = raw.tell() / self.path.stat().st_size
                yield chunk

    def _framed(
        self, rows: Iterator[tuple[int, list[Any]]], dtype: Any, unit: str
    ) -> Iterator[pd.DataFrame]:
        first_line, *skipped = sorted(self._header_lines) or [1]
        rows = (
            (line, cells)
            for line, cells in rows
            if line >= first_line and line not in skipped and any(str(c).strip() for c in cells)
        )
        head = []
        for line, row in itertools.islice(rows, _SAMPLE_LINES):
            if len(row) > limits.MAX_COLUMNS:
                raise CaNetError(
                    f"{unit} {line} has {len(row):,} columns and the limit is "
                    f"{limits.MAX_COLUMNS:,}; use a part of the table"
                )
            head.append((line, row))
        if not head:
            return
        if self.header is False:
            names = [str(number + 1) for number in range(len(head[0][1]))]
        else:
            as_text = [(line, list(map(str, cells))) for line, cells in head]
            place = 0 if self._header_lines else layout.find_header(as_text, self.known)
            names, head = _column_names(as_text[place][1]), head[place + 1 :]
        rows = itertools.chain(head, rows)
        while block := list(itertools.islice(rows, max(_CHUNK_CELLS // len(names), 1))):
            cells = [c if len(c) == len(names) else _fitted(c, names, line) for line, c in block]
            lines = pd.Index([line for line, _ in block], name=unit)
            yield pd.DataFrame(cells, lines, names, dtype)


def _column_names(cells: list[str]) -> list[str]:
    names = [cell.strip() or f"Unnamed: {place}" for place, cell in enumerate(cells)]
    if (repeated := pd.Index(names).duplicated()).any():
        raise CaNetError(f"two columns are named {names[repeated.argmax()]!r}; rename one")
    return names


def _fitted(cells: list[str], names: list[str], line: int) -> list[str]:
    """A row whose length differs from the header's only by trailing separators."""
    spare = all(name.startswith("Unnamed: ") for name in names[len(cells) :])
    if not spare or layout.filled(cells[len(names) :]):
        raise CaNetError(
            f"line {line} has {len(cells)} cells but the header has {len(names)}; correct or "
            "remove the line, or set data.separator or data.header"
        )
    return cells[: len(names)] + [""] * (len(names) - len(cells))
