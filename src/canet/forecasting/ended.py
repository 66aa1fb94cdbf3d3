"""Series that have stopped, such as a product that is no longer sold."""

import numpy as np

_LATE = 3  # periods, by which any series may be behind
_GAPS = 2  # times its longest gap, by which a series with gaps may be


def have_ended(outcomes: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A mask. ``outcomes`` is ``(series, periods)``, and ``ends`` are the last places' periods."""
    behind = ends.max() - ends
    if not (behind > _LATE).any():
        return behind > _LATE
    series, places = np.nonzero(~np.isnan(outcomes))
    longest, same = np.zeros(len(ends), int), np.diff(series) == 0
    np.maximum.at(longest, series[1:][same], np.diff(places)[same] - 1)
    # A short series has had no time to show the gaps that are usual in its table.
    ended: np.ndarray = behind > np.maximum(_GAPS * np.maximum(longest, np.median(longest)), _LATE)
    return ended
