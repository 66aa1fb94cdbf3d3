import json
from pathlib import Path

import pandas as pd
import pytest

import canet
from canet.data.sets.simulated import simulate

pytestmark = pytest.mark.usefixtures("blank_figures")
SMALL = "data=simulated", "data.dimension=2", "data.rows=600", "data.test_rows=300", "level=0.8"
OWN = """
class Share:
    def __init__(self, factor=1.0):
        self.factor = factor

    def fit(self, X, y, lower, upper):
        self.share = ((lower <= y) & (y <= upper)).mean()

    def predict(self, X, lower, upper):
        return [self.share * self.factor] * len(X)
"""


def read(path):
    return json.loads(Path(path).read_bytes())


def their_table():
    data = simulate(2, rows=300, test_rows=1)
    lower, upper = data.one_width(0.8)
    chance = data.exact_coverage(data.features, lower, upper)
    table = data.features.assign(y=data.target, lower=lower, upper=upper, sure=chance).round(6)
    table.assign(flat=0.8).to_csv("theirs.csv", index=False)
    return table


def test_a_column_is_scored_as_the_function_scores_it(canet_command):
    table = their_table()
    words = "task=assess", "input=theirs.csv", "level=0.8"
    shown = canet_command(*words, "data.coverage=sure", "hydra.run.dir=run").out
    arrays = (table[name] for name in ("y", "lower", "upper", "sure"))
    assert read("run/metrics.json") == pytest.approx(canet.score(*arrays, 0.8, table[["x1", "x2"]]))
    assert "There is no model/ folder" in shown and not Path("run/model").exists()
    assert "task=predict" not in shown
    for more, message in {
        "data.coverage=x1": "column 'x1' must hold probabilities",
        "data.coverage=shure": "did you mean 'sure'",
        "data.coverage=y": "must be different columns",
        "data.coverage=sure assessor=head": "leave out one",
        "assessor=boosted assessor.leaves=1": "assessor.leaves must be",
        "data=simulated": "needs data=table",
    }.items():
        assert message in canet_command(*words, *more.split(), succeeds=False).err


def test_what_cannot_be_assessed_is_refused(canet_command):
    assert "has none" in canet_command("task=assess", "data=diabetes", succeeds=False).err
    assert "task=assess?" in canet_command("assessor=head", succeeds=False).err


@pytest.mark.slow
def test_assessors_are_ranked_by_skill_and_scored_against_the_truth(canet_command):
    words = "task=assess", "assessor=constant,boosted", *SMALL, "seed=0,1", "hydra.sweep.dir=s"
    assert "the best estimate is that of assessor=boosted" in canet_command("-m", *words).out
    for name in ("summary", "ensembles"):
        errors = pd.read_csv(f"s/{name}.csv").groupby("assessor")["coverage_mae"].mean()
        assert errors["boosted"] < 0.7 * errors["constant"]
    table = pd.read_csv("s/comparison.csv").set_index(["metric", "setting"])
    assert set(table["reference"]) == {"assessor=boosted"}
    for metric in ("brier_skill", "coverage_mae"):
        assert table.loc[(metric, "assessor=boosted"), "mean_rank"] == 1
    assert "Skill against calibration" in Path("s/report.html").read_text("utf-8")


@pytest.mark.slow
def test_two_columns_compete(canet_command):
    their_table()
    shown = canet_command("-m", "task=assess", "input=theirs.csv", "data.coverage=flat,sure").out
    assert "the best estimate is that of data.coverage=sure" in shown


@pytest.mark.slow
def test_an_own_class_sweeps_and_its_jobs_count_as_whole(canet_command):
    Path("own_share.py").write_text(OWN)
    words = "task=assess", "assessor._target_=own_share.Share", *SMALL
    canet_command("-m", *words, "+assessor.factor=1,0.5", "hydra.sweep.dir=s")
    summary = pd.read_csv("s/summary.csv").set_index("assessor.factor")
    assert list(summary["ac"][[1, 0.5]]) == pytest.approx([0.8, 0.4])
    assert set(summary["status"]) == {"done"} and summary["reason"].isna().all()
    error = canet_command(*words, "+assessor.factor=2", succeeds=False).err
    assert error.count("\n") == 1 and "Share.predict returned the value" in error


@pytest.mark.slow
def test_a_saved_head_serves_new_rows(canet_command):
    their_table()
    words = "task=assess", "input=theirs.csv", "assessor=head", "trainer.max_epochs=2"
    canet_command(*words, "hydra.run.dir=run")
    canet_command("task=predict", "load=run/model", "input=theirs.csv", "output=new.csv")
    assert pd.read_csv("new.csv")["coverage"].mean() == pytest.approx(0.8, abs=0.1)


@pytest.mark.slow
def test_the_generator_serves_training_too(canet_command):
    canet_command(*SMALL, "data.noise=skewed", "model.effort=quick", "hydra.run.dir=run")
    metrics = read("run/metrics.json")
    assert metrics["cp"] == pytest.approx(0.8, abs=0.08) and metrics["coverage_mae"] < 0.15
