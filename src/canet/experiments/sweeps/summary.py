"""A sweep's summary, made from whatever jobs its folder holds."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from canet.experiments.folder.ownership import PROGRESS, RANKINGS, Ledger
from canet.experiments.folder.record import FIGURES, Record, distinct_jobs, job_records
from canet.experiments.folder.results import write_summary_csv
from canet.experiments.objective import LAMBDAS_DO_LITTLE, choice_metric
from canet.experiments.sweeps.choice import choose, with_misses
from canet.experiments.sweeps.comparison import compare, deciding, readable, write_comparison
from canet.experiments.sweeps.ensembles import VALIDATION_FIGURES, ensemble_rows
from canet.experiments.sweeps.paper_results import paper_sections
from canet.experiments.sweeps.plan import Plan
from canet.experiments.sweeps.ranking import over_tasks, rankings, write_rankings
from canet.experiments.sweeps.settings import job_settings
from canet.metrics.censoring import SURVIVAL_METRICS
from canet.metrics.conditional import CONDITIONAL_METRICS
from canet.metrics.intervals import METRICS
from canet.report.canvas import save_figures
from canet.report.contests import entered
from canet.report.saved import origin_of
from canet.report.sweep_page import write_sweep_page
from canet.report.sweep_results import Sweep
from canet.saving.files import read_json

_FACTS = ("data", "target", "target_sd", "model", "level", "split", "generator", "data_digest")
_SIZES = ("train_rows", "test_rows", "fit_cpu_seconds")


def summarise(folder: Path, figure_formats: Sequence[str] = ()) -> list[str]:
    """Write the sweep's tables and ``report.html``. Returns lines to show."""
    folders, plan = job_records(folder), Plan.read(folder) or Plan()
    records, not_started = distinct_jobs(folders), plan.not_started(folders)
    runs = {job: _run(job, record) for job, record in records.items()}
    settings, keys, implied = job_settings(records, runs)

    def order(job: Path) -> list[Any]:
        return [*(_natural(settings.at[job, key]) for key in keys), job.name]

    ordered = sorted(records, key=order)
    results = pd.DataFrame([_row(job, records[job], runs[job]) for job in ordered], index=ordered)
    jobs = settings.loc[ordered, keys].join(results).reset_index(drop=True)
    figures = [
        name
        for name in jobs
        if name.startswith(("coverage_mae", "brier_skill_exact", "within_", "accepted_", "val_"))
        or name in ("unbounded", *SURVIVAL_METRICS)
    ]
    summary = jobs[[*keys, *METRICS, *figures, *CONDITIONAL_METRICS, "status", "reason", "folder"]]
    jobs = with_misses(folder, entered(jobs, keys))
    done = jobs[(jobs["status"] == "done") & jobs["run.data"].notna()]
    choices, ranked, ledger = choose(folder, jobs), rankings(jobs), Ledger(folder, "sweep")
    with ledger.staged() as scratch:
        ensembles = ensemble_rows(folder, scratch, done, keys)
        further = settings.loc[ordered, implied].reset_index(drop=True)
        whole = pd.concat([summary.iloc[:, :-3], further, summary.iloc[:, -3:]], axis=1)
        write_summary_csv(whole, scratch / "summary.csv")
        write_summary_csv(ensembles.drop(columns="members"), scratch / "ensembles.csv")
        write_comparison(comparison := compare(done, choices), over_tasks(jobs), scratch)
        write_rankings(ranked, scratch)
        sections, cautions = paper_sections(folder, scratch, done), _cautions(done, keys, records)
        origins = {job.name: origin_of(job, run) for job, run in runs.items() if run}
        sweep = Sweep(
            folder=folder,
            jobs=jobs,
            keys=keys,
            origins=origins,
            choices=choices,
            rankings=ranked,
            ensembles=ensembles,
            pairs=deciding(comparison),
            comparison=readable(comparison),
            sections=sections,
            cautions=cautions,
            not_started=not_started,
            stopped=plan.stopped,
        )
        advice, drawn = write_sweep_page(scratch / "report.html", sweep)
        save_figures(drawn, scratch, figure_formats)
    for name in (PROGRESS, *(() if ranked else RANKINGS)):
        ledger.remove(name)

    counts = ", ".join(f"{n} {status}" for status, n in jobs["status"].value_counts().items())
    lines = [section.as_text() for section in sections] or advice
    if sweep.is_provisional:
        lines = [sweep.extent, *lines]
    if not_started:
        counts += f", {not_started} not started"
    lines += [line for ranking in ranked for line in ("", ranking.as_text())]
    lines += cautions
    lacking = jobs[(jobs["reason"] != "") & jobs["status"].isin(["done", "incomplete"])]
    lines = [*lines, *(f"{job.folder}: {job.reason}" for job in lacking.itertuples())]
    return [*lines, f"Jobs: {counts}. Ensembles: {len(ensembles)}."]


def _natural(text: str) -> tuple[int, float, str]:
    number = re.fullmatch(r"[+-]?\d+\.?\d*(e[+-]?\d+)?", text)
    return (0, float(text), "") if number else (1, 0.0, text)


def _cautions(done: pd.DataFrame, keys: list[str], records: dict[Path, Record]) -> list[str]:
    lines = []
    if untyped := [
        key for key in keys if all(key not in each.overrides for each in records.values())
    ]:
        lines.append(f"The jobs also differ in {', '.join(untyped)}, and are kept apart by that.")
    if "code" in untyped:
        lines.append(
            "A method that ran with two versions of the code counts as two settings, and each may "
            "lack splits or tables. To join them, repeat the whole sweep with on_change=rerun."
        )
    default = done[done["run.model"] == "canet"]
    if any(default[key].nunique() > 1 for key in ("model.lambda1", "model.lambda3") if key in keys):
        lines.append(LAMBDAS_DO_LITTLE)
    return lines


def _status(job: Path, record: Record) -> str:
    return "incomplete" if set(record.missing(job)) & set(FIGURES) else record.status


def _run(job: Path, record: Record) -> dict[str, Any]:
    finished = _status(job, record) == "done" and (job / "run.json").exists()
    return read_json(job / "run.json") if finished else {}


def _row(job: Path, record: Record, run: dict[str, Any]) -> dict[str, Any]:
    missing, status = record.missing(job), _status(job, record)
    scored = run or (status == "done" and "metrics.json" in record.results)
    metrics = read_json(job / "metrics.json") if scored else {}
    figures = [*VALIDATION_FIGURES, choice_metric(run)]
    if run.get("model") == "assessor":
        figures.append("brier_skill")
    metrics |= {f"val_{k}": run.get("validation", {}).get(k) for k in figures}
    return {
        **dict.fromkeys((*METRICS, *CONDITIONAL_METRICS), float("nan")),
        **{name: float("nan") if value is None else value for name, value in metrics.items()},
        "status": status,
        "reason": f"{', '.join(missing)} missing; remove the job's folder to run it again"
        if missing
        else record.reason,
        "folder": job.name,
        "run.ensemble": record.ensemble,
        "run.choice_metric": choice_metric(run) if run else None,
        **{f"run.{name}": run.get(name) for name in (*_FACTS, *_SIZES)},
    }
