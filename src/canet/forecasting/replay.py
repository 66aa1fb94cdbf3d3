"""A history for rows whose outcomes are known, so that one call can forecast them all in turn."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from canet.data.tables.encoding import Encoder
from canet.forecasting.history import History, Known


@dataclass(frozen=True, kw_only=True)
class Replay(History):
    """It holds the outcomes, but a row's origin is before the horizon that the row falls in."""

    before: History

    @classmethod
    def of(cls, before: History, table: pd.DataFrame, y: np.ndarray, encoder: Encoder) -> Self:
        # Such rows are past, and what was not planned for them can no longer be filled in.
        whole = replace(before.extended(table, y, encoder), planned={})
        return cls(**vars(whole), before=before)

    @property
    def at_start(self) -> History:
        return self.before

    def windows(self, periods: np.ndarray) -> list[np.ndarray]:
        return [np.arange(len(periods))]

    def after(self, table: pd.DataFrame, y: np.ndarray, encoder: Encoder) -> History:
        """Test rows are taken as they stand, like the training rows of the same table."""
        return self.before.extended(table, y, encoder).trimmed()

    def known(self, series: np.ndarray, periods: np.ndarray) -> Known:
        start, (last, counts, held) = self.before.end, self._running
        cuts = start + (periods - start - 1).clip(0) // self.horizon * self.horizon
        end = held[np.searchsorted(held, cuts, "right") - 1]
        first = self.ends[series] - last.shape[1] + 1
        places = (cuts - first).clip(0, last.shape[1] - 1)
        count = counts[series, places] * (cuts >= first)
        origins = np.where(count > 0, first + last[series, places], end)
        # Only the first rows can be too far ahead. A gap among the later ones is the table's own.
        reached = np.where(end > start, cuts, start)
        # The first horizon includes the late rows of a series that lagged, which were not known.
        then, later = self.before.known(series, periods), cuts > start
        return Known(
            np.where(later, origins, then.origins), np.where(later, count, then.counts), reached
        )

    def in_turn(self, periods: np.ndarray) -> Iterator[tuple[np.ndarray, History]]:
        series, back = np.arange(len(self.ends)), np.arange(1 - self.kept_periods, 1)
        for rows in self.before.windows(periods):
            ends = self.known(series, np.full(len(series), periods[rows[0]])).origins
            values = self.at(series[:, None], ends[:, None] + back)
            yield rows, replace(self.before, labels=self.labels, values=values, ends=ends)

    @cached_property
    def _running(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Up to each place, the last with an outcome and their count. Then the periods with any."""
        there = ~np.isnan(self.values[0])
        places = np.arange(there.shape[1], dtype=np.int32)
        held = np.unique((self.ends[:, None] - places[::-1])[there])
        return np.maximum.accumulate(there * places, 1), there.cumsum(1, dtype=np.int32), held
