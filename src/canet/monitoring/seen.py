"""Which rows have been given before, judged by their digests."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

REMEMBERED_ROWS = 100_000
# Where rows are equal by chance, only this many in the same order show that they are the same rows.
_RUN = 32
_CHANCE_SHARE = 0.02


def row_digests(features: np.ndarray, others: pd.DataFrame) -> np.ndarray:
    table = pd.concat([pd.DataFrame(features), others.reset_index(drop=True)], axis=1)
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def given_before(digests: np.ndarray, seen: np.ndarray, few_values: bool) -> np.ndarray:
    """A mask. ``few_values`` says that new rows may well equal earlier ones."""
    if not few_values:
        return np.isin(digests, seen)
    if len(digests) < _RUN or len(seen) < _RUN:
        return np.zeros(len(digests), dtype=bool)
    starts = np.isin(_run_digests(digests), _run_digests(seen))
    return np.convolve(starts, np.ones(_RUN)) > 0


def often_equal(digests: np.ndarray) -> bool:
    copies = len(digests) - len(pd.unique(digests))
    return copies > _CHANCE_SHARE * len(digests)


def _run_digests(digests: np.ndarray) -> np.ndarray:
    by_position = pd.util.hash_array(np.arange(_RUN)) | np.uint64(1)
    runs: np.ndarray = sliding_window_view(digests, _RUN) @ by_position
    return runs


def chance_equal(values: np.ndarray, sd: float) -> float:
    """Roughly, the chance that two rows share a number that is rounded as these are."""
    steps = 10.0 ** -np.arange(5)
    rounded = [np.allclose(values / step, np.round(values / step), 0, 1e-6, True) for step in steps]
    return min(steps[rounded].max(initial=0) / (3.5 * sd), 1)
