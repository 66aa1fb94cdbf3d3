"""What a finished sweep found, as its dashboard needs it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from canet.report.contests import assesses
from canet.report.page import Section
from canet.report.rankings import Ranking
from canet.report.recommendation import BestSetting

_AT_TOLERANCE = ["within_cp", "accepted_share", "accepted_cp"]
_CENSORED = ["integrated_brier", "km_gap", "unbounded"]
_SHOWN = [
    "cp",
    "interval_score_std",
    *_CENSORED,
    "iw_std",
    *_AT_TOLERANCE,
    "ece1",
    "brier_skill",
    "val_cp",
]
_SHOWN_OF_ASSESSORS = [
    "brier_skill",
    "val_brier_skill",
    "coverage_mae",
    "ece1",
    "auroc",
    "brier_skill_exact",
]


@dataclass(frozen=True)
class Sweep:
    folder: Path
    jobs: pd.DataFrame  # a row for each, with its keys, its figures, and facts named ``run.*``
    keys: list[str]
    origins: dict[str, dict[str, Any]]  # of the finished jobs, by folder
    choices: dict[str, BestSetting]  # by task
    rankings: list[Ranking]
    ensembles: pd.DataFrame
    pairs: pd.DataFrame  # the paired differences in the deciding figure
    comparison: pd.DataFrame  # the same, to be read
    sections: list[Section]  # which come first
    cautions: list[str]
    not_started: int  # jobs that were planned, and have no row
    stopped: bool  # False if it may still be running

    @property
    def is_provisional(self) -> bool:
        return bool(self.not_started or (self.jobs["status"] == "unfinished").any())

    @property
    def extent(self) -> str:
        done, planned = (self.jobs["status"] == "done").sum(), len(self.jobs) + self.not_started
        text = f"{done:,} of {planned:,} jobs finished."
        if not self.is_provisional:
            return text
        state = "was stopped" if self.stopped else "was stopped, or is still running"
        return f"{text} The sweep {state}, so all results are provisional. Its command resumes it."

    @property
    def done(self) -> pd.DataFrame:
        return self.jobs[self.jobs["folder"].isin(list(self.origins))]

    @property
    def shown(self) -> list[str]:
        """The figures of its tables, the deciding ones first."""
        names = _SHOWN_OF_ASSESSORS if assesses(self.done) else _SHOWN
        return [name for name in names if name in self.jobs and self.jobs[name].notna().any()]

    @property
    def varied(self) -> list[str]:
        return [key for key in self.keys if self.jobs[key].nunique() > 1]

    @property
    def ensemble_figures(self) -> pd.DataFrame:
        """The ensembles, with their scores in standard deviations too."""
        table, spread = self.ensembles, self.jobs.set_index("folder")["run.target_sd"]
        in_sd = [spread[members[0]] or float("nan") for members in table["members"]]
        return table.assign(interval_score_std=table["interval_score"].astype(float) / in_sd)
