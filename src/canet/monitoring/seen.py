"""Which rows have been given before, judged by their digests."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import bdtrc

from canet.data.tables.scaling import Scale
from canet.errors import CaNetError
from canet.saving.format import record

REMEMBERED_ROWS = 100_000
# Where rows are equal by chance, only this many in the same order show that they are the same rows.
_RUN = 32
_CHANCE_SHARE = 0.02
_TRAINING_ROWS = 50_000
_BEYOND_CHANCE = 1e-5
_EDGES = -1.37, -0.37, 0.63, 1.63  # off centre, so that no round outcome lies on one
SAME_BAND = 0.3  # the chance that two outcomes share one


@record("training digests")
@dataclass(frozen=True)
class TrainingDigests:
    """They are sorted, and so tell nothing of the rows' order. A large table keeps the lowest.

    Outcomes are given as their ``coarse`` bands.
    """

    singles: np.ndarray  # of the rows that have no copy
    copied: np.ndarray
    runs: np.ndarray  # of varied stretches of rows
    chance: float  # that a new row equals one of the singles, after Good and Turing
    whole: bool

    @classmethod
    def of(cls, features: np.ndarray, y: np.ndarray) -> Self:
        digests = _with_outcomes(features, y)
        distinct, counts = np.unique(digests, return_counts=True)
        chance = float(2 * (counts == 2).sum() + 1) / len(y)
        stretches = digests[: len(y) // _RUN * _RUN].reshape(-1, _RUN)[: _TRAINING_ROWS // _RUN]
        runs = [_run_digests(each)[0] for each in stretches if len(set(each)) > 3]
        kept, once = distinct[:_TRAINING_ROWS], counts[:_TRAINING_ROWS] == 1
        whole = len(kept) == len(distinct)
        return cls(kept[once], kept[~once], np.unique(np.array(runs, np.uint64)), chance, whole)

    def among(self, features: np.ndarray, y: np.ndarray, few_values: bool) -> np.ndarray:
        """A mask of the training rows. It refuses those that cannot be told from new rows."""
        digests = _with_outcomes(features, y)
        single, copy = np.isin(digests, self.singles), np.isin(digests, self.copied)
        if self.whole and not few_values and not len(self.copied):
            return single
        asked = len(y) if self.whole else int((digests <= self.singles.max(initial=0)).sum())
        # New rows may come more often than the training rows did from where copies are common.
        too_many = bdtrc(single.sum() - 1, asked, min(3 * self.chance, 1)) < _BEYOND_CHANCE
        runs = np.isin(_run_digests(digests), self.runs).sum() if len(y) >= _RUN else 0
        if not (too_many or runs * _RUN >= max(len(y) / 4, 2 * _RUN)):
            return np.zeros(len(y), dtype=bool)
        if not self.whole or len(self.copied) > _CHANCE_SHARE * len(self.singles):
            raise CaNetError(
                "these rows include training rows, which would make the intervals too narrow; "
                "give only rows that the model was not fitted on"
            )
        found: np.ndarray = single | copy
        return found


def coarse(y: np.ndarray, scale: Scale) -> np.ndarray:
    """Bands of one standard deviation. An exact outcome could be found by trying every value."""
    return np.digitize((y - scale.mean) / scale.sd, _EDGES)


def _with_outcomes(features: np.ndarray, y: np.ndarray) -> np.ndarray:
    # In single precision, as a trip through a text file can change the last digit.
    return row_digests(np.asarray(features, np.float32), pd.DataFrame({"y": y.astype(np.float32)}))


def row_digests(features: np.ndarray, others: pd.DataFrame) -> np.ndarray:
    table = pd.concat([pd.DataFrame(features, copy=False), others.reset_index(drop=True)], axis=1)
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
