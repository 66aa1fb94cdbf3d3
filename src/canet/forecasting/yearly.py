"""The time of year in a daily series, whose season is the week."""

import numpy as np

from canet.forecasting.lags import Cycles
from canet.forecasting.means import changes_over, fading_mean, moving_mean

_SLOW_WEEKS = 3
# The share of the earlier years' course that counts beforehand, and the months that this is worth.
_PRIOR, _PRIOR_MONTHS = 0.45, 3


def time_of_year(logs: np.ndarray, ahead: int, cycles: Cycles) -> np.ndarray:
    """``(paths, window + ahead)``: what the last two years add to each period's logarithm.

    Their course counts as far as the latest year has followed it, its slow part and its quick one
    each for itself.
    """
    horizon, season, year = cycles
    weekly = moving_mean(logs, season)
    slow = moving_mean(logs, _SLOW_WEEKS * season)
    periods = logs.shape[1] + np.arange(-year, ahead)
    found = np.zeros((len(logs), len(periods)))
    for part in (slow, weekly - slow):
        padded = np.pad(
            part - fading_mean(part)[:, None], ((0, 0), (year, 0)), constant_values=np.nan
        )
        last = (periods - logs.shape[1]) % year - year + logs.shape[1]
        last = np.where(periods < logs.shape[1], periods - year, last) + year
        one, two = padded[:, last.clip(0)], padded[:, (last - year).clip(0)]
        two = two + fading_mean(one - two)[:, None]
        earlier = np.where(np.isnan(two), one, (one + two) / 2)
        lag = max(horizon // 2 // season, 1) * season
        then, now = changes_over(earlier[:, :year], lag), changes_over(part[:, -year:], lag)
        both = ~np.isnan(then + now)
        trials = both.sum(1) / (4 * season)
        slope = fading_mean(then * now) / (fading_mean(np.where(both, then, np.nan) ** 2) + 1e-12)
        share = (trials * slope.clip(0, 1) + _PRIOR_MONTHS * _PRIOR) / (trials + _PRIOR_MONTHS)
        found += share[:, None] * np.nan_to_num(earlier)
    return np.pad(found, ((0, 0), (cycles.window, 0)))[:, -cycles.window - ahead :]
