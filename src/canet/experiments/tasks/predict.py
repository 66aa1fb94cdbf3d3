"""task=predict: a saved model's columns added to a table, a chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from canet.data.sets.table import open_table
from canet.data.tables.cells import CellReader
from canet.data.tables.inputs import read_bounds
from canet.data.tables.novelty import Novelty
from canet.data.tables.rules import find_column, fold, match_column
from canet.data.tables.times import as_written
from canet.data.tables.writing import Rows, holds_plain_text, with_columns, write_table
from canet.errors import CaNetError
from canet.estimators.assessor import CoverageAssessor
from canet.experiments.acceptances import Acceptances
from canet.experiments.folder.results import as_inert
from canet.experiments.outcomes import read_features, target_column, with_outcomes
from canet.experiments.reasons import why_column, why_lines
from canet.experiments.request import Request
from canet.experiments.scoring import Scoring, scored_rows
from canet.experiments.tolerances import accepted_metrics
from canet.experiments.totals import Totals
from canet.metrics.intervals import hits
from canet.monitoring.drift import DriftTest
from canet.monitoring.verdict import Verdict, judge
from canet.monitoring.watch import Watch
from canet.observer import Observer
from canet.predictions.intervals import Intervals
from canet.saving.files import write_json

_MOST_SCORED_ROWS = 5_000_000


@dataclass
class Predicted:
    rows: int = 0
    totals: int | None = None  # how many were written in place of the rows
    scored: int = 0
    metrics: dict[str, float | None] | None = None
    verdict: Verdict | None = None
    warnings: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # on the tolerance and the accepted rows


def predict_file(
    model: Any,
    model_folder: Path,
    source: Path,
    output: Path,
    request: Request,
    settings: dict[str, Any],
    run_folder: Path,
    progress: bool | None,
) -> Predicted:
    """``settings`` are the keys of ``conf/data/table.yaml``."""
    file, rules = open_table(source, settings)
    _refuse_overwriting(output, file.path, model_folder)
    request, level = request.checked(model), request.level_of(model)
    added = request.columns(model)
    result, novelty, outcomes = Predicted(), Novelty(), []
    encoder, reader, notes = model.schema_.encoder, None, set[str]()
    totals = None if request.totals is None else Totals(model, request.totals, file.path.name)
    acceptances, watch = Acceptances(model, request), Watch(model)

    def chunks() -> Iterator[Rows]:
        nonlocal reader
        with Observer(progress).bar("predicting", 100, "%") as bar:
            for chunk, original in file.chunks_and_originals():
                reader = reader or encoder.reader(chunk.columns, rules, file.separator == ";")
                _refuse_clashes([] if totals else added, chunk, file.path.name)
                features = read_features(model, chunk, file, reader)
                if totals:
                    totals.add(chunk, features)
                with file.named_in_errors():
                    rows = _predict(model, chunk, features, reader, request, settings, novelty)
                acceptances.add(chunk, features, rows, reader)
                group = encoder.rules.group and match_column(encoder.rules.group, chunk)
                watch.add(features, chunk[group] if group else None)
                if not result.warnings and result.scored < _MOST_SCORED_ROWS:
                    try:
                        target = target_column(model, chunk, settings["target"])
                        known = _with_outcomes(model, chunk, features, rows, reader, target, notes)
                    except CaNetError as error:
                        result.warnings.append(f"the file was not scored: {error}")
                    else:
                        outcomes.append(known.set_axis(result.rows + known.index))
                        result.scored += len(known)
                result.rows += len(chunk)
                if request.explain:
                    why = why_column(model, request, chunk, features, output, progress, notes)
                    rows = rows.assign(why=why)
                if not totals:
                    yield with_columns(original, rows[added])
                bar.update(round(100 * file.progress) - bar.n)
        if totals:
            table, said = totals.table(level, Novelty())  # The unusual rows are counted above.
            result.totals = len(table)
            notes.update(said)
            yield _as_text(table, output)

    write_table(output, chunks())
    scored = None
    if result.scored and not result.warnings:
        scored = pd.concat(outcomes)
        outcomes.clear()
        result.metrics = Scoring(level, request.binning).metrics(model, scored)
        if request.side != "both":
            result.metrics |= dict.fromkeys(("iw", "iw_std", "interval_score"))
        if request.within is None:
            result.verdict = _verdict(model, scored, level, file.path.name)
        else:  # These bounds were not made for the level, so nothing is measured against it.
            result.metrics |= dict.fromkeys(("interval_score", "brier_skill_level"))
        result.metrics |= accepted_metrics(scored)
        write_json(run_folder / "metrics.json", result.metrics)
    result.lines = acceptances.lines(scored) + why_lines(model, request)
    result.warnings += watch.warnings() + acceptances.warnings()
    result.warnings += sorted(notes) + novelty.messages() + (reader.messages() if reader else [])
    return result


def predict_future(
    model: Any, model_folder: Path, output: Path, request: Request, progress: bool | None = False
) -> Predicted:
    """Every series' coming periods, for a forecaster that needs no file."""
    rows, name = model.source_.rows_without_a_file(), "the table of coming periods"
    _refuse_overwriting(output, None, model_folder)
    request, result = request.checked(model), Predicted(len(rows))
    novelty, notes = Novelty(), set[str]()
    if request.totals is None:
        _refuse_clashes(request.columns(model), rows, "the training table")
        reader = model.schema_.encoder.reader(rows.columns)
        added = request.answer(model, rows, rows, reader, novelty)
        table = pd.concat([as_written(model.schema_.encoder, rows), added], axis=1)
        if request.explain:
            table["why"] = why_column(model, request, table, rows, output, progress, notes)
        acceptances = Acceptances(model, request)
        acceptances.add(rows, rows, added, reader)
        result.lines, result.warnings = acceptances.lines(), acceptances.warnings()
        result.lines += why_lines(model, request)
    else:
        totals = Totals(model, request.totals, name)
        totals.add(rows, rows)
        table, result.warnings = totals.table(request.level_of(model), novelty)
        result.totals = len(table)
    result.warnings += sorted(notes) + novelty.messages()
    write_table(output, iter([_as_text(table, output)]))
    return result


def _as_text(table: pd.DataFrame, output: Path) -> pd.DataFrame:
    return as_inert(table) if holds_plain_text(output) else table


def _refuse_overwriting(output: Path, source: Path | None, model_folder: Path) -> None:
    places = [place for place in (output.resolve(), *output.resolve().parents) if place.exists()]
    for kept, what in (
        (source, "in the input folder" if source and source.is_dir() else "the input file"),
        (model_folder.expanduser(), "in the model's folder"),
    ):
        if kept and kept.exists() and any(place.samefile(kept) for place in places):
            raise CaNetError(f"output is {what}, {kept}; choose another name")


def _refuse_clashes(added: list[str], chunk: pd.DataFrame, name: str) -> None:
    if clashes := [column for column in chunk if fold(column) in map(fold, added)]:
        raise CaNetError(
            f"{name} already has a column {clashes[0]!r}, which the output adds; rename it"
        )


def _predict(
    model: Any,
    chunk: pd.DataFrame,
    features: pd.DataFrame,
    reader: CellReader,
    request: Request,
    settings: dict[str, Any],
    novelty: Novelty,
) -> pd.DataFrame:
    """The chunk's intervals and coverage."""
    if not isinstance(model, CoverageAssessor):
        return request.answer(model, chunk, features, reader, novelty)
    given = zip(("lower", "upper"), model.state_.bound_names, strict=True)
    columns = {key: find_column(settings[key] or saved, chunk) for key, saved in given}
    rows = pd.DataFrame({key: read_bounds(reader, chunk[c]) for key, c in columns.items()})
    whole = rows.dropna()
    coverage = model.predict(
        features.loc[whole.index], whole["lower"], whole["upper"], novelty=novelty
    )
    return rows.assign(coverage=pd.Series(coverage, whole.index))


def _with_outcomes(
    model: Any,
    chunk: pd.DataFrame,
    features: pd.DataFrame,
    rows: pd.DataFrame,
    reader: CellReader,
    target: str | None,
    notes: set[str],
) -> pd.DataFrame:
    """The rows that can be judged, by their position in the chunk."""
    y = reader.numbers(chunk[target]) if target else pd.Series(np.nan, chunk.index)
    known = np.flatnonzero(y.notna() & rows["lower"].notna() & rows["upper"].notna())
    if not len(known):
        return rows[:0].reset_index(drop=True)
    chunk, features, y = chunk.iloc[known], features.iloc[known], y.iloc[known]
    data, messages = with_outcomes(model, "", chunk, features, y, reader)
    notes.update(messages)
    rows = rows.iloc[known].filter([*Intervals._fields, "accepted"]).reset_index(drop=True)
    if model.updates_:
        fitted = model.predictions(features, Novelty()).updated(None)
        lower, upper, *_ = fitted.intervals(model.updates_.adaptation.level)
        rows["fitted_hit"] = y.between(lower, upper).to_numpy()
    rows = scored_rows(rows, data, None if isinstance(model, CoverageAssessor) else model)
    rows = rows if model.updates_ else rows.assign(fitted_hit=hits(rows))
    return rows.set_axis(known[rows.index]).dropna(subset=rows.columns.intersection(["moment"]))


def _verdict(model: Any, scored: pd.DataFrame, level: float, name: str) -> Verdict:
    """As an update would give it. The test's new state is not kept."""
    updates = model.updates_
    test, tracked = (updates.drift, updates.adaptation.level) if updates else (DriftTest(), level)
    verdict = judge(scored, level, model.schema_, test, tracked, name)
    if not isinstance(model, CoverageAssessor):
        return verdict
    # The intervals are another tool's, so no update or refit of ours can mend them.
    drift = "No drift was found."
    if verdict.test.alarm:
        drift = (
            f"Drift: the intervals have missed too often since about {verdict.test.onset}. "
            "Recalibrate the tool that made them, and run task=assess again."
        )
    return replace(verdict, drift=drift)
