"""Nearest-neighbour kernel conditional density estimation (Dalmasso et al., 2020)."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from canet.data.schemes import Rows
from canet.errors import CaNetWarning, require_number
from canet.estimators.base import TrainingRows
from canet.estimators.interface import IntervalMethod
from canet.observer import Training
from canet.predictions.intervals import Intervals
from canet.saving.format import record

_BANDWIDTHS = np.geomspace(0.01, 1, 17)  # in standard deviations of the target


@record("neighbourhood")
@dataclass(frozen=True)
class Neighbourhood:
    features: np.ndarray
    z: np.ndarray
    k: int
    bandwidth: float


@dataclass(kw_only=True, eq=False, repr=False)
class NNKCDE(IntervalMethod[Neighbourhood]):
    """Central quantiles of Gaussian kernels around the outcomes of the k nearest rows."""

    max_neighbours: int

    kind = "nnkcde"
    state_type = Neighbourhood

    def check_settings(self) -> None:
        super().check_settings()
        require_number("max_neighbours", self.max_neighbours, 1, 500, whole=True)

    def _held_out(self, rows: Rows) -> np.ndarray:
        return rows.scheme.validation(max(min(0.2, 1000 / len(rows)), 2 / rows.scheme.n_units))

    def _fit(self, rows: TrainingRows, training: Training) -> Neighbourhood:
        if rows.weight is not None:
            warnings.warn("nnkcde is fitted without the weights", CaNetWarning, stacklevel=3)
        features, z = rows.features[~rows.held_out], rows.z[~rows.held_out]
        most = min(self.max_neighbours, len(z))
        near = z[_neighbours(features, rows.features[rows.held_out], most)]
        held = rows.z[rows.held_out]
        losses = np.stack([cde_losses(near, held, h) for h in _BANDWIDTHS])
        # The CDE loss hardly sees the tails, and alone it picks settings that cover too little.
        covered = np.stack([_coverages(near, held, h, self.level) for h in _BANDWIDTHS])
        losses[covered < min(self.level, covered.max())] = np.inf
        width, count = np.unravel_index(losses.argmin(), losses.shape)
        return Neighbourhood(features, z, int(count) + 1, float(_BANDWIDTHS[width]))

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        state = self.state_
        near = state.z[_neighbours(state.features, features, state.k)]
        lower, upper = (
            kernel_quantile(near, state.bandwidth, share)
            for share in ((1 - level) / 2, (1 + level) / 2)
        )
        return self._from_standard(lower, upper, prediction=near.mean(1))

    def describe(self) -> list[str]:
        state = self.state_
        return [
            f"The CDE loss chose {state.k} neighbours and a bandwidth of {state.bandwidth:.3g} sd."
        ]


def _neighbours(known: np.ndarray, new: np.ndarray, k: int) -> np.ndarray:
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=k).fit(known).kneighbors(new, return_distance=False)


def _gaussian(distance: np.ndarray, sd: float) -> np.ndarray:
    return np.exp(-0.5 * (distance / sd) ** 2) / (sd * math.sqrt(2 * math.pi))


def cde_losses(near: np.ndarray, z: np.ndarray, bandwidth: float) -> np.ndarray:
    """The mean of ``integral(f^2) - 2 f(z)`` for each k. ``near`` is (rows, k), nearest first.

    The integral of the product of two kernels is a kernel that is sqrt(2) times as wide.
    """
    counts = np.arange(1, near.shape[1] + 1)
    overlap = np.array(
        [
            2 * _gaussian(near[:, :j] - near[:, j, None], math.sqrt(2) * bandwidth).sum() / len(z)
            for j in counts - 1
        ]
    )
    squared = np.cumsum(overlap + 1 / (2 * bandwidth * math.sqrt(math.pi))) / counts**2
    at_outcome = np.cumsum(_gaussian(near - z[:, None], bandwidth).mean(0)) / counts
    return squared - 2 * at_outcome


def _coverages(near: np.ndarray, z: np.ndarray, bandwidth: float, level: float) -> np.ndarray:
    """For each k, the share of ``z`` inside the central interval."""
    below = ndtr((z[:, None] - near) / bandwidth).cumsum(1) / np.arange(1, near.shape[1] + 1)
    return (np.abs(below - 0.5) <= level / 2).mean(0)


def kernel_quantile(near: np.ndarray, bandwidth: float, share: float) -> np.ndarray:
    low, high = near.min(1) - 8 * bandwidth, near.max(1) + 8 * bandwidth
    for _ in range(30):
        middle = (low + high) / 2
        above = ndtr((middle[:, None] - near) / bandwidth).mean(1) > share
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return (low + high) / 2
