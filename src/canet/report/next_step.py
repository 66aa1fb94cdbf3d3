"""What to do after a run, as a command."""

import re
import shlex
from typing import Any, NamedTuple

import pandas as pd

from canet.metrics.clusters import Clusters
from canet.metrics.intervals import hits
from canet.metrics.verdict import Observed
from canet.report.commands import as_typed, key_of, run_command, shell, typed
from canet.report.headline import leading_warnings


class Step(NamedTuple):
    advice: str
    command: str = ""


def next_step(rows: pd.DataFrame, run: dict[str, Any], findings: pd.DataFrame) -> Step:
    origin, settings = run.get("origin", {}), run.get("settings", {})
    model = run.get("tested_model") or f"{origin.get('folder', 'RUN')}/model"
    audited = (findings["kind"] == "audited") & (findings["cp_high"] < run["level"])
    named = (findings["kind"] == "found") | audited
    failing, short = findings[named], Observed.of(hits(rows), Clusters.of(rows)).high < run["level"]
    asked = [as_typed(w) for w in origin.get("overrides", []) if key_of(w) in ("within", "accept")]
    predict = shell(["task=predict", f"load={model}", "input=new.csv", *asked])
    if "unsaved" in run:
        others = [
            "data.coverage",
            *(
                key
                for key in map(key_of, origin.get("overrides", []))
                if key.startswith("assessor")
            ),
        ]
        advice = "Next, see what the default assessor makes of the same intervals:"
        column = settings.get("data.coverage")
        # Their column would be one of its features.
        dropped = ",".join(map(typed, map(str, [*settings.get("data.drop", []), column])))
        return Step(advice, run_command(origin, [f"data.drop=[{dropped}]"] * bool(column), others))
    if run["model"] == "assessor":
        advice = "Next, add each row's chance of being right to new intervals from the same tool:"
        return Step(advice, predict)
    if short and (run.get("time") or "tested_model" in run):
        return Step(
            "Next, adapt the model to recent outcomes, and again as more arrive:",
            shell(["task=update", f"load={model}", "input=recent.csv"]),
        )
    if refit := _refit(run, settings, failing, short):
        advice, *changes = refit
        is_table = settings.get("data._target_", "load_table").endswith("load_table")
        if changes[0].startswith("data.") and not is_table:
            role = key_of(changes[0]).removeprefix("data.")
            return Step(f"{advice}: split by that column, and give it as canet.Dataset({role}=).")
        if "tested_model" in run:
            return Step(f"{advice}: add {shlex.join(changes)} to the command that trained it.")
        # Another model does not take this one's keys.
        own = [key_of(w) for w in origin.get("overrides", []) if key_of(w).startswith("model.")]
        return Step(f"{advice}:", run_command(origin, changes, own * ("model=canet" in changes)))
    if forecast := run.get("forecast"):
        if forecast["known_ahead"] or run.get("tolerance", {}).get("by_row"):
            return Step("Next, forecast rows that have the columns known ahead:", predict)
        coming = shell(["task=predict", f"load={model}", *asked])
        return Step("Next, forecast the coming periods:", coming)
    return Step("Next, add intervals to new rows:", predict)


def _refit(
    run: dict[str, Any], settings: dict[str, Any], failing: pd.DataFrame, short: bool
) -> list[str]:
    """Advice, and then the overrides that follow it."""
    for message in leading_warnings(run):
        if key := re.search(r"set ('?data\.(?:group|time)=.*?) \(in Python", message):
            advice = "Next, test and calibrate on the rows that you will really predict"
            return [advice, *shlex.split(key[1])]
    tunable = run["model"] == "canet_paper" and "model.loss._target_" not in settings
    if tunable and short and settings.get("task") != "tune":
        return ["Next, find the lambdas that reach the level", "task=tune"]
    if run["model"] != "canet":
        return ["Next, try the default model", "model=canet"] if short or len(failing) else []
    by, shape = settings.get("model.by") or [], settings.get("model.shape", "narrowest")
    by = [by] if isinstance(by, str) else by
    if len(failing) and shape == "narrowest":
        return ["Next, put a floor under each row's coverage", "model.shape=balanced"]
    if columns := [name for name in failing["by"] if name and name not in by]:
        listed = ",".join(typed(str(name)) for name in [*by, columns[0]])
        return [f"Next, make the level hold for each {columns[0]}", f"model.by=[{listed}]"]
    if len(failing) and shape != "even":
        return ["Next, aim at the level in every row", "model.shape=even"]
    if short and settings.get("model.calibration") != "split":
        return ["Next, calibrate with an exact guarantee", "model.calibration=split"]
    return []
