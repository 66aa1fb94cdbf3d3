"""The distribution of the outcome around a centre, learnt from out-of-fold residuals.

At 95%, a thousand rows hold fifty misses but a thousand residuals, so coverage is learnt far
better through the residuals' density than from hits.
"""

import itertools
import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from canet.data.inputs import Frame
from canet.data.rows import Rows
from canet.data.sampling import sample_rows
from canet.data.schemes import Folds
from canet.data.tables.scaling import Scale
from canet.model.errors.link import MixtureLink
from canet.model.recipe import Recipe
from canet.observer import Training
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support
from canet.saving.format import record
from canet.training.network import Network

# What the density may depend on, simplest first.
INPUTS = ("nothing", "features", "signals", "features and signals")
_POWERS = (0, 0.25, 0.5, 0.75, 1)
_NARROWEST_CELL, _OPEN_CELL = 1e-3, 1e3
_PARTS = 4  # into which the candidates' shares are divided
_STANDARD_ERRORS = 1.5


class Context(NamedTuple):
    """What is known of some rows before their outcomes are."""

    features: np.ndarray
    signals: np.ndarray  # the first is the standardised centre
    centre: np.ndarray  # in the target's units
    widening: np.ndarray  # by which each row's residuals are known to be larger
    frame: Frame | None = None
    disagreement: np.ndarray | float = 0.0  # of the learners, standardised
    piled: np.ndarray | float = 0.0  # from 0 to 1, as a pile on a limit has decided the centre

    def take(self, rows: np.ndarray) -> "Context":
        def own(field: Any) -> Any:
            return field if isinstance(field, float | None) else field[rows]

        return Context(*map(own, self))


class ErrorModel(Protocol):
    """Gives each row the distribution of its outcome around its centre."""

    def predict(self, context: Context, folds: Folds | None = None) -> Mixture:
        """With ``folds``, for the training rows, which a flexible model must hold out."""

    def encode(self, context: Context) -> np.ndarray:
        """What the CaNet heads read."""

    def units(self, context: Context) -> np.ndarray:
        """Each row's typical error."""

    def prices(self, context: Context) -> np.ndarray:
        """The part of a row's width that is not held against it under an uneven shape."""

    def describe(self) -> str: ...


@record("residual unit")
@dataclass(frozen=True)
class ResidualUnit:
    """A typical residual, which may grow as a power of the centre."""

    typical: float
    power: float = 0.0
    # The centre's size is clipped to ``largest``, and taken with ``offset`` relative to ``middle``.
    offset: float = 1.0
    middle: float = 1.0
    largest: float = 0.0

    def of(self, context: Context) -> np.ndarray:
        size = (np.minimum(np.abs(context.centre), self.largest) + self.offset) / self.middle
        unit: np.ndarray = self.typical * size**self.power * context.widening
        return unit


@record("density inputs")
@dataclass(frozen=True)
class DensityInputs:
    name: str  # one of ``INPUTS``
    signal_scales: list[Scale]
    # Values are pulled in softly beyond this, or one extreme row would get an absurd spread.
    knee: float | None = 3.0

    def encode(self, context: Context) -> np.ndarray:
        scaled = zip(self.signal_scales, context.signals.T, strict=True)
        signals = [scale.standardize(signal) for scale, signal in scaled]
        columns = {
            "nothing": [np.zeros(len(context.centre))],
            "features": [context.features, signals[0]],
            "signals": signals,
            "features and signals": [context.features, *signals],
        }
        inputs = np.column_stack([column.astype(np.float32) for column in columns[self.name]])
        return inputs if self.knee is None else pulled_in(inputs, self.knee)


def pulled_in(values: np.ndarray, knee: float) -> np.ndarray:
    """Unchanged up to the knee, and logarithmic beyond."""
    outside = np.abs(values) > knee
    values, far = values.copy(), values[outside]
    values[outside] = np.sign(far) * (knee + np.log1p(np.abs(far) - knee))
    return values


@record("density")
@dataclass(frozen=True)
class Density:
    network: Network
    inputs: DensityInputs
    unit: ResidualUnit
    average: str  # of the members' outputs: "mean", or "median"
    # The least and the greatest of each output on the training rows, which no new row may pass.
    output_range: np.ndarray | None = None
    # The members are an equal run for each candidate, whose outputs are averaged with these.
    shares: list[float] = field(default_factory=lambda: [1.0])
    link: MixtureLink = field(default_factory=MixtureLink)

    def encode(self, context: Context) -> np.ndarray:
        return self.inputs.encode(context)

    def units(self, context: Context) -> np.ndarray:
        return self.unit.of(context)

    def prices(self, context: Context) -> np.ndarray:
        return context.widening

    def _mixed(self, outputs: np.ndarray) -> np.ndarray:
        runs = outputs.reshape(
            len(self.shares), len(outputs) // len(self.shares), *outputs.shape[1:]
        )
        return np.asarray(np.einsum("c,c...->...", self.shares, runs))

    def predict(self, context: Context, folds: Folds | None = None) -> Mixture:
        """With ``folds``, for the training rows out of fold."""
        inputs = self.encode(context)
        if folds:
            outputs = self.network.out_of_fold(
                inputs, folds, lambda each: self._mixed(each).mean(0)
            )
            outputs = outputs.mean(0)
        else:
            outputs = self.network.outputs(inputs, self._mixed)
            outputs = _median(outputs) if self.average == "median" else outputs.mean(0)
        if self.output_range is not None:
            outputs = outputs.clip(*self.output_range[..., None])
        return Mixture(*self.link.components(outputs)).moved(context.centre, self.unit.of(context))

    def describe(self, signals: str = "how far the learners disagree") -> str:
        name, seen = self.inputs.name, np.abs(self.network.weights[0]).sum((0, 2))
        n_signals = len(self.inputs.signal_scales) if "signals" in name else 1
        found = {
            f"the prediction to the power {self.unit.power:g}": self.unit.power,
            "the features": "features" in name and seen[:-n_signals].any(),
            signals: "signals" in name and seen[-1],
        }
        listed = "; ".join(name for name, holds in found.items() if holds)
        return f"The spread of the outcome was found to depend on: {listed or 'nothing'}."


def _median(members: np.ndarray) -> np.ndarray:
    """Of a few arrays. Exchanging neighbours is several times as fast as np.median."""
    ordered = list(members)
    for turn in range(len(ordered)):
        for at in range(turn % 2, len(ordered) - 1, 2):
            first, second = ordered[at : at + 2]
            ordered[at : at + 2] = np.minimum(first, second), np.maximum(first, second)
    middle: np.ndarray = (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
    return middle


def fit_density(
    rows: Rows,
    context: Context,
    scale: Scale,
    support: Support,
    folds: Folds,
    recipe: Recipe,
    training: Training,
    ends: tuple[np.ndarray, np.ndarray] | None = None,
) -> Density:
    """Trains a candidate on each kind of input, and averages them as held-out rows favour.

    Each outcome is known to lie between its ``ends``, which by default the support gives.
    """
    from canet.model.errors.density_module import DensityModule
    from canet.training.fitting import fit_network

    # A wild outcome is pulled in, on the scale by which the learners knew it.
    residual = rows.absolute(scale.restore(scale.standardize(rows.relative().y))) - context.centre
    unit = fit_unit(np.abs(residual), context, rows, 1e-6 * scale.sd)
    units = unit.of(context)
    residual /= units
    start, end = ends or support.cells(rows.y, rows.y)
    cells = np.column_stack([rows.y - start, end - rows.y]) / units[:, None]
    cells = cells.clip(_NARROWEST_CELL, _OPEN_CELL)
    signal_scales = [Scale.fit(signal) for signal in context.signals.T]
    flipped = rows.scheme.mirrored()
    residual[flipped], cells[flipped] = -residual[flipped], cells[flipped, ::-1]
    names = [name for name in INPUTS if name != "features" or not recipe.quick]
    # Where each fold's errors lean, the features would tell the folds apart.
    names = [name for name in names if "features" not in name or not rows.scheme.errors_lean]
    encoding = DensityInputs(names[-1], signal_scales)
    inputs = encoding.encode(context)
    network = fit_network(
        DensityModule,
        replace(rows, features=inputs, y=residual),
        folds.pairs,
        training,
        known={"below": cells[:, 0], "above": cells[:, 1]},
        stage="density",
        members=len(names) * len(folds),
        masks=[_mask(name, inputs.shape[1], len(signal_scales)) for name in names],
        **recipe.density,
    )
    outputs = network.out_of_fold(inputs, folds, np.asarray).mean(0)
    shares = choose_shares(outputs, residual, cells, rows)
    used, mixed = np.flatnonzero(shares), np.tensordot(shares, outputs, 1)
    network = network.select(np.flatnonzero(shares.repeat(len(folds))).tolist())
    seen = np.stack([mixed.min(1), mixed.max(1)])
    # A member that orders its components differently would blur a mean.
    return Density(network, encoding, unit, "median", seen, shares[used].tolist())


def _mask(name: str, n_inputs: int, n_signals: int) -> list[bool]:
    features, signals = "features" in name, "signals" in name
    return [features] * (n_inputs - n_signals) + [features or signals] + [signals] * (n_signals - 1)


def choose_shares(
    outputs: np.ndarray, residual: np.ndarray, cells: np.ndarray, rows: Rows
) -> np.ndarray:
    """Of each candidate. The first sees nothing, and stays alone unless it is clearly beaten."""
    import torch

    from canet.model.errors import likelihood as mixture

    some = sample_rows(len(rows), 10_000)
    outputs, fixed = outputs[..., some], [torch.from_numpy(v[some]) for v in (residual, *cells.T)]
    grid = itertools.product(range(_PARTS, -1, -1), repeat=len(outputs))
    choices = np.array([parts for parts in grid if sum(parts) == _PARTS]) / _PARTS
    parameters = mixture.LINK.parameters(np.tensordot(choices, outputs, 1))
    likelihoods = mixture.log_mass(torch.from_numpy(parameters), *fixed).numpy()
    gains = (likelihoods - likelihoods[0]) * (1 if rows.weight is None else rows.weight[some])
    best = gains.sum(1).argmax()
    totals = np.bincount(rows.scheme.take(some).blocks, gains[best])
    clear = totals.mean() > _STANDARD_ERRORS * totals.std() / math.sqrt(len(totals))
    shares: np.ndarray = choices[best if clear else 0]
    return shares


def misfit(errors: np.ndarray, spread: np.ndarray, weight: np.ndarray | None) -> float:
    """The negative log likelihood of Laplace errors, at their best common scale."""
    mean = np.average(errors / spread, weights=weight)
    return math.log(mean + 1e-300) + float(np.average(np.log(spread), weights=weight))


def residual_units(centre: np.ndarray) -> list[ResidualUnit]:
    """With each power of the centre, unless the centre changes sign."""
    size = np.abs(centre)
    if min((centre < 0).mean(), (centre > 0).mean()) > 0.2 or not size.any():
        return [ResidualUnit(1.0)]
    offset, middle, largest = 0.02 * size.mean(), 1.02 * size.mean(), 2 * size.max()
    offset += 0.1 * size.mean() * (centre.min() <= 0 <= centre.max())
    return [ResidualUnit(1.0, power, offset, middle, largest) for power in _POWERS]


def fit_unit(errors: np.ndarray, context: Context, rows: Rows, least: float) -> ResidualUnit:
    """``errors`` are absolute. A power must earn its place, as one more parameter."""

    def cost(unit: ResidualUnit) -> float:
        return (
            misfit(errors, unit.of(context), rows.weight) + bool(unit.power) / rows.scheme.n_units
        )

    unit = min(residual_units(context.centre), key=cost)
    typical = 1.25 * float(np.average(errors / unit.of(context), weights=rows.weight))
    return replace(unit, typical=max(typical, least))
