"""A run, a sweep or a prediction replaces only what it made."""

import shutil
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from samples import SHORT_PAPER, SHORT_TUNE, noisy_line

from canet.baselines.nnkcde import NNKCDE
from canet.cli.tasks.registry import TASKS
from canet.errors import CaNetError
from canet.experiments.folder.ownership import Ledger, sweep_outputs
from canet.experiments.folder.record import table_digest

pytestmark = pytest.mark.usefixtures("blank_figures")

TRAIN = "model=nnkcde", "data.path=line.csv", "data.target=y"
PREDICT = "task=predict", "load=trained/model", "input=line.csv"
UPDATE = "task=update", "load=trained/model", "input=later.csv"
ASSESS = "task=assess", "input=bounds.csv", "data.target=y", "trainer.max_epochs=1"
TUNE = "task=tune", *SHORT_TUNE, *TRAIN[1:], "model.members=1"
EXPERIMENT = "-m", "experiment=figure2", *SHORT_TUNE, "data=synthetic1", "data.split=0", "seed=0,1"
MINE = b"the user's own\n"


@pytest.fixture(autouse=True)
def tables(canet_command):
    features, y = noisy_line(40, 1)
    features.assign(y=y).to_csv("later.csv", index=False)
    features, y = noisy_line(80)
    features[["a"]].assign(y=y).to_csv("line.csv", index=False)
    bounds = features.assign(lower=3 * features["a"] - 1, upper=3 * features["a"] + 1, y=y)
    bounds.to_csv("bounds.csv", index=False)


@pytest.fixture
def trained():
    table = pd.read_csv("line.csv")
    NNKCDE(max_neighbours=10).fit(table[["a"]], table["y"]).save("trained/model")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def plant(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(MINE)


def refused(canet_command, folder, *words):
    before = contents(folder)
    (line,) = canet_command(*words, succeeds=False).err.splitlines()
    assert contents(folder) == before
    return line


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("train", TRAIN),
        ("predict", PREDICT),
        ("update", UPDATE),
        ("assess", ASSESS),
        ("tune", TUNE),
        ("sweep", ("-m", *TRAIN, "report=false")),
        ("figure2", (*EXPERIMENT, "model.members=1", "report=false")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_users_file_under_any_name_that_a_task_writes_is_kept(
    canet_command, trained, name, words
):
    if task := TASKS.get(name):
        key, owner, listed = "hydra.run.dir", "run", task.outputs.files
    else:
        key, owner, listed = "hydra.sweep.dir", "sweep", sweep_outputs(name)
    canet_command(*words, f"{key}=real")
    made = [path for path in Path("real").iterdir() if not (path / "job.json").exists()]
    files = [next(path.rglob("*.*")) if path.is_dir() else path for path in made]
    files = [file.relative_to("real") for file in files]
    if task and task.fits:
        files.append(Path("checkpoints/intervals.ckpt"))
    assert len(files) >= 5
    # The command checks all listed names in one call, so one of them stands for the rest.
    for_the_rest = next(file for file in files if file.parts[0] in listed)
    for number, file in enumerate(files):
        plant((alone := f"alone{number}") / file)
        plant("all" / file)
        if file.parts[0] in listed and file != for_the_rest:
            with pytest.raises(CaNetError, match=file.parts[0]):
                Ledger(Path(alone), owner).require_free(listed)
        else:
            assert file.parts[0] in refused(canet_command, alone, *words, f"{key}={alone}")
    refused(canet_command, "all", *words, f"{key}=all")
    refused(canet_command, "all", "task=report", "load=all")


def test_unrelated_files_share_the_folder(canet_command):
    for name in ("notes.txt", "intervals.csv", "table1.csv", ".partial-notes/a", "other/job.json"):
        plant(name)
    before = contents(".")
    canet_command(*TRAIN, "hydra.run.dir=.")
    assert "report.html" in refused(canet_command, ".", "-m", *TRAIN, "hydra.sweep.dir=.")
    Path("report.html").unlink()
    canet_command("-m", *TRAIN, "hydra.sweep.dir=.")
    assert before.items() <= contents(".").items()


def test_files_added_to_a_failed_run_are_kept(canet_command):
    canet_command(*TRAIN, "level=2", "hydra.run.dir=run", succeeds=False)
    for name in ("history.csv", "checkpoints/intervals.ckpt"):
        plant(f"run/{name}")
        assert Path(name).parts[0] in refused(canet_command, "run", *TRAIN, "hydra.run.dir=run")
        Path("run", Path(name).parts[0]).rename(Path(name).parts[0])
    canet_command(*TRAIN, "hydra.run.dir=run")


def test_only_the_runs_own_checkpoints_are_cleared(canet_command):
    words = *SHORT_PAPER, *TRAIN[1:], "checkpoint_seconds=0", "hydra.run.dir=run"
    with mock.patch("canet.experiments.workspace.write_run_page", side_effect=OSError("no space")):
        canet_command(*words, succeeds=False)
    assert Path("run/checkpoints/intervals.ckpt").exists()
    plant("run/checkpoints/best.ckpt")
    canet_command(*TRAIN, "hydra.run.dir=run")
    assert contents("run/checkpoints") == {Path("run/checkpoints/best.ckpt"): MINE}


@pytest.mark.slow
def test_a_report_or_a_prediction_replaces_its_own_file_but_not_an_edited_one(canet_command):
    canet_command(*TRAIN, "hydra.run.dir=trained")
    canet_command("-m", *TRAIN, "report=false", "hydra.sweep.dir=sweep")
    for file, words in {
        "trained/report.html": ("task=report", "load=trained"),
        "sweep/summary.csv": ("task=report", "load=sweep"),
        "new/intervals.csv": (*PREDICT, "hydra.run.dir=new"),
    }.items():
        canet_command(*words)
        canet_command(*words)
        plant(file)
        assert file in refused(canet_command, Path(file).parent, *words)
    canet_command(*PREDICT, "output=new/intervals.csv")
    assert len(pd.read_csv("new/intervals.csv")) == 80


@pytest.mark.slow
def test_jobs_may_not_share_an_output(canet_command, trained):
    assert "o.csv" in refused(canet_command, ".", "-m", *PREDICT, "level=0.5,0.9", "output=o.csv")
    canet_command("-m", *PREDICT, "output=o.csv")
    assert len(pd.read_csv("o.csv")) == 80


@pytest.mark.slow
def test_deleted_results_are_named_and_the_other_jobs_shown(canet_command):
    canet_command("-m", *TRAIN, "seed=0,1,2", "hydra.sweep.dir=sweep")
    first, second, _ = sorted(path.parent for path in Path("sweep").glob("*/job.json"))
    (first / "predictions.csv").unlink()
    shutil.rmtree(second / "model")
    out = canet_command("task=report", "load=sweep").out
    assert f"{first.name}: predictions.csv missing" in out
    assert pd.read_csv("sweep/summary.csv")["status"].tolist() == ["incomplete", "done", "done"]
    assert pd.read_csv("sweep/ensembles.csv")["seeds"].tolist() == ["1 2"]
    assert "Model:  missing" in canet_command(*TRAIN, "seed=1", f"hydra.run.dir={second}").out
    assert "predictions.csv" in refused(canet_command, first, "task=report", f"load={first}")


def test_a_folder_of_parquet_parts_has_a_digest_that_follows_them():
    Path("parts/year=1").mkdir(parents=True)
    digests = []
    for value in (1, 2):
        pd.DataFrame({"a": [value]}).to_parquet("parts/year=1/000")
        digests.append(table_digest(Path("parts")))
    plant("parts/run/job.json")
    assert digests[0] != digests[1] == table_digest(Path("parts"))
