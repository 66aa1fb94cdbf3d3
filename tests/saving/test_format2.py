"""Models, runs and sweeps that version 0.2.0 left give the numbers that it gave."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml
from released import clipped_as_released
from samples import ROOT, SHORT_PAPER, every_answer, houses

import canet
from canet.saving.format import FORMAT_VERSION

FIXTURES = ROOT / "tests" / "fixtures"
SECOND = FIXTURES / "second_release"
RUNS = SECOND / "runs"
EXPECTED = pd.read_csv(SECOND / "expected.csv", index_col=["model", "row"])
SWEEP = (
    *("-m", "data=diabetes", "trainer.max_epochs=2", "model=canet_paper", "model.members=1"),
    "model.lambda1=15",
    *("model.width=8", "seed=0,1,2", "hydra.sweep.dir=sweep"),
)
INTERVALS = ["lower", "upper", "prediction", "coverage"]


def read(path):
    return json.loads(Path(path).read_bytes())


@pytest.mark.filterwarnings("ignore::canet.CaNetWarning")
@pytest.mark.parametrize("saved_again", [False, True], ids=["as_released", "saved_again"])
@pytest.mark.parametrize("name", EXPECTED.index.unique("model"))
def test_a_model_gives_every_answer_that_it_gave(name, saved_again, tmp_path):
    model = canet.load((FIXTURES if name.startswith("format2") else SECOND) / name)
    if saved_again:
        model.save(tmp_path)
        assert read(tmp_path / "model.json")["format_version"] == FORMAT_VERSION
        model = canet.load(tmp_path)
    found = every_answer(model, pd.read_csv(SECOND / "rows.csv")).dropna(axis=1, how="all")
    expected = EXPECTED.loc[name].dropna(axis=1, how="all").rename_axis(None)
    found = clipped_as_released(found, expected)
    pd.testing.assert_frame_equal(found, expected, check_like=True, check_dtype=False, rtol=1e-5)


def test_a_run_is_redrawn(canet_command, tmp_path):
    run = shutil.copytree(RUNS / "run", tmp_path / "run")
    canet_command("task=report", "load=run")
    assert f"{read(run / 'metrics.json')['cp']:.1%}" in (run / "report.html").read_text("utf-8")


def test_a_run_is_repeated_from_its_config(canet_command, blank_figures):
    canet_command("-cp", RUNS / "run/.hydra", "-cn", "config", "hydra.run.dir=again")
    before, again = RUNS / "run", Path("again")
    assert read(again / "job.json")["identity"] == read(before / "job.json")["identity"]
    assert read(again / "run.json").keys() >= read(before / "run.json").keys()
    metrics = (pd.Series(read(run / "metrics.json"), dtype=float) for run in (again, before))
    pd.testing.assert_series_equal(*metrics, rtol=1e-3, atol=1e-4)
    for table in before.glob("*.csv"):
        released = list(pd.read_csv(table))  # New columns may follow these.
        assert list(pd.read_csv(again / table.name))[: len(released)] == released, table.name
    for name in ("predictions.csv", "validation.csv"):
        tables = (pd.read_csv(run / name) for run in (again, before))
        pd.testing.assert_frame_equal(*tables, rtol=1e-3)


@pytest.fixture
def sweep(tmp_path):
    return shutil.copytree(RUNS / "sweep", tmp_path / "sweep")


def test_a_sweep_is_redrawn(canet_command, sweep):
    canet_command("task=report", "load=sweep")
    assert (sweep / "report.html").is_file()
    for name in ("summary.csv", "ensembles.csv", "comparison.csv"):
        tables = (pd.read_csv(folder / name) for folder in (sweep, RUNS / "sweep"))
        # The fixture keeps no pages, which each job's `reason` now says.
        pd.testing.assert_frame_equal(*(t.drop(columns="reason", errors="ignore") for t in tables))


@pytest.mark.slow
def test_a_sweep_is_continued_once_the_user_accepts_the_new_code(
    canet_command, blank_figures, sweep
):
    assert "on_change=keep" in canet_command(*SWEEP, succeeds=False).err
    lines = canet_command(*SWEEP, "on_change=keep").out.splitlines()
    assert sum(line.startswith("skipped ") for line in lines) == 3
    after, before = (pd.read_csv(at / "summary.csv") for at in (sweep, RUNS / "sweep"))
    assert after["status"].tolist() == ["done"] * 3
    pd.testing.assert_frame_equal(after[["cp", "iw"]][:2], before[["cp", "iw"]])
    assert pd.read_csv(sweep / "ensembles.csv")["seeds"].tolist() == ["0 1"]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "made"), [("wandb", "wandb"), ("mlflow", "mlflow.db")])
def test_a_saved_config_with_an_old_logger_runs(canet_command, tmp_path, name, made):
    config = yaml.safe_load((RUNS / "run/.hydra/config.yaml").read_bytes())
    target = f"canet.runs.{name}_dashboard.{name.capitalize()}Dashboard"
    config["logger"] = {"_target_": target, "tags": ["old"], "timeout": None}
    (tmp_path / "saved.yaml").write_text(yaml.safe_dump(config))
    assert "missed" not in canet_command("-cp", tmp_path, "-cn", "saved", "hydra.run.dir=run").err
    assert Path("run", made).exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "added"),
    [
        ("data.copies=false", []),
        ("data.copies=true", ["original"]),
        ("data.group=street", ["unit"]),
        ("data.time=sold", ["moment"]),
        ("data.weight=area", ["original", "weight"]),
    ],
)
def test_the_columns_of_the_outputs(canet_command, blank_figures, key, added):
    table = houses(150).assign(street=lambda rows: rows.index // 3)
    pd.concat([table, table[:40]]).to_csv("houses.csv", index=False)
    canet_command(
        *SHORT_PAPER,
        "data=table",
        "data.path=houses.csv",
        "data.target=price",
        key,
        "hydra.run.dir=run",
    )
    for name in ("predictions.csv", "validation.csv"):
        assert list(pd.read_csv(f"run/{name}")) == ["row", "y", *INTERVALS, *added]
    canet_command("task=predict", "load=run/model", "input=houses.csv", "output=out.csv")
    assert list(pd.read_csv("out.csv")) == [*table, *INTERVALS]
