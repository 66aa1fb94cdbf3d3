"""Whatever depends on the size of the table, each with its reason."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from canet.data.rows import Rows
from canet.data.schemes import FoldBudget


@dataclass(frozen=True)
class Recipe:
    n_rows: int
    members: int | None = None  # for each fold, if the user chose
    quick: bool = False
    aside: bool = False  # whether it is for another kind of row than the asked one
    batch_size: int | None = None  # of a neural method, if the user chose
    evidence: float = 1.0  # what a row counts for, where an independent one counts 1

    # Past these, more rows no longer sharpen a calibration, the search for lambda1, or a ridge.
    most_calibration_rows = 100_000
    most_lambda1_rows = 1_500
    most_linear_rows = 50_000
    most_linear_inputs = 500  # A ridge costs their cube.
    most_glm_inputs = 150  # and a generalised linear model that at each of its steps
    most_network_rows = 1_000_000
    stops_boosting_early = True
    epochs = 10  # Each costs as much as several steps, for its validation and its logs.

    def trainer(self, given: dict[str, Any] | None) -> dict[str, Any] | None:
        chosen = {key: value for key, value in (given or {}).items() if value is not None}
        return {"max_epochs": 6 if self.quick else self.epochs} | chosen

    @property
    def few_rows(self) -> bool:
        """A Gaussian process then beats a network, and a second thread costs more than it saves."""
        return self.n_rows <= 2_500

    @property
    def repeats(self) -> int:
        """A second draw of the folds steadies a small table's out-of-fold predictions."""
        return self.members or (
            2 if self.n_rows <= 20_000 and not (self.quick or self.aside) else 1
        )

    def kernel_rows(self, serves: bool) -> int:
        """Those that choose a Gaussian process's kernel, which costs their cube."""
        return (150 if self.quick else 260) * (2 if serves else 1)

    @property
    def learners_at_once(self) -> int:
        """On a large table one learner keeps the cores busy, and two would need much memory."""
        return 4 if self.n_rows <= 300_000 else 1

    @property
    def threads(self) -> int:
        """For each of them."""
        import torch

        return 1 if self.few_rows else torch.get_num_threads()

    @property
    def folds(self) -> FoldBudget:
        """On a large table one fold serves, and 14,000 held-out rows do for the later stages.

        With one repeat, nothing shows how much the mean of five folds gains over the one fold that
        judged each row. That fold's like then serves alone, and the calibration stays true.
        """
        if self.n_rows <= 20_000 or (self.repeats > 1 and self.n_rows <= 100_000):
            return FoldBudget(self.repeats, all_serve=self.repeats > 1 or self.quick or self.aside)
        return FoldBudget(
            1, *((4_000, 10_000) if self.quick else (14_000, 50_000)), all_serve=False
        )

    @property
    def stopping_share(self) -> float:
        """Of a fold's training rows, to tell a learner when to stop."""
        return min(0.2, 10_000 / self.n_rows)

    @property
    def networks_per_fold(self) -> int:
        """Where one fold serves alone, two members steady it."""
        return 1 if self.folds.all_serve else 2 * self.repeats

    def centre_network(self, n_folds: int) -> dict[str, Any]:
        """Much evidence can use more steps, and a large table larger ones."""
        longer = math.sqrt(max(self.n_rows / 50_000, 1))
        return {
            "members": n_folds * self.networks_per_fold,
            "steps_per_epoch": round(np.clip(self.n_rows * self.evidence / 55, 25, 110) * longer),
            "batch_size": round((128 if self.repeats > 1 else 256) * longer),
            "lr": 0.015,
            "weight_decay": 0.05,
            "activation": "hardswish",
            "patience": 5,
        }

    def boosting(self, rows: Rows) -> tuple[dict[str, Any], int]:
        """LightGBM's settings, and the most rounds. Few units support only small trees."""
        leaves = int(np.clip(math.sqrt(rows.scheme.n_units) / 3, 6, 64))
        settings = {
            "num_leaves": leaves,
            "learning_rate": 0.2 if self.quick else 0.1 if self.few_rows else 0.12,
        }
        rounds = 400 // (3 if self.quick else 1)
        return settings | ({} if self.few_rows else {"max_bin": 511}), rounds

    @property
    def refits_boosting(self) -> bool:
        """A small table cannot spare the rows that stopped the boosting."""
        return self.n_rows <= 20_000 and not self.quick

    @property
    def trees(self) -> int:
        """In each fold's forest."""
        return (
            15
            if self.quick
            else round(np.interp(self.n_rows, [500, 2_500, 10_000, 20_000], [30, 20, 20, 40]))
        )

    @property
    def patience(self) -> int:
        """Rounds without a gain after which boosting stops. Small trees gain little in a round."""
        return (25 if self.few_rows else 15) // (2 if self.quick else 1)

    # Bounds a tree at 65,535 nodes of 8 bytes.
    most_tree_rows = 32_768

    @property
    def vote_shares(self) -> list[float]:
        """The shape of the trees' votes takes thousands of rows to learn from."""
        return [] if self.few_rows else [0, 0.1, 0.5, 0.9, 1]

    @property
    def density(self) -> dict[str, Any]:
        """Here and below, ``n_rows`` counts the out-of-fold predictions."""
        steps = int(np.clip(self.n_rows // 250, 16, 120))
        batch_size = 128 if self.n_rows <= 10_000 else 256
        width = 32 if self.n_rows <= 20_000 else 64
        return {
            "batch_size": batch_size,
            "steps_per_epoch": steps,
            "width": width,
            "lr": 0.015,
            "patience": 3,
        }

    @property
    def refiner(self) -> dict[str, Any]:
        """A small table has few misses, so its refiner may move little."""
        steps, lr = (3, 1e-3) if self.few_rows else (int(np.clip(self.n_rows // 1200, 6, 32)), 2e-3)
        return {"batch_size": 256, "steps_per_epoch": steps, "width": 32, "lr": lr}

    def paper_network(self, soft: bool) -> dict[str, Any]:
        """Sharp sigmoids give rare, large gradients, which need a lower rate and a larger batch."""
        return {
            "lr": 0.03 if soft else 0.01,
            "batch_size": 64 if soft and self.few_rows else 128,
            # Few rows get short training, which curbs overfitting.
            "steps_per_epoch": int(np.clip(self.n_rows // 80, 30, 200)),
        }

    @property
    def item_network(self) -> dict[str, Any]:
        """A user's backbone is deeper than ours, and its epoch is one pass over the rows."""
        steps = max(math.ceil(self.n_rows / (self.batch_size or 32)), 1)
        return {"lr": 0.003, "batch_size": 32, "steps_per_epoch": steps}
