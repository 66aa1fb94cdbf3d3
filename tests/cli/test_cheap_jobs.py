"""report=false leaves a job's page to task=report."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from omegaconf import OmegaConf
from samples import houses

from canet.experiments.folder.record import Record

pytestmark = pytest.mark.usefixtures("blank_figures")
HOUSES = ("data.path=houses.csv", "data.target=price", "trainer.max_epochs=1")
PAPER = (
    *HOUSES,
    "model=canet_paper",
    "model.members=1",
    "model.steps_per_epoch=5",
    "model.lambda1=15",
)


@pytest.fixture
def canet(canet_command):
    houses(200).to_csv("houses.csv", index=False)
    return canet_command


def test_the_page_waits_and_the_results_are_the_same(canet):
    canet(*PAPER, "hydra.run.dir=full")
    assert (
        "task=report load=bare draws it" in canet(*PAPER, "report=false", "hydra.run.dir=bare").out
    )
    full, bare = Path("full"), Path("bare")
    assert not (bare / "report.html").exists()
    assert Record.read(bare).identity == Record.read(full).identity
    assert Record.read(bare).missing(bare) == []
    same = ["metrics.json", "predictions.csv", "validation.csv", "findings.csv", "groups.csv"]
    for name in (*same, "model/model.json", "model/arrays.safetensors"):
        assert (bare / name).read_bytes() == (full / name).read_bytes()

    Path("houses.csv").unlink()
    canet("task=report", "load=bare")
    page = (bare / "report.html").read_text()
    assert "What drives the width" in page and "no reasons" not in page
    later, at_once = (pd.read_csv(f / "row_details.csv", index_col=0) for f in (bare, full))
    assert later["(why)"].notna().all()
    shared = at_once.columns.drop(["(why)", "(typical_width)"])
    pd.testing.assert_frame_equal(later[shared].sort_index(), at_once[shared].sort_index())
    assert not (bare / "listed_rows.parquet").exists()
    canet("task=report", "load=bare")
    assert (bare / "report.html").read_text() == page


@pytest.mark.slow
def test_a_sweep_is_whole_and_a_page_says_what_it_lacks(canet):
    words = ("-m", *PAPER, "seed=0,1", "hydra.sweep.dir=sweep")
    canet(*words, "report=false")
    summary = pd.read_csv("sweep/summary.csv")
    assert list(summary["status"]) == ["done"] * 2 and summary["reason"].isna().all()
    assert list(Path().rglob("report.html")) == [Path("sweep/report.html")]
    assert canet(*words).out.count("skipped") == 2

    first, second = (Path("sweep", name) for name in summary["folder"])
    assert OmegaConf.load(second / ".hydra/hydra.yaml").hydra.mode == "MULTIRUN"
    (first / "model").rename("kept")
    shutil.copytree(second / "model", first / "model")
    (second / "listed_rows.parquet").write_text("cut short")
    for job, cause in {first: "no longer gives these rows", second: "missing or damaged"}.items():
        canet("task=report", f"load={job}")
        page = (job / "report.html").read_text()
        assert cause in page and "Test rows" in page
    shutil.rmtree(first / "model")
    Path("kept").rename(first / "model")
    canet("task=report", f"load={first}")
    assert "What drives the width" in (first / "report.html").read_text()


@pytest.mark.slow
def test_the_other_tasks_leave_their_pages_too(canet, house_model):
    for task in ("test", "update", "monitor"):
        words = f"task={task}", f"load={house_model}", "input=houses.csv", f"hydra.run.dir={task}"
        canet(*words, "report=false")
        assert not Path(task, "report.html").exists()
        assert Record.read(Path(task)).missing(Path(task)) == []
        canet("task=report", f"load={task}")
        assert Path(task, "report.html").exists()
    assert "deferred" not in json.loads(Path("test/run.json").read_text())["row_details"]


def test_report_is_true_or_false(canet):
    assert "report" in canet("report=later", succeeds=False).err
