"""Sound inputs that were once refused or crashed, and the words of errors."""

import errno
import fcntl
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from samples import ROOT, configured, houses, noisy_line, quick_regressor
from sklearn.model_selection import GridSearchCV

import canet
from canet.baselines.nnkcde import NNKCDE
from canet.experiments.folder.record import Record, claimed
from canet.experiments.loggers.dashboard import RunLabel
from canet.experiments.loggers.mlflow import MlflowDashboard
from canet.report.page import _inline
from canet.saving.files import read_json, scratch_folder

pytestmark = pytest.mark.usefixtures("blank_figures")


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_flock_holds_a_run(tmp_path, monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)
    for expected in (False, True):
        with claimed(tmp_path, Record({}, "a", "a"), [], lambda _: True) as finished:
            assert finished == expected
    (tmp_path / ".lock").write_text("my own notes")
    with (
        pytest.raises(canet.CaNetError, match="in the way"),
        claimed(tmp_path, Record({}, "a", "a", task="predict"), [], lambda _: True),
    ):
        pass


def test_every_dependency_has_a_lower_bound_and_wandbs_has_finish_timeout():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounds = dict(re.match(r"([\w-]+)>=([\d.]+)", each).groups() for each in needs)
    assert tuple(map(int, bounds["wandb"].split("."))) >= (0, 27)


def test_mixed_precision_takes_gradient_clipping():
    trainer = {"max_epochs": 1, "precision": "bf16-mixed", "gradient_clip_val": 1.0}
    X, y = noisy_line(100)
    model = quick_regressor(effort="quick", trees=False, trainer=trainer).fit(X, y)
    assert model.predict_interval(X).notna().all(axis=None)


def test_a_database_for_the_search_works_or_is_refused_with_the_way_out(canet_command):
    words = "hydra/sweeper=optuna", "hydra.sweeper.storage=sqlite:///study.db", "seed=1,2"
    err = canet_command("-m", *words, succeeds=False).err
    assert "leave out hydra.sweeper.storage" in err
    assert err.count("\n") == 1


def test_the_scorer_takes_weights_beside_other_metrics():
    X, y = noisy_line(100)
    scoring, weight = {"own": canet.interval_scorer, "r2": "r2"}, 1 + 9 * (X["c"] > 0)
    several, alone = (
        GridSearchCV(NNKCDE(max_neighbours=10), {"level": [0.8]}, scoring=each, cv=2, refit=False)
        .fit(X, y, sample_weight=weight)
        .cv_results_
        for each in (scoring, canet.interval_scorer)
    )
    assert several["mean_test_own"] == alone["mean_test_score"]


@pytest.mark.slow
def test_mlflow_logs_what_follows_a_rejected_call(tmp_path, monkeypatch, capsys):
    from mlflow import MlflowClient

    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    label = RunLabel("job", None, tmp_path, {}, tmp_path, "abc")
    with (dashboard := MlflowDashboard(label)).opened():
        dashboard._log({"../no name": 1.0}, 0)
        dashboard._log({"later": 2.0}, 0)
    run = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db").get_run(dashboard._logger.run_id)
    assert (run.info.status, run.data.metrics) == ("FINISHED", {"later": 2.0})
    assert "missed results" in capsys.readouterr().err


@pytest.mark.parametrize("drawn", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_one_sided_intervals_are_assessed(canet_command, monkeypatch, drawn):
    X, y = noisy_line(200)
    bound = 3 * X["a"] + X["b"] + 0.4
    table = X.assign(y=y, lower=-np.inf, upper=bound)
    if drawn:
        monkeypatch.setattr("canet.report.page._inline", _inline)
        table.loc[:49, ["lower", "upper"]] = np.column_stack([bound[:50] - 0.8, [np.inf] * 50])
        table.loc[50:99, "lower"] = bound - 1
    table.to_csv("t.csv", index=False)
    words = "input=t.csv", "level=0.85", "trainer.max_epochs=2"
    canet_command("task=assess", *words, "hydra.run.dir=run")
    metrics, held = read_json(Path("run/metrics.json")), y.between(table["lower"], table["upper"])
    assert (metrics["cp"], metrics["iw"]) == (pytest.approx(held.mean()), None)
    assert metrics["ac"] == pytest.approx(held.mean(), abs=0.05)
    canet_command("task=predict", "load=run/model", "input=t.csv", "output=out.csv")
    expected = canet.load("run/model").predict(X, table["lower"], table["upper"])
    np.testing.assert_allclose(pd.read_csv("out.csv")["coverage"], expected)


@pytest.mark.slow
def test_a_sweep_goes_over_saved_models(canet_command):
    X, y = noisy_line(100)
    X.assign(y=y).to_csv("t.csv", index=False)
    X, y = noisy_line(100, 1)
    for name, level in {"a": 0.5, "b b": 0.9}.items():
        NNKCDE(max_neighbours=20, level=level).fit(X, y).save(name)
    canet_command("-m", "task=test", "load=a,b b", "input=t.csv", "hydra.sweep.dir=sweep")
    summary = pd.read_csv("sweep/summary.csv").set_index("load")
    assert summary.loc["a", "iw"] < summary.loc["b b", "iw"]


def test_a_prediction_removes_what_a_killed_one_left(canet_command, house_model):
    killed = (
        "import os, pathlib; from canet.saving.files import scratch_folder as scratch\n"
        "with scratch(pathlib.Path()), scratch(pathlib.Path('outputs/day/hour')): os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", killed], check=False)
    assert len(list(Path().rglob(".partial-canet-*"))) == 2
    houses(5).to_csv("new.csv", index=False)
    with scratch_folder(Path()) as in_use:
        canet_command("task=predict", f"load={house_model}", "input=new.csv", "output=out.csv")
        assert [path.name for path in Path().rglob(".partial-canet-*")] == [in_use.name]


def test_a_gpus_generator_is_seeded_and_restored(monkeypatch):
    from canet.training.isolation import seeded

    gpu, make = torch.Generator().manual_seed(1), torch.Generator
    backend = SimpleNamespace(
        get_rng_state=lambda _: gpu.get_state(), set_rng_state=lambda state, _: gpu.set_state(state)
    )
    monkeypatch.setattr(torch, "get_device_module", lambda _: backend)
    monkeypatch.setattr(torch, "Generator", lambda _: make())
    with seeded(7, torch.device("cuda", 1)):
        assert gpu.initial_seed() == torch.initial_seed() == 7
    assert gpu.initial_seed() == 1


def with_dropout(n_features):
    return torch.nn.Sequential(torch.nn.Linear(n_features, 16), torch.nn.Dropout(0.3))


@pytest.mark.parametrize("accelerator", ["cpu", "gpu"])
def test_a_seed_repeats_a_backbone_with_dropout(monkeypatch, accelerator):
    if accelerator == "gpu" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    monkeypatch.setitem(sys.modules, "own_parts", sys.modules[__name__])
    X, y = noisy_line(100)
    settings = {"backbone": {"_target_": "own_parts.with_dropout"}, "members": 1}
    settings |= {"steps_per_epoch": 10, "trainer": {"max_epochs": 1, "accelerator": accelerator}}
    first, second = (configured("cqr", **settings).fit(X, y).predict(X) for _ in range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"random_state": -1}, "random_state must be"),
        ({"columns": {"decimal": "x"}}, 'columns["decimal"] must be'),
        ({"columns": {"group": "a", "time": "b"}}, 'columns["group"] and columns["time"] cannot'),
        ({"trainer": {"max_epochs": 0}}, 'trainer["max_epochs"] must be'),
        ({"minimum": 0}, "outside minimum and"),
    ],
)
def test_errors_in_python_name_the_arguments(settings, words):
    with pytest.raises(canet.CaNetError, match=re.escape(words)) as caught:
        canet.CaNetRegressor(**settings).fit(*noisy_line(100))
    assert not re.search(r"\b(data|model|trainer)\.\w", str(caught.value))


def test_errors_on_the_command_line_name_the_keys(canet_command):
    err = canet_command("trainer.max_epochs=0", succeeds=False).err
    assert "trainer.max_epochs must be" in err
