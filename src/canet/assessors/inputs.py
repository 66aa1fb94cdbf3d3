"""What an estimator may know of a row: its features, and its interval's place and width."""

import numpy as np

from canet.data.tables.scaling import Scale
from canet.model.errors.density import Context

LEAST_WIDTH = 3e-3  # in standard deviations of the target
_OPEN_WIDTH = 20  # likewise; it stands for the width of a one-sided interval


def midpoints(lower: np.ndarray, upper: np.ndarray, scale: Scale) -> np.ndarray:
    """For a one-sided interval, its finite bound."""
    low = np.where(np.isfinite(lower), lower, np.where(np.isfinite(upper), upper, scale.mean))
    middle: np.ndarray = (low + np.where(np.isfinite(upper), upper, low)) / 2
    return middle


def interval_context(
    features: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    scale: Scale,
    least_width: float = LEAST_WIDTH,
) -> Context:
    centre = scale.standardize(midpoints(lower, upper, scale))
    width = np.nan_to_num(np.abs(upper - lower) / scale.sd, nan=_OPEN_WIDTH, posinf=_OPEN_WIDTH)
    # Single precision, so that rounding in upper - lower does not make one width look like many.
    log_width = np.log(width + least_width).astype(np.float32).round(4)
    signals = np.column_stack([centre, log_width])
    return Context(features, signals, scale.restore(centre), np.ones(len(centre)))
