"""The calendar in plain numbers. Days are counted from the start of 1970."""

import numpy as np

DAYS_IN_YEAR = 365.2425
LIKELY_YEARS = (1800, 2200)  # A number outside these is not taken for a year.


def weekday(days: np.ndarray) -> np.ndarray:
    """Monday is 0."""
    return (days + 3) % 7
