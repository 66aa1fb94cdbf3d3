"""The paper's tables and figures from a sweep's jobs, beside the published values."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from canet.data.tables.strings import read_csv
from canet.experiments.folder.results import write_summary_csv
from canet.experiments.sweeps import published, table1
from canet.metrics.calibration import ece
from canet.metrics.intervals import hits
from canet.report import paper_figures
from canet.report.contests import over_splits, with_error
from canet.report.page import Section

_NOTE = "Means over splits ± standard errors, on test rows."
_THREE_PUBLISHED = f"{_NOTE} Published: CP / IW / ECE1 %."


class _Result(NamedTuple):
    section: Section
    latex: str = ""


def paper_sections(folder: Path, into: Path, jobs: pd.DataFrame) -> list[Section]:
    """A section for each experiment among the finished ``jobs``, saved as ``into``/NAME.csv."""
    sections = []
    for name, build in _EXPERIMENTS.items():
        if "experiment" in jobs and len(own := jobs[jobs["experiment"] == name]):
            section, latex = build(folder, own.assign(data=own["run.data"], model=own["run.model"]))
            write_summary_csv(section.table, into / f"{name}.csv")
            if latex:
                (into / f"{name}.tex").write_text(latex, encoding="utf-8")
            for figure in section.figures.values():
                (into / f"{name}.png").write_bytes(figure.render("png"))
            sections.append(section)
    return sections


def _means(jobs: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Also the other keys that were swept: jobs with different settings are never pooled."""
    typed = jobs.columns[: jobs.columns.get_loc("cp")].difference([*keys, "seed", "data.split"])
    others = [key for key in typed if key not in ("data", "model") and jobs[key].nunique() > 1]
    # The paper gives synthetic widths in the target's units.
    width = jobs["iw"].where(jobs["data"].str.startswith("synthetic"), jobs["iw_std"])
    return over_splits(jobs.assign(width=width), [*keys, *others]), others


def _table(means: pd.DataFrame, keys: list[str], cited: list[str], *more: str) -> pd.DataFrame:
    columns = {"CP": with_error(means, "cp"), "IW": with_error(means, "width")}
    columns["ECE1 %"] = with_error(means, "ece1", 2, 100)
    columns |= {name: with_error(means, name, 4) for name in more if name in means}
    return means[[*keys, "splits"]].assign(**columns, published=cited)


def _cite(values: tuple[float, ...] | None) -> str:
    return " / ".join(f"{value:.2f}" for value in values or ())


def _table1(folder: Path, jobs: pd.DataFrame) -> _Result:
    means, others = _means(jobs, ["data", "model"])
    keys = ["data", "model", *others]
    places = {name: place for place, name in enumerate(published.METHODS)}
    means = means.assign(place=means["model"].map(places)).sort_values(["data", "place"])
    means = table1.with_lambdas(means, folder, jobs, keys)
    pairs = zip(means["data"], means["model"], strict=True)
    cited = [_cite(published.TABLE1.get(data, {}).get(model)) for data, model in pairs]
    table = _table(means, keys, cited)
    for name, cells in table1.lambda_columns(means).items():
        table.insert(table.columns.get_loc("published"), name, cells)
    text = (
        f"{_NOTE} A lambda is the median over the jobs, with their range. Published: CP / IW. "
        "table1.tex has the paper's layout."
    )
    section = Section("Table 1", text, table.join(table1.published_columns(means)))
    return _Result(section, table1.as_latex(means, others))


def _ladders(name: str, folder: Path, jobs: pd.DataFrame) -> _Result:
    rung = jobs["rung"].replace("", "0").astype(int) if "rung" in jobs else 0
    means, others = _means(jobs.assign(rung=rung), ["data", "rung"])
    places = zip(means["data"], means["rung"], strict=True)
    rungs = [published.LADDERS[name][data][place] for data, place in places]
    means[["lambda1", "published_cp", "published_width"]] = [rung[:3] for rung in rungs]
    table = _table(means, ["data", "lambda1", *others], [_cite(rung[1:]) for rung in rungs])
    figure = {"Coverage and width against lambda1": paper_figures.ladders(means)}
    return _Result(Section(f"Table {name[-1]}", _THREE_PUBLISHED, table, figure))


def _figure2(folder: Path, jobs: pd.DataFrame) -> _Result:
    means, others = _means(jobs, ["data", "model"])
    cited = [
        _cite(published.FIGURE2.get(data) if model == "canet_paper" else None)
        for data, model in zip(means["data"], means["model"], strict=True)
    ]
    table = _table(
        means, ["data", "model", *others], cited, "coverage_mae", "coverage_mae_constant"
    )
    first = jobs.drop_duplicates(["data", "model"]).set_index(["model", "data"])["folder"]
    drawn = {
        key: folder / job
        for key, job in first.items()
        if all((folder / job / name).exists() for name in ("band.csv", "points.csv"))
    }
    title = "Intervals and coverage, on the first split"
    figures = {title: paper_figures.bands(drawn)} if drawn else {}
    return _Result(Section("Figure 2", _THREE_PUBLISHED, table, figures))


def _figure3(folder: Path, jobs: pd.DataFrame) -> _Result:
    rows = {job: read_csv(folder / job / "predictions.csv") for job in jobs["folder"]}
    rows = {job: own for job, own in rows.items() if len(own) and own["coverage"].notna().all()}
    bins = published.FIGURE3_BINS
    errors = {job: ece(own["coverage"].to_numpy(), hits(own), 1, bins) for job, own in rows.items()}
    means, others = _means(
        jobs.assign(ece1=jobs["folder"].map(errors).astype(float)), ["data", "model"]
    )
    cited = [str(published.FIGURE3_ECE.get(model, "")) for model in means["model"]]
    table = _table(means, ["data", "model", *others], cited, "ac", "brier_skill", "auroc")
    drawn = jobs[jobs["folder"].isin(list(rows))].groupby(["data", "model"])["folder"]
    pooled = {f"{model} on {data}": pd.concat(map(rows.get, own)) for (data, model), own in drawn}
    title = "Reliability, all splits pooled"
    figures = {title: paper_figures.reliabilities(pooled, bins)} if pooled else {}
    text = f"{_NOTE} ECE1 has {bins} bins. Published: ECE1 %."
    return _Result(Section("Figure 3", text, table, figures))


_EXPERIMENTS: dict[str, Callable[[Path, pd.DataFrame], _Result]] = {
    "table1": _table1,
    "table2": partial(_ladders, "table2"),
    "table4": partial(_ladders, "table4"),
    "figure2": _figure2,
    "figure3": _figure3,
}
