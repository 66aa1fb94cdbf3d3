"""The distribution that the default model gives each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from canet.predictions.support import Support
from canet.saving.format import record


@record("mixture")
@dataclass(frozen=True)
class Mixture:
    """Logistic distributions for each row. Arrays are ``(components, rows)``."""

    weight: np.ndarray
    location: np.ndarray
    scale: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.weight[:, rows], self.location[:, rows], self.scale[:, rows])

    def mirrored(self) -> Self:
        return type(self)(self.weight, -self.location, self.scale)

    def moved(self, shift: np.ndarray | float, factor: np.ndarray | float) -> Self:
        """The distribution of ``shift + factor * value``."""
        return type(self)(self.weight, shift + factor * self.location, factor * self.scale)

    @classmethod
    def join(cls, mixtures: Sequence[Self]) -> Self:
        parts = zip(*((each.weight, each.location, each.scale) for each in mixtures), strict=True)
        return cls(*(np.concatenate(part, 1) for part in parts))

    @cached_property
    def spread(self) -> np.ndarray:
        """Each row's standard deviation, but with less regard for a rare wide component."""
        middle = (self.weight * self.location).sum(0)
        distances = np.hypot(1.81 * self.scale, self.location - middle)
        spread: np.ndarray = (self.weight * distances).sum(0)
        return spread

    def widened(self, factor: np.ndarray | float) -> Self:
        middle = (self.weight * self.location).sum(0)
        location = self.location + (factor - 1) * (self.location - middle)
        return type(self)(self.weight, location, factor * self.scale)

    def with_added_spread(self, added: np.ndarray) -> tuple[Self, np.ndarray]:
        """With an independent error of this sd; also how much wider each row has become."""
        scale = np.hypot(self.scale, added / 1.81)
        return type(self)(self.weight, self.location, scale), np.hypot(1, added / self.spread)

    def cdf(self, values: np.ndarray) -> np.ndarray:
        """``values`` is ``(..., rows)``."""
        # In place, and with NumPy's exp: the search for bounds spends most of its time here.
        odds = self.location - values[..., None, :]
        odds /= self.scale
        with np.errstate(over="ignore"):
            np.exp(odds, out=odds)
        odds += 1
        total: np.ndarray = np.divide(self.weight, odds, out=odds).sum(-2)
        return total

    def _tails(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mass below and above, each with its full precision, and the density."""
        distances = (values - self.location) / self.scale
        below, above = expit(distances), expit(-distances)
        parts = self.weight * below, self.weight * above, self.weight * below * above / self.scale
        return parts[0].sum(0) + 1e-300, parts[1].sum(0) + 1e-300, parts[2].sum(0)

    def pdf(self, values: np.ndarray) -> np.ndarray:
        return self._tails(values)[2]

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        below, above, _ = self._tails(values)
        odds: np.ndarray = np.log(below) - np.log(above)
        return odds

    def quantile(self, log_odds: np.ndarray) -> np.ndarray:
        """Newton's method on the log odds, which are nearly straight, within a bracket."""
        own = self.location + self.scale * log_odds
        low, high, values = own.min(0), own.max(0), (self.weight * own).sum(0)
        result, rows, mixture = values.copy(), np.arange(len(values)), self
        for step in range(60):
            below, above, density = mixture._tails(values)
            gap = np.log(below) - np.log(above) - log_odds
            low, high = np.where(gap < 0, values, low), np.where(gap < 0, high, values)
            with np.errstate(all="ignore"):
                newton = values - gap * below * above / density
            trusted = (low <= newton) & (newton <= high) & (step < 8 or step % 2 == 1)
            result[rows] = values = np.where(trusted, newton, (low + high) / 2)
            left = np.flatnonzero(~trusted | (np.abs(gap) > 1e-5))
            if not len(left):
                break
            if len(left) < len(rows):
                rows, low, high, values = rows[left], low[left], high[left], values[left]
                log_odds, mixture = log_odds[left], mixture.take(left)
        return result

    def mean(self, support: Support) -> np.ndarray:
        """Of the outcome, which piles up on a limit, and counts only as far as it was followed."""
        means = self.location
        if support.minimum is not None:
            means = means + self.scale * np.logaddexp(0, (support.low - self.location) / self.scale)
        if (most := support.maximum if support.followed is None else support.followed) is not None:
            means = means - self.scale * np.logaddexp(0, (self.location - most) / self.scale)
        mean: np.ndarray = (self.weight * means).sum(0)
        return mean

    def median(self, halvings: int = 16) -> np.ndarray:
        low, high = self.location.min(0), self.location.max(0)
        for _ in range(halvings):
            middle = (low + high) / 2
            above = self.cdf(middle) > 0.5
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        median: np.ndarray = (low + high) / 2
        return median

    def mass(self, lower: np.ndarray, upper: np.ndarray, support: Support) -> np.ndarray:
        """The probability that the outcome lies between the bounds."""
        start, end = support.cells(lower, upper)
        between: np.ndarray = np.clip(self.cdf(end) - self.cdf(start), 0, 1)
        return between
