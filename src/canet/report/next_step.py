"""What to do after a run, as a command."""

import re
import shlex
from typing import Any, NamedTuple

import pandas as pd

from canet.evaluation.evaluation import Evaluation
from canet.model.findings import Findings
from canet.report.commands import as_typed, key_of, run_command, shell, typed
from canet.report.headline import leading_warnings


class Step(NamedTuple):
    advice: str
    command: str = ""


def next_step(rows: pd.DataFrame, run: dict[str, Any], findings: pd.DataFrame) -> Step:
    """For the rows of a plain table, as a folder holds them."""
    return step_after(Evaluation(rows, run["level"]), run, findings, Findings())


def step_after(
    evaluation: Evaluation, run: dict[str, Any], findings: pd.DataFrame, of_source: Findings
) -> Step:
    origin, settings = run.get("origin", {}), run.get("settings", {})
    model = run.get("tested_model") or f"{origin.get('folder', 'RUN')}/model"
    audited = (findings["kind"] == "audited") & (findings["cp_high"] < run["level"])
    named = (findings["kind"] == "found") | audited
    failing, short = findings[named], evaluation.verdict == "short"
    asked = [as_typed(w) for w in origin.get("overrides", []) if key_of(w) in ("within", "accept")]
    predict = shell(["task=predict", f"load={model}", "input=new.csv", *asked])
    if "unsaved" in run and run["model"] == "assessor":
        return _default_assessor(origin, settings)
    if run["model"] == "assessor":
        advice = "Next, add each row's chance of being right to new intervals from the same tool:"
        return Step(advice, predict)
    worst = failing.iloc[0] if len(failing) else None
    remedy = _remedy(run, settings, worst) if worst is not None else []
    moves = (bool(run.get("time")) or "tested_model" in run) and "unsaved" not in run
    if moves and not remedy and (short or (worst is not None and worst.get("time"))):
        return _update(run, settings, model, worst)
    if refit := _refit(run, settings, remedy, short):
        advice, *changes = refit
        is_table = settings.get("data._target_", "load_table").endswith("load_table")
        if changes[0].startswith("data.") and not is_table:
            role = key_of(changes[0]).removeprefix("data.")
            return Step(f"{advice}: split by that column, and give it as canet.Dataset({role}=).")
        if "tested_model" in run and not (origin := run.get("trained_by")):
            return Step(f"{advice}: add {shlex.join(changes)} to the command that trained it.")
        gone = _model_keys(origin) if "model=canet" in changes else []
        return Step(f"{advice}:", run_command(origin, changes, gone))
    if "unsaved" in run:
        advice = "Next, see what the default model, which can be saved, makes of the same rows:"
        return Step(advice, run_command(origin, ["model=canet"], _model_keys(origin)))
    if worst is not None:
        return Step(
            f"No setting is left that aims at the rows where {worst['group']}. More such rows, or "
            "a column that tells them apart, would help. Until then, distrust those rows when you "
            "add intervals to new ones:",
            predict,
        )
    # Tolerances from a column need a file that has the column.
    if of_source.use_without_a_file and not run.get("tolerance", {}).get("by_row"):
        coming = shell(["task=predict", f"load={model}", *asked])
        return Step(f"Next, {of_source.use_without_a_file}:", coming)
    return Step(f"Next, {of_source.use}:", predict)


def _default_assessor(origin: dict[str, Any], settings: dict[str, Any]) -> Step:
    keys = [key for key in map(key_of, origin.get("overrides", [])) if key.startswith("assessor")]
    changes = []
    if column := settings.get("data.coverage"):  # It would be one of the features.
        dropped = ",".join(map(typed, map(str, [*settings.get("data.drop", []), column])))
        changes.append(f"data.drop=[{dropped}]")
    advice = "Next, see what the default assessor makes of the same intervals:"
    return Step(advice, run_command(origin, changes, ["data.coverage", *keys]))


def _model_keys(origin: dict[str, Any]) -> list[str]:
    """Those that were typed, which another model does not take."""
    return [key for key in map(key_of, origin.get("overrides", [])) if key.startswith("model.")]


def _update(
    run: dict[str, Any], settings: dict[str, Any], model: str, worst: "pd.Series[Any] | None"
) -> Step:
    why = "" if worst is None else f"The model no longer fits the rows where {worst['group']}. "
    advice = f"{why}Next, adapt the model to recent outcomes, and again as more arrive"
    # A whole table would not do: its training rows would make the intervals too narrow.
    if not (scored := settings.get("input")):
        advice += "; recent.csv stands for a file of them"
    words = ["task=update", f"load={model}", f"input={typed(str(scored or 'recent.csv'))}"]
    return Step(f"{advice}:", shell(words))


def _remedy(run: dict[str, Any], settings: dict[str, Any], worst: "pd.Series[Any]") -> list[str]:
    """Advice that names the failing rows, and then the overrides that reach them."""
    rows, ours = f"the rows where {worst['group']}", run["model"] == "canet"
    if time := worst.get("time"):
        if "tested_model" in run:
            return []  # This is drift, which an update follows.
        if time == (run.get("time") or {}).get("name"):
            advice = (
                f"The data has drifted in {rows}, which the model did not learn from. Next, learn "
                "from those too, and then adapt with task=update as more outcomes arrive"
            )
            if not (settings.get("data.test_share") and "data.path" in settings):
                return []
            return [advice, "data.test_share=0", *(["data.split=0"] if run.get("split") else [])]
        if not run.get("time") and not settings.get("data.group"):
            advice = f"As {rows} are the latest, the data may drift. Next, test on later rows"
            return [f"{advice} than the model learns from", f"data.time={typed(time)}"]
    switch, using = ([], "") if ours else (["model=canet"], "use the default model, and ")
    by = (ours and settings.get("model.by")) or []
    by = [by] if isinstance(by, str) else by
    # New units will have other names, so calibrating by these would not reach them.
    if (column := worst["by"]) and column not in [*by, settings.get("data.group")]:
        listed = ",".join(typed(str(name)) for name in [*by, column])
        advice = f"Next, to mend {rows}, {using}make the level hold for each {column}"
        return [advice, *switch, f"model.by=[{listed}]"]
    if not ours:
        return [
            f"Next, to mend {rows}, try the default model, whose widths follow each row",
            *switch,
        ]
    if settings.get("model.shape") != "even":
        return [f"Next, to mend {rows}, aim at the level in every row", "model.shape=even"]
    return []


def _refit(
    run: dict[str, Any], settings: dict[str, Any], remedy: list[str], short: bool
) -> list[str]:
    """Advice, and then the overrides that follow it."""
    for message in leading_warnings(run):
        if key := re.search(r"set ('?data\.(?:group|time)=.*?) \(in Python", message):
            advice = "Next, test and calibrate on the rows that you will really predict"
            if remedy:  # Findings from a split that is in doubt may not outlast it.
                advice += ", and see whether the rows named above still fall short"
            return [advice, *shlex.split(key[1])]
    if remedy or not short:
        return remedy
    tunable = run["model"] == "canet_paper" and "model.loss._target_" not in settings
    if tunable and settings.get("task") != "tune":
        return ["Next, find the lambdas that reach the level", "task=tune"]
    if run["model"] != "canet":
        return ["Next, try the default model", "model=canet"]
    if settings.get("model.calibration") != "split":
        return ["Next, calibrate with an exact guarantee", "model.calibration=split"]
    return []
