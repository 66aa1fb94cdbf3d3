"""The paper's coverage head alone: a network under (3.3), with no density and no recalibration."""

from dataclasses import dataclass

import numpy as np

from canet.assessors.inputs import interval_context, midpoints
from canet.assessors.interface import BoundedRows, CoverageEstimator, FittedEstimator
from canet.data.rows import Rows
from canet.data.schemes import Fold, Folds
from canet.data.tables.scaling import Scale
from canet.errors import require_number
from canet.model.errors.density import DensityInputs
from canet.observer import Training
from canet.paper.ensemble import hit_probability
from canet.saving.format import record
from canet.training.network import Network

_MOST_CELLS = 50_000_000  # of the training table, with its copies


def _as_given(inputs: np.ndarray) -> np.ndarray:
    """The last input is the logarithm of the factor by which an interval was stretched."""
    return np.pad(inputs, ((0, 0), (0, 1)))


def _mean_chance(outputs: np.ndarray) -> np.ndarray:
    chance: np.ndarray = hit_probability(outputs).mean(0)
    return chance.reshape(1, -1)


@record("head assessment")
@dataclass(frozen=True)
class HeadAssessment(FittedEstimator):
    network: Network
    inputs: DensityInputs

    def coverage(
        self, features: np.ndarray, lower: np.ndarray, upper: np.ndarray, scale: Scale
    ) -> np.ndarray:
        inputs = self.inputs.encode(interval_context(features, lower, upper, scale))
        chance: np.ndarray = self.network.outputs(_as_given(inputs), _mean_chance)[0]
        return chance

    def describe(self) -> list[str]:
        return ["The coverage comes from the paper's coverage head alone."]


@dataclass
class Head(CoverageEstimator):
    """Misses are rare, so it also learns from the hits of narrower and wider intervals."""

    stretches: int = 6  # how many such intervals each row gets
    members: int = 2  # for each fold
    width: int = 32
    depth: int = 2
    lr: float = 0.03
    weight_decay: float = 0.1
    sparsity: float = 0.025  # the first layer's lasso, times the square root of the rows

    name = "head"

    def __post_init__(self) -> None:
        require_number("assessor.stretches", self.stretches, 0, 100, whole=True)
        for key in ("members", "width", "depth"):
            require_number(f"assessor.{key}", getattr(self, key), 1, whole=True)
        require_number("assessor.lr", self.lr, 0, strict=True)
        require_number("assessor.weight_decay", self.weight_decay, 0)
        require_number("assessor.sparsity", self.sparsity, 0)

    def cross_fit(
        self, bounded: BoundedRows, folds: Folds, training: Training
    ) -> tuple[HeadAssessment, np.ndarray]:
        from canet.assessors.head_module import CoverageModule
        from canet.training.fitting import fit_network

        rows, scale, n_rows = bounded.rows, bounded.scale, len(bounded.rows)
        context = interval_context(rows.features, bounded.lower, bounded.upper, scale)
        encoding = DensityInputs("features and signals", [*map(Scale.fit, context.signals.T)])
        inputs = _as_given(encoding.encode(context))
        count = min(self.stretches, _MOST_CELLS // inputs.size)
        # On this scale the given interval runs from -1 to 1, also where it is open or empty.
        distance = _distances(bounded)
        factors = np.concatenate([np.ones((1, n_rows)), _factors(distance, count, training.seed)])
        copies = np.tile(np.arange(n_rows), len(factors))
        stretched = inputs[copies]
        stretched[:, -1] = np.log(factors).ravel()
        offsets = n_rows * np.arange(len(factors))[:, None]
        weight = None if rows.weight is None else rows.weight[copies]
        network = fit_network(
            CoverageModule,
            Rows(stretched, distance[copies], rows.scheme.take(copies), weight),
            # Only the given intervals choose the epoch.
            [Fold((offsets + train).ravel(), held_out) for train, held_out in folds.pairs],
            training,
            known={"lower": -factors.ravel(), "upper": factors.ravel()},
            binning=training.observer.binning,
            stage="coverage head",
            keep_best=True,
            members=self.members * len(folds),
            batch_size=256,
            steps_per_epoch=int(np.clip(n_rows // 150, 10, 150)),
            width=self.width,
            depth=self.depth,
            activation="silu",
            lr=self.lr,
            weight_decay=self.weight_decay,
            sparsity=self.sparsity / np.sqrt(n_rows),
        )
        coverage = network.out_of_fold(inputs, folds, _mean_chance)[0, 0]
        return HeadAssessment(network, encoding), coverage


def _distances(bounded: BoundedRows) -> np.ndarray:
    """Of each outcome from its interval's middle, in half-widths: at most 1 just for a hit."""
    half = (bounded.upper - bounded.lower) / 2
    errors = np.abs(bounded.rows.y - midpoints(bounded.lower, bounded.upper, bounded.scale))
    with np.errstate(all="ignore"):
        distance = np.nan_to_num(errors / half).clip(0, 1e3)
    stretches = np.isfinite(half) & (half > 0)
    return np.where(
        bounded.hit, distance.clip(max=1), np.where(stretches, distance.clip(1.0001), 1e3)
    )


def _factors(distance: np.ndarray, count: int, seed: int) -> np.ndarray:
    """``(count, rows)``, drawn so that from a fifth to nearly all of the rows would be hits."""
    draws = np.random.default_rng(seed).random((count, len(distance)))
    shares = 0.2 + 0.79 * (np.arange(count)[:, None] + draws) / max(count, 1)
    factors: np.ndarray = np.interp(shares, np.linspace(0, 1, len(distance)), np.sort(distance))
    return factors.clip(0.05, 20)
