"""A spreadsheet's row of sums, which would pass for one huge observation."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd

from canet.data.tables.strings import TEXT
from canet.errors import CaNetError

_LABEL = r"(?i)\s*(grand )?(totals?|sum|summe|gesamt|average|mean)\s*:?\s*"
_MOST_FOOTNOTES = 50


def refuse_labelled(table: pd.DataFrame) -> None:
    """Looks at the last rows, up to the first that is more than a footnote."""
    for line, row in table[::-1][:_MOST_FOOTNOTES].astype(TEXT).iterrows():
        for column in table.columns[row.str.fullmatch(_LABEL, na=False)]:
            if (table[column].astype(TEXT) == row[column]).sum() == 1:
                _refuse(table.index, line)
        if (row.fillna("").str.strip() != "").sum() > max(table.shape[1] // 3, 1):
            return


def refuse_sum(target: pd.Series) -> None:
    """Looks for a first or last outcome that is the sum of all the others."""
    present = target.dropna()
    for end in (0, -1) if len(present) > 10 else ():
        value, others = present.iloc[end], present.drop(present.index[end])
        if value > others.max() and np.isclose(value, others.sum()):
            _refuse(target.index, present.index[end])


def _refuse(lines: pd.Index, line: Any) -> NoReturn:
    raise CaNetError(f"{lines.name} {line} looks like a row of totals; remove it")
