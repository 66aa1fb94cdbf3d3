"""How often a series that is often zero is above it, and how large it then is."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from canet.forecasting.means import fading_mean
from canet.model.errors.pile import MANY_ZEROS
from canet.saving.format import record

_MEMORIES = (3, 10, 40)  # in periods
_LONG_MEMORY = 400
# A series is shut, for good or at one place in its season, once this many events have not come.
_MISSED_EVENTS = 12
_SHUT = -5.0  # what that adds to the logarithms of its mean and its odds, before any backtest


@record("demand")
@dataclass(frozen=True)
class Demand:
    """Of the table's sparse series, what a series is taken to be like until it shows otherwise."""

    rate: float  # the share of the periods above zero
    size: float  # of an outcome above zero

    # How large each input's coefficient may well be, but for the first two, which are offsets.
    prior_sd = (0.03, 0.3, 0.5, *[0.15] * 2 * len(_MEMORIES), 0.4, 1.5)
    n_inputs = 2 + len(prior_sd)

    @classmethod
    def fit(cls, values: np.ndarray) -> Self | None:
        """If many of the ``(series, periods)`` outcomes are zero, and none is less."""
        counts, events = (~np.isnan(values)).sum(1), (values > 0).sum(1)
        if (values < 0).any() or events.sum() > (1 - MANY_ZEROS) * counts.sum():
            return None
        zeros, sizes = (counts - events) / counts, np.nansum(values, 1) / events.clip(1)
        rate = np.average(1 - zeros, weights=zeros)
        size = np.exp(np.average(np.log(sizes[events > 0]), weights=zeros[events > 0] + 1e-9))
        return cls(float(max(rate, 1e-3)), float(size))

    def inputs(
        self, values: np.ndarray, path: np.ndarray, step: np.ndarray, season: int
    ) -> np.ndarray:
        """The usual mean's logarithm, the log odds of more than zero, and signs of a change."""
        values = values[:, values.shape[1] % season :].clip(0)
        by_place = (values > 0).reshape(len(values), -1, season).sum(1)
        closed = (by_place == 0) & (by_place.mean(1, keepdims=True) >= _MISSED_EVENTS)
        values = np.where(np.tile(closed, values.shape[1] // season), np.nan, values)
        sold, fading = np.sign(values), np.exp(-np.arange(values.shape[1])[::-1] / _LONG_MEMORY)
        count, events, total = (
            np.einsum("ij,j->i", each, fading)
            for each in (~np.isnan(values), np.nan_to_num(sold), np.nan_to_num(values))
        )
        prior = 1 - events / (count + 1)  # in events. A series that always sells needs none.
        rate = np.minimum((events + prior) / (count + prior / self.rate), 1 - 0.2 / (count + 1))
        size = np.where(events > 0, total / events.clip(1e-300), self.size)
        usual = rate * size

        def lately(paths: np.ndarray, usual: np.ndarray, memory: float) -> np.ndarray:
            # Half an event more keeps a quiet stretch from being read as the end of all demand.
            little = 0.5 * usual / (rate * memory)
            ratios: np.ndarray = (fading_mean(paths, memory, usual) + little) / (usual + little)
            return np.log(ratios)

        of_path = [
            np.log(usual),
            logit(rate),
            logit(rate) - logit(self.rate),
            1 / (1 + events),
            events == 0,
        ]
        for paths, mean in ((sold, rate), (values, usual)):
            of_path += [lately(paths, mean, memory) for memory in _MEMORIES]
        places = values.reshape(len(values), -1, season).swapaxes(1, 2)
        same = fading_mean(places, empty=usual[:, None])[path, (step - 1) % season]
        little = (2 * size * season / (count + 1))[path]
        seasonal = np.log((same + little) / (usual[path] + little))
        shut = _have_stopped(sold)[path] | closed[path, (step - 1) % season]
        inputs = np.column_stack(of_path)[path]
        inputs[shut, :2] = np.minimum(inputs[shut, :2], [np.inf, 0]) + _SHUT
        inputs[shut, 2:] = seasonal[shut] = 0
        return np.column_stack([inputs, seasonal, shut])


def _have_stopped(sold: np.ndarray) -> np.ndarray:
    """At a steady rate all events would hardly have come so early, and no pause was like this."""
    zeros = np.cumsum(sold == 0, 1)
    runs = zeros - np.maximum.accumulate(zeros * (sold > 0), 1)
    quiet, pause = runs[:, -1], (runs[:, :-1] * (sold[:, 1:] > 0)).max(1, initial=0)
    missed = -(sold > 0).sum(1) * np.log1p(-quiet / ((~np.isnan(sold)).sum(1) + 1))
    stopped: np.ndarray = (missed >= _MISSED_EVENTS) & (quiet > 1.5 * pause)
    return stopped
