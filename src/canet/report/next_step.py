"""What to do after a run, as a command."""

import re
import shlex
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from canet.evaluation.evaluation import Evaluation
from canet.metrics.intervals import wilson_interval
from canet.metrics.verdict import format_number
from canet.model.additions import Additions
from canet.report.commands import as_typed, key_of, run_command, shell, typed
from canet.report.headline import leading_warnings

_CLEAR_SHIFT = 0.25  # in half-widths


class Step(NamedTuple):
    advice: str
    command: str = ""


def next_step(
    evaluation: Evaluation,
    run: dict[str, Any],
    findings: pd.DataFrame,
    of_source: Additions | None = None,
) -> Step:
    of_source = of_source or Additions()
    origin, settings = run.get("origin", {}), run.get("settings", {})
    model = run.get("tested_model") or f"{origin.get('folder', 'RUN')}/model"
    audited = (findings["kind"] == "audited") & (findings["cp_high"] < run["level"])
    named = (findings["kind"] == "found") | audited
    failing, short = findings[named], evaluation.verdict == "short"
    asked = [as_typed(w) for w in origin.get("overrides", []) if key_of(w) in ("within", "accept")]

    def predict(advice: str) -> Step:
        command = shell(["task=predict", f"load={model}", "input=new.csv", *asked])
        return Step(f"{advice}; new.csv stands for your file of them:", command)

    if of_source.advice:
        return Step(of_source.advice)
    if "too_good" in run:
        return _without_forecast(run, settings)
    if "unsaved" in run and run["model"] == "assessor":
        return _default_assessor(origin, settings)
    if run["model"] == "assessor":
        return predict(
            "Next, add each row's chance of being right to new intervals from the same tool"
        )
    on_other_rows = "tested_model" in run and not run.get("tested_on_own_table")
    adapts = "censored" not in run
    if adapts and on_other_rows and short and (change := _general_change(evaluation, failing)):
        return _update(settings, model, change)
    worst = failing.iloc[0] if len(failing) else None
    remedy = _remedy(run, settings, worst) if worst is not None else []
    moves = (bool(run.get("time")) or "tested_model" in run) and "unsaved" not in run
    if adapts and moves and not remedy and (short or (worst is not None and worst.get("time"))):
        why = "" if worst is None else f"The model no longer fits the rows where {worst['group']}. "
        return _update(settings, model, why)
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
        return predict(
            f"No setting is left that aims at the rows where {worst['group']}. More such rows, or "
            "a column that tells them apart, would help. Until then, distrust those rows when you "
            "add intervals to new ones"
        )
    if short and not adapts:
        return Step(
            "Next, refit on more rows, or on recent ones, as censored outcomes allow no update."
        )
    # Tolerances from a column need a file that has the column.
    if of_source.use_without_a_file and not run.get("tolerance", {}).get("by_row"):
        coming = shell(["task=predict", f"load={model}", *asked])
        return Step(f"Next, {of_source.use_without_a_file}:", coming)
    return predict(f"Next, {of_source.use}")


def _general_change(evaluation: Evaluation, failing: pd.DataFrame) -> str:
    """What has gone wrong, unless a few groups of rows account for the whole shortfall."""
    rows = evaluation.rows
    errors, reach = rows["y"] - rows["prediction"], (rows["upper"] - rows["lower"]) / 2
    if abs(shift := errors.median()) > _CLEAR_SHIFT * reach.median():
        size = format_number(abs(shift))
        if (rows["prediction"] > 0).all():
            size = f"{abs((errors / rows['prediction']).median()):.0%}"
        side = "above" if shift > 0 else "below"
        return f"The outcomes have moved: they are typically {size} {side} their predictions. "
    found = failing[failing["kind"] == "found"]
    if len(found) and (others := len(rows) - found["rows"].sum()) > len(rows) / 2:
        held = (evaluation.hit.sum() - (found["cp"] * found["rows"]).sum()) / others
        if wilson_interval(np.clip(held, 0, 1), np.array(others))[1] >= evaluation.level:
            return ""
    return "The model no longer fits these rows. "


def _without_forecast(run: dict[str, Any], settings: dict[str, Any]) -> Step:
    advice = "Next, unless you know that the forecast was made without these outcomes"
    key = f"data.{run['too_good'].get('role', 'forecast')}"
    if "tested_model" in run or key not in settings:
        return Step(f"{advice}, train and test again with forecasts that were.")
    changes = [_dropping(settings, run["too_good"]["column"]), f"{key}=null"]
    advice += ", replace it with one that was, or train without it:"
    return Step(advice, run_command(run.get("origin", {}), changes))


def _dropping(settings: dict[str, Any], column: str) -> str:
    names = map(str, [*(settings.get("data.drop") or []), column])
    return f"data.drop=[{','.join(map(typed, names))}]"


def _default_assessor(origin: dict[str, Any], settings: dict[str, Any]) -> Step:
    keys = [key for key in map(key_of, origin.get("overrides", [])) if key.startswith("assessor")]
    changes = []
    if column := settings.get("data.coverage"):  # It would be one of the features.
        changes.append(_dropping(settings, column))
    advice = "Next, see what the default assessor makes of the same intervals:"
    return Step(advice, run_command(origin, changes, ["data.coverage", *keys]))


def _model_keys(origin: dict[str, Any]) -> list[str]:
    """Those that were typed, which another model does not take."""
    return [key for key in map(key_of, origin.get("overrides", [])) if key.startswith("model.")]


def _update(settings: dict[str, Any], model: str, why: str) -> Step:
    advice = (
        f"{why}Next, refit on recent rows, or else update the model with their outcomes, and "
        "again as more arrive"
    )
    # A whole table would not do: its training rows would make the intervals too narrow.
    if not (scored := settings.get("input")):
        advice += "; recent.csv stands for a file of them"
    words = ["task=update", f"load={model}", f"input={typed(str(scored or 'recent.csv'))}"]
    return Step(f"{advice}:", shell(words))


def _remedy(run: dict[str, Any], settings: dict[str, Any], worst: "pd.Series[Any]") -> list[str]:
    """Advice that names the failing rows, and then the overrides that reach them."""
    rows, ours = f"the rows where {worst['group']}", run["model"] == "canet"
    on_all_rows = ["data.test_share=0", *(["data.split=0"] if run.get("split") else [])]
    if time := worst.get("time"):
        if "tested_model" in run:
            return []  # This is drift, which an update follows.
        if time == (run.get("time") or {}).get("name"):
            later = "refit" if "censored" in run else "adapt with task=update"
            advice = (
                f"The data has drifted in {rows}, which the model did not learn from. Next, learn "
                f"from those too, and then {later} as more outcomes arrive"
            )
            if not (settings.get("data.test_share") and "data.path" in settings):
                return []
            return [advice, *on_all_rows]
        if not run.get("time") and not settings.get("data.group"):
            advice = f"As {rows} are the latest, the data may drift. Next, test on later rows"
            return [f"{advice} than the model learns from", f"data.time={typed(time)}"]
    # A series that has changed course was sound in the backtests, by which model.by calibrates.
    if worst["by"] in (settings.get("data.series") or []) and run.get("test_rows"):
        advice = (
            f"Distrust {rows}. Next, learn from the test rows too, and then check that series "
            "with task=update as more outcomes arrive"
        )
        return [advice, *on_all_rows]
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
    if settings.get("model.shape") != "even" and "censored" not in run:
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
    if settings.get("model.calibration") != "split" and "censored" not in run:
        return ["Next, calibrate with an exact guarantee", "model.calibration=split"]
    return []
