"""task=predict: a saved model's columns added to a table, a chunk at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from canet.data.sets.table import open_table
from canet.data.tables.names import fold, match_column
from canet.data.tables.novelty import Novelty
from canet.data.tables.times import as_written
from canet.data.tables.writing import Rows, with_columns, write_table
from canet.errors import CaNetError
from canet.estimators.assessor import CoverageAssessor
from canet.estimators.interface import IntervalMethod
from canet.evaluation.evaluation import Metrics
from canet.experiments.caught import caught_warnings
from canet.experiments.outcomes import read_features
from canet.experiments.predicting.answers import Answers, Chunk, CoverageAnswers, IntervalAnswers
from canet.experiments.predicting.known import KnownOutcomes
from canet.experiments.predicting.request import Request
from canet.experiments.predicting.together import Together, sample_columns
from canet.monitoring.verdict import DriftVerdict
from canet.monitoring.watch import Watch
from canet.observer import Observer
from canet.saving.files import write_json


@dataclass
class Predicted:
    rows: int = 0
    totals: int | None = None  # how many were written in place of the rows
    scored: int = 0
    metrics: Metrics | None = None
    verdict: DriftVerdict | None = None
    warnings: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # on the tolerance and the accepted rows


def predict_file(
    model: IntervalMethod[Any] | CoverageAssessor,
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
    name = file.path.name
    _refuse_overwriting(output, file.path, model_folder)
    answers: Answers
    totals, together = request.totals is not None, None
    if isinstance(model, CoverageAssessor):
        answers = CoverageAnswers(model, request, settings)
    else:
        answers = IntervalAnswers(model, request, output, progress)
        if totals or request.samples:
            together = Together(model, request.totals or [], name)
    result, novelty = Predicted(), Novelty()
    known, watch = KnownOutcomes(answers, settings["target"]), Watch(model)
    encoder, reader = model.schema_.encoder, None
    added = answers.columns + sample_columns(request.samples)

    def chunks() -> Iterator[Rows]:
        nonlocal reader
        with Observer(progress).bar("predicting", 100, "%") as bar:
            for cells, original in file.chunks_and_originals():
                reader = reader or encoder.reader(cells.columns, rules, file.separator == ";")
                _refuse_clashes([] if totals else added, cells, name)
                chunk = Chunk(cells, read_features(model, cells, file, reader), reader)
                if together:
                    together.add(cells, chunk.features)
                with file.named_in_errors():
                    rows = answers.answer(chunk, novelty)
                group = encoder.rules.group and match_column(encoder.rules.group, cells)
                watch.add(chunk.features, cells[group] if group else None)
                known.add(chunk, rows, result.rows)
                result.rows += len(cells)
                if not totals:
                    yield with_columns(original, rows[answers.columns])
                bar.update(round(100 * file.progress) - bar.n)
        if together and totals:
            # Unusual rows are counted above.
            table = together.totals(answers.level, request.side, Novelty())
            result.totals = len(table)
            yield table

    parts = _with_samples(chunks(), together, request) if together and not totals else chunks()
    write_table(output, parts, verbatim=file.is_text and not totals)
    scored, result.metrics, result.verdict = known.judged(request, name)
    if result.metrics:
        write_json(run_folder / "metrics.json", result.metrics)
    result.scored, result.lines = known.count, answers.lines(scored)
    notes = set(together.warnings if together else ())
    result.warnings = [known.refusal] if known.refusal else []
    result.warnings += watch.warnings() + answers.warnings() + sorted(notes | known.warnings)
    result.warnings += novelty.messages() + (reader.messages() if reader else [])
    return result


def predict_future(
    model: IntervalMethod[Any],
    model_folder: Path,
    output: Path,
    request: Request,
    progress: bool | None = False,
) -> Predicted:
    """The rows that the model's source knows to be coming, for which no file is needed."""
    with caught_warnings() as said:
        rows, encoder = model.source_.rows_without_a_file(), model.schema_.encoder
    _refuse_overwriting(output, None, model_folder)
    answers = IntervalAnswers(model, request, output, progress)
    result, novelty = Predicted(len(rows)), Novelty()
    together = Together(model, request.totals or [], "the table of coming periods")
    together.add(rows, rows)
    if request.totals is None:
        _refuse_clashes(
            answers.columns + sample_columns(request.samples), rows, "the training table"
        )
        cells = as_written(encoder, rows)
        added = answers.answer(Chunk(cells, rows, encoder.reader(rows.columns)), novelty)
        table = pd.concat([cells, added], axis=1)
        result.lines, result.warnings = answers.lines(None), answers.warnings()
    else:
        table = together.totals(answers.level, request.side, novelty)
        result.totals = len(table)
    result.warnings += said + novelty.messages()
    parts = iter([table])
    write_table(output, _with_samples(parts, together, request) if request.samples else parts)
    result.warnings = together.warnings + result.warnings
    return result


def _with_samples(parts: Iterable[Rows], together: Together, request: Request) -> Iterator[Rows]:
    """No part is written before all have been read."""
    parts, start = list(parts), 0
    draws = together.samples(int(request.samples or 0), request.seed)
    for part in parts:
        own, start = draws[start : start + len(part)], start + len(part)
        yield with_columns(part, own.set_axis(getattr(part, "index", own.index)))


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
