"""Reading a run's files back, as any release wrote them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from canet.data.tables.strings import read_csv
from canet.saving.files import read_json

_GUARD = r"^'(?=\s*[=+\-@])"  # put before text that a spreadsheet would run


def read_table(path: Path, text_columns: Sequence[str] = ()) -> pd.DataFrame:
    text = dict.fromkeys(text_columns, "str")
    table = read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
    table = table.fillna(dict.fromkeys(text_columns, ""))
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].replace(_GUARD, "", regex=True)
    return table.set_axis(table.columns.str.replace(_GUARD, "", regex=True), axis=1)


def read_examples(path: Path) -> pd.DataFrame:
    """Four figures of ours, and then the user's columns, whose numbers a page must not round."""
    table = read_table(path)
    cells = table.iloc[:, 4:].map(
        lambda cell: f"{cell:.10g}" if isinstance(cell, float) else cell, "ignore"
    )
    table = pd.concat([table.iloc[:, :4], cells], axis=1)
    return table.rename(columns={"marked": "marked "})  # That name would highlight rows.


def origin_of(folder: Path, run: dict[str, Any]) -> dict[str, Any]:
    """A folder of the first release holds no more than the overrides."""
    if "origin" in run:
        origin: dict[str, Any] = run["origin"]
        return origin
    typed = read_json(folder / "job.json")["overrides"]
    return {
        "overrides": [f"{key}={value}" for key, value in typed.items()],
        "versions": {"canet": "0.1.0"},
        "in_sweep": (folder.resolve().parent / "multirun.yaml").exists(),
        "folder": folder.as_posix(),
    }
