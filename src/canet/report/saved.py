"""Reading a run's files back, as any release wrote them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from canet.data.tables.formulas import unescaped
from canet.data.tables.strings import read_csv
from canet.evaluation.evaluation import Evaluation
from canet.report.headline import headline, leading_warnings
from canet.report.next_step import next_step
from canet.saving.files import read_json


def read_table(path: Path, text_columns: Sequence[str] = ()) -> pd.DataFrame:
    text = dict.fromkeys(text_columns, "str")
    table = read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
    table = table.fillna(dict.fromkeys(text_columns, ""))
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(
            lambda cell: unescaped(cell) if isinstance(cell, str) else cell
        )
    return table.rename(columns=unescaped)


def read_examples(path: Path) -> pd.DataFrame:
    """Four figures of ours, and then the user's columns, whose numbers a page must not round."""
    table = read_table(path)
    cells = table.iloc[:, 4:].map(
        lambda cell: f"{cell:.10g}" if isinstance(cell, float) else cell, "ignore"
    )
    table = pd.concat([table.iloc[:, :4], cells], axis=1)
    return table.rename(columns={"marked": "marked "})  # That name would highlight rows.


def origin_of(folder: Path, run: dict[str, Any]) -> dict[str, Any]:
    """A folder of the first release holds no more than the overrides."""
    if "origin" in run:
        origin: dict[str, Any] = run["origin"]
        return origin
    typed = read_json(folder / "job.json")["overrides"]
    return {
        "overrides": [f"{key}={value}" for key, value in typed.items()],
        "versions": {"canet": "0.1.0"},
        "in_sweep": (folder.resolve().parent / "multirun.yaml").exists(),
        "folder": folder.as_posix(),
    }


@dataclass(frozen=True)
class SavedRun:
    """A run's folder. What an earlier release did not write is filled in here, and nowhere else."""

    folder: Path
    facts: dict[str, Any]  # of run.json
    # These are of the test rows, or if there are none of the held-out training rows.
    metrics: dict[str, float | None]
    evaluation: Evaluation
    groups: pd.DataFrame
    findings: pd.DataFrame

    @classmethod
    def read(cls, folder: Path) -> "SavedRun":
        facts: dict[str, Any] = {"settings": {}, "time": None}
        facts |= {"widths_measure": "the widths' ranks"} | read_json(folder / "run.json")
        facts["origin"] = origin_of(folder, facts)
        tested = facts["test_rows"]
        metrics = read_json(folder / "metrics.json") if tested else facts["validation"]
        rows = read_csv(folder / ("predictions.csv" if tested else "validation.csv"))
        groups = read_table(folder / "groups.csv", ["column", "group"])
        findings, evaluation = _findings(folder, groups), Evaluation(rows, facts["level"])
        if "next" not in facts:  # The first release kept no verdict.
            facts["verdict"] = headline(evaluation, facts, findings)
            facts["next"] = next_step(evaluation, facts, findings)._asdict()
            facts["leading_warnings"] = leading_warnings(facts)
        return cls(folder, facts, metrics, evaluation, groups, findings)

    def has(self, file: str) -> bool:
        return (self.folder / file).exists()


def _findings(folder: Path, groups: pd.DataFrame) -> pd.DataFrame:
    if (folder / "findings.csv").exists():
        return read_table(folder / "findings.csv", ["group", "by", "time"])
    found = groups[groups["finding"]]  # A folder of the first release has only these.
    return found.assign(kind="found", group=found["column"] + " is " + found["group"], by="")
