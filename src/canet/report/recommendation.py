"""A task's best setting, in words: why it is the best, and whether it is better than the next."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from canet.report.commands import key_of, run_command
from canet.report.contests import REPEATS, assesses, choice_metrics, criterion_title, shortened

LEAST_SHARED_ROWS = 20
_MOST_NAMED = 3
_OF_A_SWEEP = (*REPEATS, "report", "on_change", "objective", "jobs_per_gpu")


class BestSetting(NamedTuple):
    """Without validation rows there is no ``score``, and ``setting`` is merely the first."""

    setting: str
    score: float | None = None  # the interval score in sd, the integrated Brier score, or the skill
    runner_up: str | None = None
    rows: int = 0  # the validation rows that the settings share, in a split
    on_shared: bool = False
    short: Sequence[str] = ()  # the settings that miss the level on their validation rows
    failed: Sequence[str] = ()  # those that were passed over because a job of theirs failed

    @property
    def is_best(self) -> bool:
        return self.score is not None and self.setting not in self.short


class Advice(NamedTuple):
    task: str
    verdict: str
    reasons: str = ""
    command: str = ""

    def lines(self) -> list[str]:
        return [self.verdict, *(f"  {line}" for line in (self.reasons, self.command) if line)]


def criterion(done: pd.DataFrame) -> str:
    if assesses(done):
        return "The best setting has the highest Brier skill out of fold. Test rows choose nothing."
    figure = criterion_title(done)
    return (
        f"The best setting has the lowest {figure} on validation rows, of those that do not "
        "miss the level there beyond chance. Test rows choose nothing."
    )


def recommend(
    choice: BestSetting,
    jobs: pd.DataFrame,
    pairs: pd.DataFrame,
    keys: list[str],
    origins: Mapping[str, Mapping[str, Any]],
) -> Advice:
    """``jobs`` and their ``pairs`` are those of one task, whose settings differ in ``keys``."""
    own = jobs[jobs["run.setting"] == choice.setting]
    first, name = own.iloc[0], _name(choice.setting)
    task = first["run.task"]
    if choice.score is None:
        return Advice(task, f"For {task}, there are no validation rows to choose a setting.")
    if assesses(jobs):
        verdict = f"For {task}, the best estimate is that of {name}."
        reasons = [f"Its Brier skill is {choice.score:.3f} out of fold."]
    else:
        verdict = f"For {task}, the best setting is {name}."
        reasons = [f"Its interval score is {choice.score:.3f} sd {_basis(choice)}."]
        if choice_metrics(jobs) != ["interval_score"]:
            reasons = [f"Its {criterion_title(jobs)} is {choice.score:.4f} on its validation rows."]
        if not choice.is_best:
            verdict = f"For {task}, no setting reaches the level, so none is the best."
            held = f"{own['val_cp'].mean():.1%} of its validation rows"
            return Advice(task, verdict, f"The reference is {name}, which held {held}.")
        if own["cp"].notna().any():
            below = ", which is below the level beyond chance" if first["run.missed"] else ""
            reasons.append(f"It held {own['cp'].mean():.1%} of the test rows{below}.")
    if choice.runner_up:
        verdict += " " + _against_next(choice.runner_up, pairs, jobs, reasons)
    for settings, why in ((choice.short, "missing the level"), (choice.failed, "a failed job")):
        if settings:
            named = "; ".join(map(_name, settings[:_MOST_NAMED]))
            if len(settings) > _MOST_NAMED:
                named += f"; {len(settings) - _MOST_NAMED} more"
            reasons.append(f"Passed over for {why}: {named}.")
    return Advice(task, verdict, " ".join(reasons), _command(first, keys, origins[first["folder"]]))


def _name(setting: str) -> str:
    return "the default" if setting == "default" else shortened(setting)


def _basis(choice: BestSetting) -> str:
    if choice.on_shared:
        return f"on the validation rows that the settings share, {choice.rows:,} in a split"
    return (
        f"on its own validation rows. The settings share only {choice.rows:,} in a split, and "
        f"{LEAST_SHARED_ROWS} in each are needed, so this choice is rough"
    )


def _against_next(setting: str, pairs: pd.DataFrame, jobs: pd.DataFrame, reasons: list[str]) -> str:
    """Adds the figures to ``reasons``."""
    other = f"the next, {_name(setting)}"
    found = pairs[pairs["setting"] == setting].dropna(subset="difference")
    if not len(found):
        return f"No test rows tell whether it is better than {other}."
    pair = found.iloc[0]
    if pd.isna(pair["low"]):
        if pair["difference"] == 0:
            return f"It scores the same as {other}."
        return f"The splits are too few to tell whether it is better than {other}."
    figure = criterion_title(jobs, with_unit=True)
    reasons.append(
        f"On test rows, the next one's {figure} minus its own is {pair['difference']:+.3f} "
        f"(95% limits {pair['low']:+.3f} to {pair['high']:+.3f})."
    )
    if pair["low"] <= 0 <= pair["high"]:
        return f"These {pair['splits']:.0f} splits cannot tell it from {other}."
    better = (pair["difference"] < 0) == assesses(jobs)
    return f"On test rows it is {'better' if better else 'worse'} than {other}."


def _command(job: pd.Series, keys: list[str], origin: Mapping[str, Any]) -> str:
    typed = {*map(key_of, origin["overrides"]), "code"}
    untyped = [
        f"++{key}={job[key]}" for key in keys if key not in typed and job[key] and "." in key
    ]
    return run_command(origin, untyped, _OF_A_SWEEP)
