"""Where a run is watched while it lasts, and where its results go."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.data.tables.formulas import as_inert
from canet.errors import CaNetError, CaNetWarning
from canet.estimators.base import TableEstimator
from canet.evaluation.evaluation import TableEvaluation
from canet.evaluation.findings import check_audit
from canet.evaluation.variables import audited_columns
from canet.experiments.deferred import keep_rows
from canet.experiments.folder.ownership import Ledger
from canet.experiments.folder.provenance import flat_settings
from canet.experiments.folder.record import ARTIFACTS, CHECKPOINTS
from canet.experiments.loggers.dashboard import Dashboard, Results
from canet.experiments.objective import objective_value
from canet.experiments.scoring.dropped import without_dropped
from canet.experiments.scoring.own_metrics import check_own_metrics
from canet.experiments.scoring.rows import evaluation_of
from canet.experiments.scoring.run import Run
from canet.experiments.scoring.tolerances import Asked
from canet.metrics.calibration import Binning
from canet.monitoring.counting import time_column
from canet.observer import MAIN_STAGE, Observer
from canet.report.canvas import Drawing, save_figures
from canet.report.headline import headline, leading_warnings
from canet.report.next_step import next_step
from canet.report.run_page import write_run_page
from canet.saving.files import write_json


@dataclass
class Workspace:
    folder: Path
    dashboard: Dashboard
    progress: bool | None
    checkpoint_seconds: float
    binning: Binning
    origin: dict[str, Any]  # the command, the date, and the job's provenance
    objective: str
    figure_formats: list[str]
    audit: list[str]
    warnings: list[str] = field(default_factory=list)
    asked: Asked = field(default_factory=Asked)
    levels: list[float] = field(default_factory=list)
    metrics: dict[str, Any] = field(default_factory=dict)  # the specs of the user's torchmetrics

    @property
    def report(self) -> bool:
        """False leaves the page, its figures and its rows' reasons to task=report."""
        return bool(self.origin.get("report", True))

    def check(self, data: Dataset) -> None:
        """Refuse what cannot be scored on this data, before a fit is spent."""
        self.asked.distances(data)
        check_own_metrics(self.metrics)
        if data.censored is not None and self.metrics:
            raise CaNetError(
                "metrics.NAME would take a censored outcome for the true one; with data.event, "
                "leave it out"
            )
        check_audit(data.features, data.columns, self.audit)

    def disclosed(self, data: Dataset, model: TableEstimator[Any]) -> Dataset:
        """With only the cells that the folder may hold."""
        named = audited_columns(self.audit, model.schema_.encoder.names)
        if isinstance(self.asked.within, str):
            named.append(self.asked.within)
        return without_dropped(data, model, named)

    def evaluation(
        self, model: TableEstimator[Any], rows: pd.DataFrame, data: Dataset, level: float
    ) -> TableEvaluation:
        return evaluation_of(model, rows, data, level, self.binning, self.audit)

    @contextmanager
    def watching(self) -> Iterator[Observer]:
        """Opens the dashboard, and keeps CaNet's warnings for the log and the report."""
        with warnings.catch_warnings():
            warnings.simplefilter("always", CaNetWarning)
            show = warnings.showwarning

            def keep(message: Warning | str, category: type[Warning], *more: Any) -> None:
                if not issubclass(category, CaNetWarning):
                    show(message, category, *more)
                elif str(message) not in self.warnings:
                    self.warnings.append(str(message))

            warnings.showwarning = keep  # type: ignore[assignment]
            with self.dashboard.opened():
                yield Observer(
                    self.progress,
                    self.dashboard.log_epoch,
                    self.folder / CHECKPOINTS,
                    self.checkpoint_seconds,
                    artifacts=self.folder / ARTIFACTS,
                    logger=self.dashboard.lightning_logger,
                    binning=self.binning,
                    metrics=self.metrics,
                )

    def publish(self, run: Run, observer: Observer) -> None:
        """Write the run's folder, whole or not at all, and tell the dashboard."""
        model, facts = run.model, self._facts(run)
        tables = run.contents.tables | run.evaluation.tables(run.data.target.index)
        with Ledger(self.folder, "run").staged() as scratch:
            for name, table in (tables | _epoch_tables(observer)).items():
                as_inert(table).to_csv(scratch / f"{name}.csv", index=False)
            if not {"tested_model", "unsaved"} & facts.keys():
                model.write(scratch / "model")
            if not self.report and (details := facts.get("row_details", {})).get("has_background"):
                details["deferred"] = "task=report has not worked them out"
                if "lost" not in details and "unsaved" not in facts:
                    keep_rows(run.data, tables["row_details"].index, scratch)
            (scratch / "run.log").write_text(_log(facts), encoding="utf-8")
            write_json(scratch / "run.json", facts)
            write_json(scratch / "metrics.json", run.contents.metrics)
            figures = write_run_page(scratch) if self.report else {}
            save_figures(figures, scratch, self.figure_formats)
            self._log_results(run, facts["settings"], figures)
            if (scratch / "model").exists():
                self.dashboard.log_model(model, scratch / "model")

    def _facts(self, run: Run) -> dict[str, Any]:
        """The content of ``run.json``, from which the terminal and the page take the verdict."""
        model, data, evaluation, contents = run.model, run.data, run.evaluation, run.contents
        facts = contents.facts | {
            "level": evaluation.level,
            "validation": contents.validation,
            "notes": contents.notes,
            "data": data.name,
            "generator": data.generator,
            "own_table": data.columns is not None,
            "model": model.kind,
            "target": model.schema_.target,
            "target_sd": model.schema_.target_sd,
            "columns": model.schema_.encoder.describe(),
            "warnings": self.warnings + contents.warnings,
            "time": (when := time_column(model.schema_.encoder))
            and {"name": when.name, "kind": when.kind},
            "widths_measure": "width",
            "binning": self.binning._asdict(),
            "origin": {key: value for key, value in self.origin.items() if key != "settings"},
        }
        facts["settings"] = self._resolved(model, facts)
        facts["verdict"] = headline(evaluation, facts, evaluation.findings, run.additions.verdict)
        facts["next"] = next_step(evaluation, facts, evaluation.findings, run.additions)._asdict()
        facts["leading_warnings"] = leading_warnings(facts)
        return facts

    def _log_results(self, run: Run, settings: dict[str, Any], figures: dict[str, Drawing]) -> None:
        contents = run.contents
        numbers = flat_settings({"test": contents.metrics, "validation": contents.validation})
        numbers = {name.replace(".", "/"): value for name, value in numbers.items()}
        facts = contents.facts | {"validation": contents.validation}
        if math.isfinite(objective := objective_value(self.objective, facts)):
            numbers["objective"] = objective
        self.dashboard.log_results(
            Results(settings, numbers, figures, contents.tables.get("tuning"))
        )

    def _resolved(self, model: TableEstimator[Any], facts: dict[str, Any]) -> dict[str, Any]:
        """The job's settings by dotted key, with what was tuned or chosen for those left open."""
        given = self.origin["settings"] | {"level": facts["level"]}
        if "tested_model" in facts:
            given = {k: v for k, v in given.items() if not k.startswith(("model.", "trainer."))}
            own = model.get_params(deep=False)
        else:
            own = model.resolved_settings(facts["train_rows"])
        trainer = {k: v for k, v in (own.pop("trainer") or {}).items() if k != "callbacks"}
        own = {k: v for k, v in own.items() if k not in ("level", "random_state", "columns")}
        resolved: dict[str, Any] = given | flat_settings({"model": own, "trainer": trainer})
        return resolved


def _log(facts: dict[str, Any]) -> str:
    lines = [*facts["notes"], *(f"Column {name}: {how}" for name, how in facts["columns"].items())]
    lines += [f"Warning: {message}" for message in facts["warnings"]]
    return "\n".join(lines) + "\n"


def _epoch_tables(observer: Observer) -> dict[str, pd.DataFrame]:
    stages = dict(observer.epochs)
    tables = {"history": pd.DataFrame(stages.pop(MAIN_STAGE, None) or {"epoch": []})}
    if stages:
        rows = [{"stage": stage} | row for stage, own in stages.items() for row in own]
        tables["stage_history"] = pd.DataFrame(rows)
    return tables
