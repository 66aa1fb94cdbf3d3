"""Algorithm 1: the paper's lambdas for a level, judged on out-of-fold rows."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from canet.data.rows import Rows
from canet.data.sampling import sample_rows
from canet.data.schemes import Fold, FoldBudget
from canet.observer import Training
from canet.paper.ensemble import IntervalEnsemble
from canet.training.settings import member_seeds

_LAMBDA1_FACTORS = (0.7, 2.2, 7)
# Dense at the soft end, where AC moves fastest.
_LAMBDA3 = (6, 9, 14, 30, 100)
_LAMBDA2 = 0.1
_ROUNDS = 4  # of each search along lambda1
_ENOUGH_ROWS, _MOST_ROWS = 3_000, 20_000  # held out
_STACK = 64  # Larger stacks outgrow the processor's cache.
_TRIVIAL = 0.25  # of the level
_WORTH = 0.05  # of the width
_CLOSE = 0.005  # to the level, from above
# Of the lambda1 that suits a standard normal outcome of which the inputs say nothing.
_WIDE_LADDER = (0.04, 0.12, 0.35, 1, 3, 9)
USUAL_LAMBDA1 = 15.0


class Lambdas(NamedTuple):
    lambda1: float
    lambda2: float
    lambda3: float


Run = Callable[[list[Lambdas], bool], pd.DataFrame]


@dataclass(frozen=True)
class Tuning:
    settings: dict[str, float]
    trace: pd.DataFrame
    note: str
    cp: float  # out of fold
    unmet: list[str]


@dataclass
class Trials:
    """Trains candidates side by side, each as an ensemble in each fold."""

    module: Callable[..., Any]
    rows: Rows  # standardised
    training: Training
    settings: Callable[..., dict[str, Any]]  # those of a normal run, given its lambda3
    stacks: int = field(default=0, init=False)

    def __call__(self, candidates: list[Lambdas], thorough: bool) -> pd.DataFrame:
        drawn = self.rows.scheme.folds(FoldBudget(enough_rows=_ENOUGH_ROWS), 0)
        folds = [fold for fold in drawn.pairs[drawn.warm_up :] if len(fold.held_out)]
        seeds = member_seeds(self.training.seed, self.settings()["members"])
        seeds = seeds[: 10 if thorough else 2]
        per_stack = max(_STACK // (len(folds) * len(seeds)), 1)
        candidates = sorted(candidates, key=lambda candidate: candidate.lambda3)
        # A stack shares its learning rate and batch size, which may depend on lambda3.
        recipes = itertools.groupby(
            candidates, lambda c: self.settings(lambda3=c.lambda3) | {"lambda3": None}
        )
        scores = [
            self._scores(alike[start : start + per_stack], folds, seeds)
            for alike in (list(group) for _, group in recipes)
            for start in range(0, len(alike), per_stack)
        ]
        table = pd.DataFrame(candidates).assign(members=len(seeds))
        table[["cp", "iw", "ac"]] = np.concatenate(scores)
        return table

    def _scores(self, candidates: list[Lambdas], folds: list[Fold], seeds: list[int]) -> np.ndarray:
        from canet.training.fitting import fit_network

        self.stacks += 1
        each = len(folds) * len(seeds)
        lambdas = {
            name: np.repeat(values, each).astype(float).tolist()
            for name, values in zip(Lambdas._fields, zip(*candidates, strict=True), strict=True)
        }
        observer = replace(self.training.observer, on_epoch=None, epochs={})
        settings = self.settings(lambda3=candidates[0].lambda3) | lambdas
        settings["members"] = each * len(candidates)
        network = fit_network(
            self.module,
            self.rows,
            [fold for fold in folds for _ in seeds],
            replace(self.training, observer=observer),
            seeds=seeds * len(folds) * len(candidates),
            stage=f"tuning {self.stacks}",
            **settings,
        )
        scores, scored = [], []
        for number, fold in enumerate(folds):
            judged = fold.held_out[sample_rows(len(fold.held_out), _MOST_ROWS // len(folds))]
            members = np.arange(network.members).reshape(len(candidates), len(folds), -1)[:, number]
            ensembles = (IntervalEnsemble(network.select(own)) for own in members)
            values = [ensemble.predict(self.rows.features[judged]) for ensemble in ensembles]
            (lower, upper, coverage), z = np.stack(values, 1), self.rows.y[judged]
            scores.append(np.stack([(lower <= z) & (z <= upper), upper - lower, coverage]))
            scored.append(judged)
        weight = self.rows.scheme.calibration_weights(self.rows.weight)
        counts = None if weight is None else weight[np.concatenate(scored)]
        means: np.ndarray = np.average(np.concatenate(scores, -1), -1, counts).T
        return means


class _Trace:
    """``run(candidates, thorough)`` gives their lambdas with ``cp``, ``iw`` and ``ac``."""

    def __init__(self, run: Run) -> None:
        self._run, self._tables = run, list[pd.DataFrame]()

    def tried(self, step: str, *choices: Any) -> pd.DataFrame:
        """Try each combination of the three lambdas' choices. Returns all trials so far."""
        combined = (Lambdas(*map(_rounded, values)) for values in itertools.product(*choices))
        table = self._run(list(dict.fromkeys(combined)), step == "lambda1")
        self._tables.append(table.assign(step=step))
        return pd.concat(self._tables, ignore_index=True)


def search(run: Run, start: Lambdas, level: float, epsilon: float) -> Tuning:
    trace = _Trace(run)
    # Steps 1 to 3: each lambda3 along a ladder of lambda1, moved until it spans the level.
    ladder = start.lambda1 * (0.05 / (1 - level)) ** 0.5 * np.array(_LAMBDA1_FACTORS)
    for _ in range(_ROUNDS):
        table = trace.tried("lambda3", ladder, [start.lambda2], [*_LAMBDA3, start.lambda3])
        if table["cp"].min() <= level <= table["cp"].max():
            break
        ladder = ladder * 30.0 ** (1 if table["cp"].max() < level else -1)
    best = _best_family(table, level, epsilon)
    if best["gap"] > epsilon:
        around = best["lambda1"] * np.array([0.65, 1.5])
        table = trace.tried("lambda2", around, [_LAMBDA2], [best["lambda3"]])
        best = _best_family(table, level, epsilon)
    near = Lambdas(*best[list(Lambdas._fields)])
    return _result(_refined(trace, near, [0.75, 1, 1.25], level, _CLOSE), level, epsilon)


def search_lambda1(run: Run, lambda2: float, lambda3: float, level: float) -> Tuning:
    """Algorithm 1 along lambda1 alone, which is all that the level needs."""
    trace = _Trace(run)
    # The loss is least where the density at the bounds is 1 / lambda1.
    density = math.exp(-(ndtri((1 + level) / 2) ** 2) / 2) / math.sqrt(2 * math.pi)
    ladder = np.array(_WIDE_LADDER) / density
    for _ in range(_ROUNDS):
        table = trace.tried("ladder", ladder, [lambda2], [lambda3])
        if table["cp"].min() <= level <= table["cp"].max():
            break
        ladder = ladder * (3 * ladder[-1] / ladder[0]) ** (1 if table["cp"].max() < level else -1)
    near = Lambdas(_at_level(table, level)["lambda1"], lambda2, lambda3)
    return _result(_refined(trace, near, [0.8, 1.1], level, 2 * _CLOSE), level, math.inf)


def _refined(
    trace: _Trace, near: Lambdas, first_factors: list[float], level: float, close: float
) -> pd.DataFrame:
    """Step 4, with whole ensembles. Returns all trials, of which one is ``chosen``."""
    centre, factors = near.lambda1, np.array(first_factors)
    for _ in range(_ROUNDS):
        table = trace.tried("lambda1", centre * factors, [near.lambda2], [near.lambda3])
        own = table[table["step"] == "lambda1"]
        enough = own[own["cp"] >= level]
        chosen = own.loc[enough["iw"].idxmin() if len(enough) else own["cp"].idxmax()]
        if 0 <= chosen["cp"] - level <= close:
            break
        if 0 < len(enough) < len(own):
            centre = _at_level(own, level)["lambda1"]
            # Aim a little high, unless that leads back to a value known to be enough.
            factors = np.array([1.02 if 1.03 * centre < enough["lambda1"].min() else 1])
        elif len(enough):
            centre, factors = own["lambda1"].min(), np.array([0.45, 0.75])
        else:
            centre, factors = own["lambda1"].max(), np.array([1.5, 3])
    return table[["step", *table.columns.drop("step")]].assign(chosen=table.index == chosen.name)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _at_level(family: pd.DataFrame, level: float) -> dict[str, float]:
    """``lambda1``, ``iw`` and ``gap`` where CP meets the level, else where it comes closest."""
    family = family.sort_values("lambda1")
    reached = np.maximum.accumulate(family["cp"].to_numpy())
    # Width is close to linear in the normal quantile of coverage.
    quantiles, wanted = ndtri((1 + reached.clip(0, 0.9999)) / 2), ndtri((1 + level) / 2)
    first = int(np.argmax(reached > _TRIVIAL * level))
    gaps = (family["cp"] - family["ac"]).to_numpy()[first:]

    def between(values: pd.Series, skip: int = first) -> float:
        return float(np.interp(wanted, quantiles[skip:], values.to_numpy()[skip:]))

    return {
        "lambda1": math.exp(between(np.log(family["lambda1"]), 0)),
        "iw": between(family["iw"]),
        "gap": abs(between(family["cp"] - family["ac"])),
        # A change of sign means that the gap closes between two rungs.
        "least_gap": 0.0 if gaps.min() < 0 < gaps.max() else float(np.abs(gaps).min()),
        "short": max(level - reached[-1], 0),
    }


def _best_family(table: pd.DataFrame, level: float, epsilon: float) -> pd.Series:
    """The (lambda2, lambda3) that is narrowest at the level, of those that pass step 2.

    Step 2 asks for |CP - AC| <= epsilon at some lambda1. A pair for which that holds at the level
    itself is worth a little width.
    """
    families = pd.DataFrame(
        {"lambda2": lambda2, "lambda3": lambda3} | _at_level(own, level)
        for (lambda2, lambda3), own in table.groupby(["lambda2", "lambda3"])
    )
    miss = families["short"] + (families["least_gap"] - epsilon).clip(lower=0)
    cost = families["iw"] * np.where(families["gap"] <= epsilon, 1, 1 + _WORTH)
    return families.assign(miss=miss, cost=cost).sort_values(["miss", "cost"]).iloc[0]


def _result(trace: pd.DataFrame, level: float, epsilon: float) -> Tuning:
    chosen = trace[trace["chosen"]].iloc[0]
    settings = {name: float(chosen[name]) for name in Lambdas._fields}
    overrides = " ".join(f"model.{name}={value:g}" for name, value in settings.items())
    cp, gap = chosen["cp"], abs(chosen["cp"] - chosen["ac"])
    unmet = []
    if cp < level:
        unmet.append(f"tuning reached CP {cp:.3f}, {level - cp:.3f} short of the level")
    if gap > epsilon:
        unmet.append(
            f"tuning left |CP - AC| at {gap:.3f}, {gap - epsilon:.3f} over epsilon; "
            "the coverage estimates are off by about that gap"
        )
    note = f"Algorithm 1 chose {overrides} (out of fold: CP {cp:.3f}, AC {chosen['ac']:.3f})."
    return Tuning(settings, trace, note, float(cp), unmet)
