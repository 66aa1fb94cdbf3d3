"""A run's page on single rows: the table to browse, and the columns' shares of the width."""

import math

import pandas as pd
from jinja2.utils import htmlsafe_json_dumps

from canet.report.names import format_cell
from canet.report.page import Bar, Section
from canet.report.saved import SavedRun, read_table

_OURS = 8  # The columns of row_details.csv before the user's; the last is the reasons.
_MOST_BYTES = 350_000  # The figures need the rest of a page's megabyte.
_MOST_BARS = 10
_NO_CAUSES = "Shares describe the model, not causes: changing a column need not change an outcome."
_ASK = "task=predict with explain=width gives the reasons for any row."


def share_sections(saved: SavedRun) -> list[Section]:
    path, run = saved.folder / "shares.csv", saved.facts
    shares, title = read_table(path, ["column"]), "What drives the width"
    if not (total := shares["mean_absolute"].sum()):
        return [Section(title, "No column changes it: the explained rows all have one width.")]
    bars = []
    for c in shares[shares["mean_absolute"] >= 0.01 * total][:_MOST_BARS].itertuples():
        note = f"moves the width by {format_cell(float(f'{c.mean_absolute:.3g}'))} on average"
        size = c.mean_absolute / shares["mean_absolute"].max()
        bars.append(Bar(c.column, note, 0, size, size))
    text = (
        "A column's share is how much its value adds to a row's width, or takes from it, against a "
        f"typical row. These are the shares' mean sizes, in the units of {run['target']}, over "
        f"{run['row_details']['averaged_rows']:,} test rows. {_NO_CAUSES}"
    )
    return [Section(title, text, bars=bars)]


def row_sections(saved: SavedRun) -> list[Section]:
    path, run, scored = saved.folder / "row_details.csv", saved.facts, len(saved.evaluation.rows)
    # Codes such as 007 must not be read as numbers.
    table = read_table(path, list(pd.read_csv(path, nrows=0).columns))
    numbers = [at < _OURS - 1 for at in range(_OURS)] + run["row_details"]["numbers"]
    rows: list[list[str | float | None]] = []
    size = 0
    for cells in table.itertuples(index=False):
        row = [_cell(text, number) for text, number in zip(cells, numbers, strict=True)]
        size += len(htmlsafe_json_dumps(row, ensure_ascii=False, separators=(",", ":")).encode())
        if size > _MOST_BYTES and rows:
            break
        rows.append(row)
    explained = sum(row[_OURS - 2] is not None for row in rows)
    text = "Choose a row to see its interval, its outcome and why it is as wide as it is. "
    if len(rows) < scored:
        text += (
            f"The table has {len(rows):,} of the {scored:,} test rows: the widest intervals, the "
            "furthest misses, and others at random. "
        )
    unexplained = f"This row was not explained; {_ASK}"
    if not run["row_details"]["has_background"]:
        text += "There are no reasons, as the model has no typical rows to compare with. "
        unexplained = ""
    elif cause := run["row_details"].get("deferred"):
        text += f"There are no reasons, as the job had report=false and {cause}. "
    elif explained < len(rows):
        which = f"only the first {explained:,}" if explained else "none of them"
        text += f"To keep the run quick, reasons were worked out for {which}. "
    text += f"Rows are counted from 0, and misses are highlighted. {_NO_CAUSES}"
    browsed = {
        "target": run["target"],
        "columns": list(table.columns[_OURS:]),
        "rows": sorted(rows, key=lambda row: (row[_OURS - 2] is None, row[0])),
        "unexplained": unexplained,
    }
    return [Section("Test rows", text, browsed=browsed)]


def _cell(text: str, is_number: bool) -> str | float | None:
    if not text or not is_number:
        return text or None
    number = float(text)
    # JSON has no infinity, and a browser would round a long id.
    if not math.isfinite(number) or (text.isdigit() and number > 2**53):
        return text
    return int(number) if number.is_integer() else float(f"{number:.10g}")
