"""``data=suite``: a row of a list of tables, read as the keys of ``data=table``."""

import csv
import functools
from collections import Counter
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from canet.cli.arguments import as_text
from canet.cli.messages import CONFIGS
from canet.errors import CaNetError, suggestion

_REQUIRED = ("name", "path", "target")
_MOST_LISTED = 8


def table_settings(suite: dict[str, Any]) -> dict[str, Any]:
    """Nothing of the list but the named row is left in them, and so in the job's identity."""
    if not suite["path"]:
        raise CaNetError("data=suite needs data.path=LIST.csv and data.name=TABLE")
    path = Path(str(suite["path"])).expanduser()
    rows, name = _rows(path), str(suite["name"] or "")
    if name not in rows:
        listed = ", ".join(list(rows)[:_MOST_LISTED])
        if len(rows) > _MOST_LISTED:
            listed += ", ..."
        hint = suggestion(name, rows) or f"; set data.name to one of {listed}"
        raise CaNetError(
            f"{path.name} has no table {name!r}{hint}" if name else f"no table is chosen{hint}"
        )
    row, where = rows[name], f"the table {name!r} in {path.name}"
    if not row.get("path"):
        raise CaNetError(f"{where} has no path; give its file, relative to the list")
    own = {"name": name, "path": (path.parent / Path(row["path"]).expanduser()).as_posix()}
    cells = {k: _value(k, cell, where) for k, cell in row.items() if cell and k not in own}
    typed = {key: value for key, value in suite.items() if value is not None and key != "suite"}
    return _defaults() | cells | typed | own


@functools.cache
def _defaults() -> dict[str, Any]:
    defaults: Any = OmegaConf.to_container(OmegaConf.load(CONFIGS / "data/table.yaml"))
    return dict(defaults)


def _rows(path: Path) -> dict[str, dict[str, str]]:
    if not path.is_file():
        raise CaNetError(f"there is no file {path}")
    try:
        text = path.read_text(encoding="utf-8-sig").strip().splitlines() or [""]
        header, *lines = csv.reader(text, delimiter=max(",;\t", key=text[0].count))
    except (UnicodeDecodeError, csv.Error) as error:
        raise CaNetError(f"{path.name} is no list of tables; save it as CSV in UTF-8") from error
    columns = [name.strip().removeprefix("data.") for name in header]
    _check_columns(columns, path.name)
    rows = {}
    for number, line in enumerate(lines, 2):
        if not any(cells := _cells(line)):
            continue
        if any(cells[len(columns) :]):
            raise CaNetError(
                f"line {number} of {path.name} has more cells than there are columns; put a cell "
                "that holds the separator in double quotes"
            )
        row = dict(zip(columns, cells, strict=False))
        if not (name := row.get("name")) or name in rows:
            fault = f"repeats the name {name!r}" if name else "has no name"
            raise CaNetError(f"line {number} of {path.name} {fault}; give each table its own")
        rows[name] = row
    if not rows:
        raise CaNetError(f"{path.name} lists no tables; add a line for each")
    return rows


def _check_columns(columns: list[str], file: str) -> None:
    known = ["name", *(key for key in _defaults() if key != "_target_")]
    wanted = "; a list of tables has the columns name, path, target and any other data.* keys"
    for column, count in Counter(columns).items():
        if column not in known:
            hint = suggestion(column, known) or wanted
            raise CaNetError(f"the column {column!r} of {file} is no data.* key{hint}")
        if count > 1:
            raise CaNetError(f"{file} has the column {column!r} twice; keep one")
    if absent := [column for column in _REQUIRED if column not in columns]:
        raise CaNetError(f"{file} has no column {absent[0]!r}{wanted}")


def _cells(line: list[str]) -> list[str]:
    """A list such as ``[a,b]`` is one cell, even where it was written without quotes."""
    cells: list[str] = []
    for cell in map(str.strip, line):
        if cells and cells[-1].startswith("[") and "]" not in cells[-1]:
            cells[-1] += f",{cell}"
        else:
            cells.append(cell)
    return cells


def _value(key: str, cell: str, where: str) -> Any:
    """As the command line reads it."""
    refusal = CaNetError(f"{where} has the {key} {cell!r}; give one value, as for data.{key}")
    try:
        override = OverridesParser.create().parse_override(as_text(f"data.{key}={cell}", False))
        if override.is_sweep_override():
            raise refusal
        values: Any = OmegaConf.to_container(OmegaConf.create([override.value()]), resolve=True)
    except (HydraException, OmegaConfBaseException) as error:
        raise refusal from error
    # pandas writes 8 as 8.0 in a column that has blanks.
    return int(values[0]) if isinstance(values[0], float) and values[0].is_integer() else values[0]
