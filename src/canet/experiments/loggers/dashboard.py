"""Where a run is watched from, besides its folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from canet.estimators.base import TableEstimator
from canet.report.canvas import Drawing


@dataclass(frozen=True)
class RunLabel:
    name: str
    group: str | None
    folder: Path  # one for a whole sweep, as W&B's viewers do not look into subfolders
    config: dict[str, Any]
    job_folder: Path
    run_id: str  # which a resumed job keeps


@dataclass(frozen=True)
class Results:
    settings: dict[str, Any]  # resolved and tuned, by dotted key
    numbers: dict[str, float]
    figures: dict[str, Drawing]
    tuning: pd.DataFrame | None


@dataclass
class Dashboard:
    """No dashboard: the run's folder holds everything."""

    label: RunLabel

    @property
    def lightning_logger(self) -> Any:
        """For the user's callbacks."""
        return None

    @contextmanager
    def opened(self) -> Iterator[None]:
        yield

    def log_epoch(self, stage: str, row: dict[str, float]) -> None:
        pass

    def log_model(self, model: TableEstimator[Any], saved: Path) -> None:
        """``saved`` holds the model, but only during the call."""

    def log_results(self, results: Results) -> None:
        pass
