"""A sweep's best setting for each task. Only validation rows choose it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from canet.report.commands import key_of, run_command
from canet.report.contests import REPEATS, TASK, label, task_name
from canet.report.next_step import Step


def compared(means: pd.DataFrame, task_keys: list[str]) -> pd.DataFrame:
    """Adds ``unbeaten``, ``closest`` and ``marked``: the closest, if it reaches the level."""
    means = means.set_axis(range(1, len(means) + 1)).assign(unbeaten=False, closest=False)
    reaches = means["val_cp"] >= means["run.level"] - 1e-9
    for _, own in means.dropna(subset="val_cp").groupby([*TASK, *task_keys]):
        own = own.sort_values(["val_iw_std", "val_cp"], ascending=[True, False])
        means.loc[own.index, "unbeaten"] = own["val_cp"] > own["val_cp"].cummax().shift(
            fill_value=-1
        )
        enough = own.index[reaches[own.index]]
        means.loc[enough[0] if len(enough) else own["val_cp"].idxmax(), "closest"] = True
    return means.assign(marked=means["closest"] & reaches)


def compared_assessors(means: pd.DataFrame, task_keys: list[str]) -> pd.DataFrame:
    """As ``compared``, with the best Brier skill out of fold as the closest."""
    means = means.set_axis(range(1, len(means) + 1))
    tasks = means.dropna(subset="val_brier_skill").groupby([*TASK, *task_keys])
    best = means.index.isin(tasks["val_brier_skill"].idxmax())
    return means.assign(unbeaten=best, closest=best, marked=best)


def recommend_assessor(
    best: pd.Series,
    jobs: pd.DataFrame,
    task_keys: list[str],
    choices: list[str],
    origin: Mapping[str, Any],
) -> Step:
    task, setting = task_name(best, task_keys), label(best, choices, short=True) or "the default"
    # A table's rows are all scored out of fold, and so there is no second figure.
    tested = f", and {best['brier_skill']:.3f} on the test rows"
    return Step(
        f"For {task}, the best estimate is that of {setting}. Its Brier skill is "
        f"{best['val_brier_skill']:.3f} out of fold"
        f"{tested * bool(jobs['run.validation_rows'].any())}:",
        _command(best, choices, origin),
    )


def _command(best: pd.Series, choices: list[str], origin: Mapping[str, Any]) -> str:
    typed = {*map(key_of, origin["overrides"]), "code"}
    untyped = [
        f"++{key}={best[key]}" for key in choices if key not in typed and best[key] and "." in key
    ]
    return run_command(origin, untyped, REPEATS)


def recommend(
    best: pd.Series,
    jobs: pd.DataFrame,
    task_keys: list[str],
    choices: list[str],
    origin: Mapping[str, Any],
) -> Step:
    """``jobs`` are those of the ``best`` setting, and ``origin`` is that of one of them."""
    task, setting = task_name(best, task_keys), label(best, choices, short=True) or "the default"
    rows, splits = int(jobs["run.validation_rows"].iloc[0]), int(best["splits"])
    basis = (
        f"{best['val_cp']:.1%} of {rows:,} validation rows"
        + f" in each of {splits} splits, on average" * (splits > 1)
    )
    if not best["marked"]:
        return Step(
            f"For {task}, no setting reaches the level. The closest is {setting}, "
            f"which held {basis}."
        )
    tested = f", and {best['cp']:.1%} of the test rows" * pd.notna(best["cp"])
    return Step(
        f"For {task}, the narrowest setting that reaches the level is {setting}. "
        f"It held {basis}{tested}:",
        _command(best, choices, origin),
    )
