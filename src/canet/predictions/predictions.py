"""What a model returns for some rows. Every question about them is asked of this.

Each answer is computed when it is asked for, a chunk of rows at a time.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from canet.data.inputs import Frame, Inputs, chunks
from canet.data.sampling import sample_rows
from canet.metrics.intervals import crps
from canet.predictions.acceptance import TrialRows
from canet.predictions.adaptation import Adaptation
from canet.predictions.calibration import Shares
from canet.predictions.choice import Choice
from canet.predictions.coverage import CoverageEstimate
from canet.predictions.distribution import Distribution
from canet.predictions.intervals import Intervals
from canet.predictions.support import Support
from canet.predictions.tolerance import Tolerance
from canet.predictions.totals import Copula, Ties


@dataclass(frozen=True)
class Predictions:
    """What every method can answer."""

    inputs: Inputs
    adaptation: Adaptation | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(self, inputs=self.inputs[rows])

    def updated(self, adaptation: Adaptation | None) -> Self:
        """As these updates move them. With None, as they were fitted."""
        return replace(self, adaptation=adaptation)

    def intervals(self, level: float, side: str = "both") -> Intervals:
        raise NotImplementedError

    def mean(self) -> np.ndarray:
        raise NotImplementedError

    def expectation(self) -> np.ndarray:
        """The method's own mean, even where it keeps another model's prediction."""
        return self.mean()

    def median(self) -> np.ndarray | None:
        """If the method has one apart from its prediction."""
        return None

    def crps(self, y: np.ndarray) -> np.ndarray:
        """NaN without a distribution."""
        return np.full(len(self), np.nan)

    @property
    def support(self) -> Support | None:
        """The values to which the method keeps its bounds, if it does."""
        return None


@dataclass(frozen=True)
class IntervalPredictions(Predictions):
    """Of a method that gives two-sided intervals and nothing else."""

    predict: Callable[[np.ndarray, float], Intervals]  # from features and a level
    level: float  # the fitted one

    def intervals(self, level: float, side: str = "both") -> Intervals:
        result = np.empty((len(Intervals._fields), len(self)))
        for rows in chunks(len(self)) if len(self) else ():
            result[:, rows] = self._intervals(self.inputs[rows], level)
        return Intervals(*result)

    def _intervals(self, inputs: Inputs, level: float) -> Intervals:
        intervals, adaptation = self.predict(inputs.features, level), self.adaptation
        if not adaptation:
            return intervals
        same = level == adaptation.level
        tracked = intervals if same else self.predict(inputs.features, adaptation.level)
        return adaptation.apply(intervals, adaptation.anchors(tracked), level)

    def mean(self) -> np.ndarray:
        return self.intervals(self.level).prediction


class DistributionModel(Protocol):
    """A model that gives each row a whole distribution."""

    @property
    def coverage(self) -> CoverageEstimate: ...
    @property
    def trial(self) -> TrialRows | None: ...
    @property
    def copula(self) -> Copula | None: ...

    def by_kind(self, rows: Inputs) -> Iterator[tuple[np.ndarray, "DistributionModel", Inputs]]:
        """Some rows' places, the model that serves them, and the rows as that model reads them."""

    def distribution(self, rows: Inputs, levels: Sequence[float] = ()) -> Distribution:
        """Able to give two-sided intervals at ``levels``."""


class _Part(NamedTuple):
    """Some rows that one model serves."""

    at: np.ndarray
    model: DistributionModel
    rows: Distribution


@dataclass(frozen=True)
class DistributionPredictions(Predictions):
    model: DistributionModel

    def _parts(self, levels: Sequence[float] = ()) -> Iterator[_Part]:
        levels = [self.adaptation.level, *levels] if self.adaptation else levels
        for chunk in chunks(len(self)):
            for at, model, inputs in self.model.by_kind(self._exposed(self.inputs[chunk])):
                rows = model.coverage.adapted(model.distribution(inputs, levels), self.adaptation)
                yield _Part(chunk.start + at, model, rows)

    def _exposed(self, inputs: Inputs) -> Inputs:
        if not self.adaptation or self.adaptation.rate == 1:
            return inputs
        frame = inputs.frame or Frame.plain(len(inputs))
        return replace(inputs, frame=replace(frame, scale=self.adaptation.rate * frame.scale))

    def _ask(self, question: Callable[[_Part], Any], levels: Sequence[float] = ()) -> np.ndarray:
        """The answers' last axis is the rows."""
        answers = None
        for part in self._parts(levels):
            found = np.asarray(question(part))
            answers = np.empty((*found.shape[:-1], len(self))) if answers is None else answers
            answers[..., part.at] = found
        assert answers is not None
        return answers

    def intervals(self, level: float, side: str = "both") -> Intervals:
        levels = [level] if side == "both" else []
        return Intervals(
            *self._ask(lambda part: part.model.coverage.intervals(part.rows, level, side), levels)
        )

    def mean(self) -> np.ndarray:
        return self._ask(lambda part: part.rows.prediction())

    def expectation(self) -> np.ndarray:
        return self._ask(lambda part: part.rows.expectation())

    def median(self) -> np.ndarray:
        return self._ask(lambda part: part.rows.quantile(0.5))

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """``(shares, rows)``."""
        return self.support.opened(self._ask(lambda part: part.rows.quantiles(shares)))

    def own_quantiles(self, shares: np.ndarray) -> np.ndarray:
        """Each row's, at its own share. A share of NaN gives NaN."""
        known = np.nan_to_num(shares, nan=0.5)
        values = self._ask(lambda part: part.rows.quantile(known[part.at]))
        return np.where(np.isnan(shares), np.nan, self.support.opened(values))

    def named_quantiles(self, asked: Mapping[str, Shares]) -> dict[str, np.ndarray]:
        """The shares that all rows have in common are answered together, so that none cross."""
        found = {k: self.own_quantiles(v) for k, v in asked.items() if isinstance(v, np.ndarray)}
        if common := {name: share for name, share in asked.items() if name not in found}:
            found.update(zip(common, self.quantiles(np.array([*common.values()])), strict=True))
        return {name: found[name] for name in asked}

    def above(self, thresholds: np.ndarray) -> np.ndarray:
        return self._ask(lambda part: part.rows.exceedance(thresholds[part.at]))

    def survival(self, times: np.ndarray) -> np.ndarray:
        """``(times, rows)``: the chance of an outcome above each time."""
        return self._ask(
            lambda part: [part.rows.exceedance(np.full(len(part.at), each)) for each in times]
        )

    def between(self, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        return self._ask(lambda part: part.rows.between(lower[part.at], upper[part.at]))

    def crps(self, y: np.ndarray) -> np.ndarray:
        return self._ask(lambda part: crps(part.rows.quantiles, y[part.at]))

    @property
    def support(self) -> Support:
        return self.model.coverage.held_out.support

    def choice(
        self, level: float, side: str, tolerance: Tolerance | None, accept: float | None
    ) -> Choice:
        model = self.model
        return Choice(model.coverage, model.trial, self.adaptation, level, side, tolerance, accept)

    def chosen(self, choice: Choice) -> pd.DataFrame:
        """The intervals of that choice, and which of them are accepted."""
        # Each kind of row is accepted by what its own held-out rows bear out.
        choices, tables = {id(self.model): choice}, []
        for at, model, rows in self._parts(choice.levels):
            own = replace(choice, estimate=model.coverage, trial=model.trial)
            tables.append(
                pd.DataFrame(choices.setdefault(id(model), own).of_rows(at).columns(rows), at)
            )
        return pd.concat(tables).sort_index()

    def none_accepted(self, choice: Choice) -> str:
        """A message with a tolerance that would accept some of these rows."""
        _, model, rows = max(self[sample_rows(len(self), 2_000)]._parts(), key=lambda p: len(p.at))
        return replace(choice, estimate=model.coverage, trial=model.trial).none_accepted(rows)

    @property
    def tied_by_unit(self) -> bool:
        """Whether the rows of one unit share enough of their errors to change a total."""
        return self.model.copula is not None and self.model.copula.unit_share > 0.02

    def _numbered_parts(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Distribution]]:
        return ((rows[part.at], part.rows) for part in self[rows]._parts())

    def samples(self, ties: Ties, count: int, seed: int) -> np.ndarray:
        """``(rows, count)``, from the joint distribution that totals are read from."""
        assert self.model.copula
        draws = self.model.copula.samples(self._numbered_parts, ties, count, seed)
        return self.support.opened(draws)

    def totals(self, ties: Ties, totals: np.ndarray, level: float, side: str = "both") -> Intervals:
        """``totals`` is the number of each row's total, from 0."""
        assert self.model.copula
        found = self.model.copula.totals(self._numbered_parts, ties, totals, level, side)
        calibration = self.model.coverage.held_out.calibration
        if side != "both" or (calibration.shape == "even" and not calibration.loose_tail):
            alone = np.flatnonzero(np.bincount(totals)[totals] == 1)  # Each is its row's interval.
            for column, own in zip(found, self[alone].intervals(level, side), strict=True):
                column[totals[alone]] = own
        return found
