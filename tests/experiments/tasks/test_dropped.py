"""A dropped column's cells are in no file of a run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import canet
from canet.baselines.nnkcde import NNKCDE
from canet.experiments.scoring.dropped import without_dropped

pytestmark = pytest.mark.usefixtures("blank_figures")
DROP = "data.drop=[SSN,clinic,salary]"


def patients(rows, seed):
    """One clinic is missed so often that a search would name it."""
    rng = np.random.default_rng(seed)
    clinic, x = rng.choice([f"secret{n}" for n in range(8)], rows), rng.random(rows)
    y = (0.2 + x) * rng.standard_normal(rows) * np.where(clinic == "secret3", 20, 1)
    ssn = [f"secret-{seed}-{n}" for n in range(rows)]
    salary = 987654321000 + rng.integers(999, size=rows)
    return pd.DataFrame({"ssn": ssn, "clinic": clinic, "salary": salary, "x": x, "y": y})


def leaks(folder):
    def text(path):
        if path.suffix == ".parquet":
            return pd.read_parquet(path).to_csv()
        if path.suffix == ".npz":
            return str([each.tolist() for each in np.load(path).values()])
        return path.read_bytes().decode("latin-1")

    files = {path.name: text(path) for path in Path(folder).rglob("*") if path.is_file()}
    assert "predictions.csv" in files
    return [name for name, own in files.items() if "secret" in own or "987654321" in own]


@pytest.mark.slow
def test_no_task_writes_a_dropped_cell(canet_command):
    patients(400, 0).to_csv("t.csv", index=False)
    patients(300, 1).to_csv("later.csv", index=False)
    patients(300, 2).assign(lower=-2, upper=2).to_csv("bounds.csv", index=False)
    asked, saved = ("within=1.5", "accept=0.8"), "load=train/model"
    quick = "model.effort=quick", "model.trees=false", "trainer.max_epochs=2"
    runs = {
        "train": ("data.path=t.csv", "data.target=y", DROP, *quick, *asked, "report=false"),
        "test": ("task=test", saved, "input=later.csv", *asked),
        "table": ("task=test", saved, "data.path=later.csv", "report=false"),
        "update": ("task=update", saved, "input=later.csv"),
        "assess": ("task=assess", "input=bounds.csv", DROP, "assessor=constant"),
    }
    for name, words in runs.items():
        shown = canet_command(*words, f"hydra.run.dir={name}")
        assert leaks(name) == [] and "secret" not in shown.out + shown.err
    assert Path("train/listed_rows.parquet").exists() and Path("test/referred_rows.csv").exists()
    canet_command("task=report", "load=train")
    assert leaks("train") == []

    canet_command(*runs["test"], "audit=[clinic]", "report=false", "hydra.run.dir=audited")
    assert "clinic is secret3" in Path("audited/findings.csv").read_text()
    assert "secret-" not in Path("audited/worst_rows.csv").read_text()


def test_only_unnamed_columns_are_blanked_and_the_truth_still_reads_them():
    table = patients(60, 0).set_axis(np.arange(60) // 2)
    y, columns, rows = table.pop("y"), {"drop": ["SSN", "clinic", "salary"]}, np.arange(60)
    model = NNKCDE(max_neighbours=5, columns=columns).fit(table, y)
    data = canet.Dataset(
        "t", table, y, rows, rows, exact_coverage=lambda own, *_: own["salary"].to_numpy()
    )
    shown = without_dropped(data, model, ["Clinic"])
    assert shown.features.count().to_dict() == {"ssn": 0, "clinic": 60, "salary": 0, "x": 60}
    assert table.notna().all(axis=None)
    exact = shown.exact_coverage(shown.features.iloc[[7, 3]], None, None)
    assert exact.tolist() == table["salary"].iloc[[7, 3]].tolist()
