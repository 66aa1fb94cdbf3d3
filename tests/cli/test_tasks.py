"""What follows from a task's record. Nothing is fitted."""

from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from canet.cli.arguments import prepare
from canet.cli.keys import check_keys
from canet.cli.messages import CONFIGS
from canet.cli.tasks.registry import TASKS
from canet.cli.tasks.task import Job, Outputs, Task
from canet.errors import CaNetError, naming_keys
from canet.experiments.folder.ownership import Ledger
from canet.experiments.folder.record import Record
from canet.experiments.objective import LAMBDAS_DO_LITTLE

DEFAULTS = yaml.safe_load((CONFIGS / "config.yaml").read_bytes()) | {"data": {}, "level": None}


def job(task, **settings):
    return Job(DEFAULTS | {"task": task} | settings, TASKS, Path(), "", None, [])


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("train", {"totals": []}, "totals; did you mean task=predict?"),
        ("tune", {"assessor": {"a": 1}}, "assessor; did you mean task=assess?"),
        ("train", {"data": {"coverage": "p"}}, "data.coverage; did you mean task=assess?"),
        (
            "test",
            {"fail_on_alarm": True},
            "fail_on_alarm; did you mean task=update or ",
        ),
        ("predict", {"levels": [0.5]}, "levels; did you mean level, task=train, task=tune or "),
        ("update", {"within": 0}, "within; did you mean task=train, task=tune, task=test or "),
        ("monitor", {"output": "a"}, "output; hydra.run.dir=FOLDER places the new model"),
        ("export", {"level": 0.5}, "level; each request to the export may give its own"),
        ("report", {"input": "a"}, "input; did you mean task=test, task=predict, "),
    ],
)
def test_a_key_of_another_task_is_refused(task, settings, message):
    check_keys(job(task, fail_on_alarm=False))
    with naming_keys(), pytest.raises(CaNetError) as refusal:
        check_keys(job(task, **settings))
    assert str(refusal.value).startswith(f"task={task} takes no {message}")


def test_an_alarm_cannot_fail_a_sweep():
    single = job("monitor", fail_on_alarm=True)
    check_keys(single)
    with pytest.raises(CaNetError, match="for one job"):
        check_keys(replace(single, sweep=Path()))


@pytest.mark.parametrize(
    ("typed", "implied"),
    [
        ("task=predict", "data=table level=null"),
        ("task=predict level=0.5", "data=table"),
        ("task=tune", "model=canet_paper"),
        ("task=tune experiment=table1", ""),
        ("task=test data=yacht", "level=null"),
        ("task=assess data.path=a data.name=b", "data=suite"),
    ],
)
def test_a_task_implies_what_is_not_typed(typed, implied):
    assert prepare(typed.split())[: -len(typed.split())] == implied.split()


def test_a_test_needs_its_rows_named():
    with naming_keys(), pytest.raises(CaNetError, match="data=NAME, data.path=FILE or input=FILE"):
        prepare(["task=test"])


def test_the_help_and_the_config_name_every_task():
    usage = (CONFIGS / "hydra/help/canet.yaml").read_text()
    assert [name for name in TASKS if f"task={name}" not in usage] == []
    assert [
        name for name in TASKS if f"`{name}`" not in (CONFIGS / "config.yaml").read_text()
    ] == []


@pytest.fixture
def echo(monkeypatch):
    """A new task, which notes its seed. It lists a key, which all others then refuse."""

    def run(job):
        print("ran")
        with Ledger(job.folder, "run").staged() as scratch:
            (scratch / "seed.txt").write_text(str(job.settings["seed"]))

    def show(folder, skipped):
        print("seed", (folder / "seed.txt").read_text())

    outputs = Outputs(files=("seed.txt",), results=("seed.txt",))
    task = Task(name="echo", run=run, keys=("audit",), outputs=outputs, show=show)
    monkeypatch.setitem(TASKS, "echo", task)


def test_a_new_task_is_one_record(canet_command, echo):
    words = "task=echo", "seed=3", "hydra.run.dir=run"
    assert canet_command(*words).out == "ran\nseed 3\n"
    assert canet_command(*words).out == canet_command("task=report", "load=run").out == "seed 3\n"
    assert "did you mean task=echo?" in canet_command("audit=a", succeeds=False).err
    Path("run/seed.txt").unlink()
    assert Record.read(Path("run")).missing(Path("run")) == ["seed.txt"]


def test_a_refused_job_fails_its_sweep_in_one_line_and_only_once(canet_command, echo):
    sweep = "-m", "task=echo", "seed=0,1", "hydra.sweep.dir=sweep", "hydra.sweep.subdir=${seed}"
    Path("sweep/0").mkdir(parents=True)
    Path("sweep/0/seed.txt").write_text("mine")
    refused, error = canet_command(*sweep, succeeds=False).err.splitlines()
    assert refused.startswith("refused  task=echo seed=0: ")
    assert error.startswith("error: ") and "seed.txt is in the way" in error
    assert Path("sweep/1/seed.txt").read_text() == "1"
    Path("sweep/0/seed.txt").unlink()
    assert canet_command(*sweep).err == ""


@pytest.mark.parametrize(
    ("words", "warned"),
    [
        ("model.lambda1=1,2", True),
        ("model=canet model.lambda2=1e-5,1e-4", True),
        ("model=canet_paper,canet model.lambda3=range(1,3)", True),
        ("model=canet_paper model.lambda1=1,2", False),
        ("model=canet_paper,two_stage model.lambda1=1,2", False),
        ("experiment=figure2 model.lambda1=1,2", True),
        ("experiment=figure2 model=canet_paper model.lambda1=1,2", False),
        ("model.lambda1=1 seed=0,1", False),
    ],
)
def test_idle_lambdas_are_named_before_the_first_job(canet_command, monkeypatch, words, warned):
    def interrupt(config):
        raise KeyboardInterrupt

    monkeypatch.setattr("canet.cli.job.Launch", interrupt)
    *before, last = canet_command("-m", *words.split(), succeeds=False).err.splitlines()
    assert last == "error: interrupted"
    assert before == ([f"warning: {LAMBDAS_DO_LITTLE}"] if warned else [])
    assert "model=canet_paper" in LAMBDAS_DO_LITTLE
