"""A Chronos model, whose quantiles are averaged with ours. It forecasts no training row.

It is given no column that is known ahead: it would read the column's whole path, and a row's
forecast would then depend on the other rows.
"""

import hashlib
import math
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from canet.data.inputs import Frame
from canet.errors import CaNetError
from canet.forecasting.chronos_files import LOCK, load_pipeline, locate, quiet
from canet.forecasting.lags import Cycles
from canet.forecasting.newcomers import Values
from canet.saving.format import TYPE_KEY, record

INPUTS = 3  # the median, and the logarithms of the spreads below and above it
_RECORD = "pretrained model"
_CONTEXT, _TESTED_CONTEXT = 2_048, 512
_PATCH = 16  # the periods that Chronos reads as one
_PATCHES_AT_ONCE = 1_000
_MOST_HORIZONS = 4  # A series that ended earlier keeps its simple forecast.
_MOST, _LEAST_SPREAD = 100, 0.02  # in a row's own scale
_REMEMBERED_PATHS = 50_000

_remembered: OrderedDict[tuple["Pretrained", int, bytes], np.ndarray] = OrderedDict()


@record(_RECORD)
@dataclass(frozen=True)
class Pretrained:
    """Its weights are read at the first forecast."""

    name: str
    revision: str  # the hub's commit, or the digest of a folder's files
    context: int  # how many periods of history it reads
    tested_context: int  # and in a backtest, of which there are many more to pay for
    reads_past: bool = False  # whether it reads the columns of ``data.past`` too

    @classmethod
    def find(cls, name: str, cycles: Cycles) -> Self:
        revision = locate(name, None)[1]
        pipeline = load_pipeline(name, revision)
        from chronos import Chronos2Pipeline

        least, most = max(3 * cycles.season, 2 * cycles.horizon), pipeline.model_context_length
        context, tested = (min(max(each, least), most) for each in (_CONTEXT, _TESTED_CONTEXT))
        return cls(name, revision, context, tested, isinstance(pipeline, Chronos2Pipeline))

    def patches(self, n_periods: int, horizon: int, n_past: int) -> int:
        """The cost of one backtest path, in a table of this many periods."""
        read = min(n_periods, self.tested_context)
        each = math.ceil(read / _PATCH) + 1 + math.ceil(horizon / _PATCH)
        return each * (1 + n_past * self.reads_past)

    def inputs(
        self,
        values: Values,
        places: np.ndarray,
        frame: Frame,
        horizon: int,
        tested: np.ndarray | None = None,
    ) -> np.ndarray:
        """For rows whose ``places`` are a series, an origin and a period, in each row's frame.

        In a fit, the rows that are not ``tested`` get zeros, from which the learners learn nothing.
        """
        if tested is None:
            return self._inputs(values, places, frame, horizon, self._recalled)
        inputs = np.zeros((len(places), INPUTS), np.float32)
        brief = replace(self, context=self.tested_context)
        inputs[tested] = brief._inputs(
            values, places[tested], frame[tested], horizon, brief._quantiles
        )
        return inputs

    @staticmethod
    def inputs_at(features: np.ndarray, first: int) -> np.ndarray:
        """``(INPUTS, rows)``, from features in which they begin at that place."""
        return features[:, first : first + INPUTS].T.astype(float)

    def _inputs(
        self,
        values: Values,
        places: np.ndarray,
        frame: Frame,
        horizon: int,
        forecast: Callable[[np.ndarray, int], np.ndarray],
    ) -> np.ndarray:
        series, origins, periods = places.T
        steps, found = periods - origins, np.full((len(places), 3), np.nan)
        # A path's length changes all of its steps, so it must not follow from the other rows.
        lengths = -(-steps // horizon) * horizon
        for length in np.unique(lengths[lengths <= _MOST_HORIZONS * horizon]).tolist():
            rows = np.flatnonzero(lengths == length)
            starts = np.column_stack([series, origins])[rows]
            paths, path = np.unique(starts, axis=0, return_inverse=True)
            parts = []
            for own in np.array_split(paths, math.ceil(len(paths) / 1_000)):
                known = values(own[:, :1], own[:, 1:] + np.arange(1 - self.context, 1))
                contexts = known[: None if self.reads_past else 1].swapaxes(0, 1)
                parts.append(forecast(contexts, length))
            found[rows] = np.concatenate(parts)[path, steps[rows] - 1]
        relative = frame.relative(np.sort(found).T).T
        relative[~np.isfinite(relative).all(1)] = -2, 0, 2
        spreads = np.log(np.diff(relative).clip(max=_MOST) + _LEAST_SPREAD)
        return np.column_stack([relative[:, 1].clip(-_MOST, _MOST), spreads]).astype(np.float32)

    def _recalled(self, contexts: np.ndarray, length: int) -> np.ndarray:
        """As ``_quantiles``. An interval, its quantiles and its score ask for the same paths."""
        keys = [(self, length, hashlib.sha256(each.tobytes()).digest()) for each in contexts]
        with LOCK:
            if new := [at for at, key in enumerate(keys) if key not in _remembered]:
                found = self._quantiles(contexts[new], length)
                _remembered.update(zip((keys[at] for at in new), found, strict=True))
            quantiles = np.stack([_remembered[key] for key in keys])
            while len(_remembered) > _REMEMBERED_PATHS:
                _remembered.popitem(last=False)
        return quantiles

    def _quantiles(self, contexts: np.ndarray, length: int) -> np.ndarray:
        """``(paths, length, 3)`` from ``(paths, columns, periods)``; NaN for a new series."""
        pipeline = load_pipeline(self.name, self.revision)
        levels = [0.05, 0.5, 0.95] if 0.05 in pipeline.quantiles else [0.1, 0.5, 0.9]
        there = ~np.isnan(contexts)
        # Chronos works in single precision, which would lose small changes of a large value.
        centre = np.nansum(contexts, 2, keepdims=True) / there.sum(2, keepdims=True).clip(1)
        size = np.abs(np.nan_to_num(contexts - centre)).max(2, keepdims=True)
        scaled = ((contexts - centre) / np.where(size > 0, size, 1)).astype(np.float32)
        # Paths of one length go together, as the periods before a series began cost time too.
        patches = -(-(self.context - there[:, 0].argmax(1)) // _PATCH) * (there[:, 0].sum(1) > 1)
        found = np.full((len(contexts), length, 3), np.nan)
        for count in np.unique(patches[patches > 0]):
            alike = np.flatnonzero(patches == count)
            at_once = max(_PATCHES_AT_ONCE // ((count + 2) * contexts.shape[1]), 1)
            for own in np.array_split(alike, math.ceil(len(alike) / at_once)):
                found[own] = self._run(pipeline, scaled[own, :, -count * _PATCH :], length, levels)
        quantiles: np.ndarray = centre[:, :1] + size[:, :1] * found
        return quantiles

    def _run(
        self, pipeline: Any, contexts: np.ndarray, length: int, levels: list[float]
    ) -> np.ndarray:
        import torch
        from chronos import Chronos3Pipeline

        given: list[Any] = [
            {"target": target, "past_covariates": {str(at): each for at, each in enumerate(past)}}
            if self.reads_past
            else torch.tensor(target)
            for target, *past in contexts
        ]
        # Otherwise a backtest would read the outcomes that later origins in its batch know.
        alone = {"cross_learning": False} if isinstance(pipeline, Chronos3Pipeline) else {}
        # Its data loader draws a seed, which would move the caller's generator.
        with quiet(), torch.random.fork_rng(devices=[]):
            found = pipeline.predict_quantiles(given, length, quantile_levels=levels, **alone)[0]
        return np.stack([each.float().numpy().reshape(length, len(levels)) for each in found])


def require_allowed(saved: Any, allowed: Iterable[str], where: object) -> None:
    """Each pretrained model within a saved model's dicts and lists must be among ``allowed``."""
    if isinstance(saved, dict):
        if saved.get(TYPE_KEY) == _RECORD and (name := saved["name"]) not in allowed:
            raise CaNetError(
                f"{where} uses the pretrained model {name}, which may be downloaded; if you "
                f'trust it, add allow={name} (in Python, allow=["{name}"])'
            )
        saved = list(saved.values())
    for item in saved if isinstance(saved, list) else ():
        require_allowed(item, allowed, where)
