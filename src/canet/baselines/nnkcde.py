"""Nearest-neighbour kernel conditional density estimation (Dalmasso et al., 2020)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from canet.data.rows import Rows
from canet.errors import require_number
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
    weight: np.ndarray | None = None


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
        seen, held = rows.take(rows.fold.train), rows.take(rows.fold.held_out)
        weight = seen.scheme.learning_weights(seen.weight)
        counts = held.scheme.calibration_weights(held.weight)
        at = _neighbours(seen.features, held.features, min(self.max_neighbours, len(seen)))
        near, mass = seen.z[at], None if weight is None else weight[at]
        losses = np.stack([cde_losses(near, held.z, h, mass, counts) for h in _BANDWIDTHS])
        # The CDE loss hardly sees the tails, and alone it picks settings that cover too little.
        inside = (_inside(near, held.z, h, self.level, mass) for h in _BANDWIDTHS)
        covered = np.stack([np.average(each, 0, counts) for each in inside])
        losses[covered < min(self.level, covered.max())] = np.inf
        width, count = np.unravel_index(losses.argmin(), losses.shape)
        bandwidth = float(_BANDWIDTHS[width])
        return Neighbourhood(seen.features, seen.z, int(count) + 1, bandwidth, weight)

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        state = self.state_
        at = _neighbours(state.features, features, state.k)
        near, mass = state.z[at], None if state.weight is None else state.weight[at]
        lower, upper = (
            kernel_quantile(near, state.bandwidth, share, mass)
            for share in ((1 - level) / 2, (1 + level) / 2)
        )
        return self._from_standard(lower, upper, prediction=np.average(near, 1, mass))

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


def cde_losses(
    near: np.ndarray,
    z: np.ndarray,
    bandwidth: float,
    mass: np.ndarray | None = None,
    counts: np.ndarray | None = None,
) -> np.ndarray:
    """The mean of ``integral(f^2) - 2 f(z)`` for each k. ``near`` is (rows, k), nearest first.

    ``mass`` weighs the neighbours, and ``counts`` the rows. The integral of the product of two
    kernels is a kernel that is sqrt(2) times as wide.
    """
    mass, wider = np.ones_like(near) if mass is None else mass, math.sqrt(2) * bandwidth
    with_nearer = np.column_stack(
        [
            (mass[:, :j] * _gaussian(near[:, :j] - near[:, j, None], wider)).sum(1)
            for j in range(near.shape[1])
        ]
    )
    overlap = mass * (2 * with_nearer + mass * _gaussian(np.zeros(1), wider))
    at_outcome = _running_mean(_gaussian(near - z[:, None], bandwidth), mass)
    losses: np.ndarray = overlap.cumsum(1) / mass.cumsum(1) ** 2 - 2 * at_outcome
    return np.asarray(np.average(losses, 0, counts))


def _running_mean(values: np.ndarray, mass: np.ndarray | None) -> np.ndarray:
    """Over the k nearest, for each k."""
    mass = np.ones_like(values) if mass is None else mass
    means: np.ndarray = (values * mass).cumsum(1) / mass.cumsum(1)
    return means


def _inside(
    near: np.ndarray, z: np.ndarray, bandwidth: float, level: float, mass: np.ndarray | None
) -> np.ndarray:
    """For each row and k, whether ``z`` is inside the central interval."""
    below = _running_mean(ndtr((z[:, None] - near) / bandwidth), mass)
    return np.abs(below - 0.5) <= level / 2


def kernel_quantile(
    near: np.ndarray, bandwidth: float, share: float, mass: np.ndarray | None = None
) -> np.ndarray:
    low, high = near.min(1) - 8 * bandwidth, near.max(1) + 8 * bandwidth
    for _ in range(30):
        middle = (low + high) / 2
        above = np.average(ndtr((middle[:, None] - near) / bandwidth), 1, mass) > share
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return (low + high) / 2
