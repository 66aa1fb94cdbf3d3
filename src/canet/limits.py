"""Sizes past which input is refused at once, before memory runs out."""

from canet.errors import CaNetError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
# Training rows times columns, also after categories have become indicator columns.
MAX_CELLS = 200_000_000
MAX_PERIODS = 2_000  # in a forecast's horizon, and in a season
MAX_MEMBERS = 1_000
MAX_WIDTH = 4_096
MAX_DEPTH = 32
# Of a whole stack. Training keeps four numbers per weight.
MAX_WEIGHTS = 200_000_000
# Rows that a stack sees in one step and in one epoch, summed over its members.
MAX_BATCH = 1_000_000
MAX_EPOCH = 200_000_000
# Indicators per column. Rarer categories are pooled, not refused.
MAX_CATEGORIES = 100


def require_table_size(rows: int, columns: int) -> None:
    for count, limit, what in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise CaNetError(
                f"the table has {count:,} {what} and the limit is {limit:,}; use a part of it"
            )
