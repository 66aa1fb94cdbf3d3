"""Outcomes so far from their series' others that they may be slips, as 11549 is for 115.49."""

import numpy as np

_RANGES = 4  # times the range of a series' other outcomes, by which a wild one lies outside it
_LEAST_RANGE = 0.2  # of a series' median size
_LEAST_KNOWN = 12  # outcomes other than zero, since fewer show no range
_MOST = 2  # on each side of a series. More are a change, and no slips.


def bounded(outcomes: np.ndarray, unchecked: np.ndarray) -> np.ndarray:
    """One series, with the wild ones of its ``unchecked`` outcomes at the edge of the others.

    Two in a row confirm each other, so a lasting jump is followed from its second period.
    """
    there = np.flatnonzero(~np.isnan(outcomes))
    values, unchecked = outcomes[there], unchecked[there]
    if np.count_nonzero(values) < _LEAST_KNOWN:
        return outcomes
    usual = np.append(np.sort(values)[_MOST:-_MOST], values[~unchecked])
    low, high = usual.min(), usual.max()
    reach = _RANGES * max(high - low, _LEAST_RANGE * np.median(np.abs(values)))
    far, beyond = (np.sign(values - values.clip(low - by, high + by)) for by in (reach, reach / 2))
    beyond = np.pad(beyond, 1)
    wild = (far != 0) & (far != beyond[:-2]) & (far != beyond[2:])
    found = outcomes.copy()
    found[there[wild]] = values[wild].clip(low, high)
    return found
