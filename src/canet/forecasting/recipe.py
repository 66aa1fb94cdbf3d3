"""Whatever depends on the size of a table of series."""

from typing import Any

import numpy as np

from canet.data.rows import Rows
from canet.model.recipe import Recipe


class SeriesRecipe(Recipe):
    """Its rows are forecasts, of which each outcome has several."""

    stops_boosting_early = False  # Held-out rows would share their history with the others.
    epochs = 20

    @property
    def networks_per_fold(self) -> int:
        return 1

    def boosting(self, rows: Rows) -> tuple[dict[str, Any], int]:
        """Jumps are common in series, and the history's inputs repeat each other."""
        leaves = super().boosting(rows)[0]["num_leaves"]
        robust = {"objective": "huber", "alpha": 0.35, "min_data_in_leaf": 25}
        cheap = {"feature_fraction": 0.4, "bagging_freq": 0, "max_bin": 63}
        size = {"num_leaves": max(leaves // 2, 6), "learning_rate": 0.14}
        return robust | cheap | size, 50 if self.quick else 100

    def training_forecasts(self, horizon: int) -> int:
        """Forecasts of one row from nearby origins repeat each other, so a few of each will do."""
        most = round(np.interp(self.n_rows, [10_000, 500_000], [24_000, 100_000]))
        return min(self.n_rows * min(horizon, 4), most) // (2 if self.quick else 1)

    def backtest_paths(self, horizon: int) -> int:
        forecasts = np.interp(self.n_rows, [1_000, 10_000, 500_000], [6_000, 18_000, 60_000])
        return max(round(forecasts / horizon), 50)

    def pretrained_paths(self, patches: int) -> int:
        """The most backtest paths, if each has this many patches. Chronos-2 reads 300 a second."""
        return max(5_000 // (2 if self.quick else 1) // patches, 50)

    def most_tested_periods(self, horizon: int, season: int) -> int:
        """Older errors say little of today's."""
        return max(60 * max(horizon, season), 400)
