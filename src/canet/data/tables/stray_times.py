"""A mistyped year, or the 1970 of an empty timestamp, among the times of a table of series."""

import numpy as np
import pandas as pd

from canet.data.tables.conventions import refuse

_MOST = 3  # such times at each end
_LEAST_GAP = 50  # usual steps


def refuse_stray_times(cells: pd.Series, times: np.ndarray) -> None:
    """Such a time is further from all the others than they are from first to last."""
    distinct = np.unique(times[np.isfinite(times)])
    if not (few := min(_MOST, len(distinct) // 8)):
        return
    gaps, middle = np.diff(distinct), distinct[len(distinct) // 2]
    wide = gaps > max(np.ptp(distinct[few:-few]), _LEAST_GAP * np.median(gaps))
    first = distinct[1:][wide & (distinct[1:] < middle)].max(initial=-np.inf)
    last = distinct[:-1][wide & (distinct[:-1] > middle)].min(initial=np.inf)
    if (stray := (times < first) | (times > last)).any():
        side = "before" if times[stray][0] < first else "after"
        why = f"which is long {side} the table's other times; correct it, or remove the row"
        refuse(cells, stray, why)
