"""Inputs that once gave a wrong result without a word."""

import os
import shlex
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from samples import ROOT, houses, noisy_line, quick_regressor
from sklearn.linear_model import Ridge

import canet
from canet.baselines.nnkcde import NNKCDE
from canet.cli.arguments import prepare
from canet.data.sets.catalog import load_dataset
from canet.data.tables.encoding import Encoder
from canet.errors import DependenceWarning, setting_in_both_forms
from canet.evaluation.evaluation import Evaluation
from canet.evaluation.findings import diagnose
from canet.report.commands import run_command
from canet.report.next_step import next_step
from canet.saving.files import read_json

pytestmark = pytest.mark.usefixtures("blank_figures")
QUICK = ("model=nnkcde", "model.max_neighbours=20", "level=0.9", "hydra.run.dir=run")


@pytest.mark.parametrize("columns", ["y", "bounds", "y and bounds"])
def test_the_loss_takes_a_column_as_a_vector(columns):
    lower, logit, y = torch.randn(3, 9, generator=torch.Generator().manual_seed(0))
    loss = canet.CaNetLoss(5.0, 0.1, 20.0)
    expected = loss((lower, lower + 1, logit), y)["loss"]
    lower = lower[:, None] if "bounds" in columns else lower
    y = y[:, None] if "y" in columns else y
    torch.testing.assert_close(loss((lower, lower + 1, logit), y)["loss"], expected)
    with pytest.raises(canet.CaNetError, match="one outcome a row"):
        loss((lower, lower + 1, logit), torch.zeros(9, 2))


def searched(seed, hard_miss):
    """Half of the rows are planned to miss 15% of the time, and the others 5%."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"depth": rng.random(3000)})
    hard = table["depth"] > 0.5
    y = 2.0 * (rng.random(3000) < np.where(hard, hard_miss, 0.05))
    rows = pd.DataFrame({"y": y, "lower": -1.0, "upper": 1.0, "prediction": 0.0})
    rows["coverage"] = np.where(hard, 0.85, 0.95)
    return rows, diagnose(Encoder.fit(table), table, rows, 0.9, (), 1.5)["findings"]


def test_a_planned_shortfall_is_no_failure():
    kinds = [set(searched(seed, 0.15)[1]["kind"]) for seed in range(10)]
    assert not any("found" in each for each in kinds)
    assert sum("planned" in each for each in kinds) >= 5
    assert all("found" in set(searched(seed, 0.25)[1]["kind"]) for seed in range(5))
    rows, findings = searched(kinds.index({"planned"}), 0.15)
    run = {"level": 0.9, "model": "canet", "warnings": []}
    assert "task=predict" in next_step(Evaluation(rows, run["level"]), run, findings).command


@pytest.mark.slow
def test_a_sound_balanced_fit_gets_no_failure(canet_command):
    X, y = noisy_line(6000)
    X.assign(y=y).to_csv("t.csv", index=False)
    words = "data.test_share=0.6", "model.effort=quick", "level=0.9", "hydra.run.dir=run"
    canet_command("data.path=t.csv", "data.target=y", *words)
    assert set(pd.read_csv("run/findings.csv")["kind"]) == {"planned"}


def test_an_assessor_keeps_its_level_and_a_prediction_leaves_no_old_metrics(canet_command):
    for name, rows in {"old": 100, "new": 1000}.items():
        y = np.where(np.arange(rows) % 5, 0, 2) + np.linspace(-0.5, 0.5, rows)
        table = noisy_line(rows)[0].assign(y=y, lower=-1, upper=1)
        table.to_csv(f"{name}.csv", index=False)
    canet_command("task=assess", "input=old.csv", "level=0.8", "trainer.max_epochs=1", QUICK[-1])
    predict = "task=predict", "load=run/model", "input=new.csv", "hydra.run.dir=again"
    out = canet_command(*predict).out
    assert "agrees with the level of 80%" in out
    assert "updat" not in out
    assert Path("again/metrics.json").exists()
    table.drop(columns="y").to_csv("new.csv", index=False)
    canet_command(*predict)
    assert not Path("again/metrics.json").exists()


@pytest.mark.parametrize(
    "make", [pa.table, pl.DataFrame, lambda d: pa.table(d).to_pandas(types_mapper=pd.ArrowDtype)]
)
def test_large_codes_beside_a_null_stay_apart(make):
    codes = [2**60 + 1, 2**60 + 2, 2**60 + 3, None] * 30
    y = np.tile([0, 10, 20, 30], 30) + np.linspace(0, 1, 120)
    model = NNKCDE(max_neighbours=10, columns={"categories": ["code"]})
    model.fit(make({"code": codes}), y)
    for some in (codes[:3], codes[:4]):
        np.testing.assert_allclose(model.predict(make({"code": some})), y[: len(some)], atol=4)


def test_the_order_of_named_columns_does_not_change_the_fit():
    table = houses(120)
    X, y = table.drop(columns="price"), table["price"]
    first, second = (
        quick_regressor(1, effort="quick").fit(own, y).predict_interval(X)
        for own in (X, X.iloc[:, ::-1])
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)


class FirstInput(Ridge):
    def fit(self, X, y):
        assert np.corrcoef(X[:, 0], y)[0, 1] > 0.9
        return super().fit(X, y)

    def predict(self, X):
        assert len(np.unique(X[:, 1])) <= 2
        return super().predict(X)


def test_arrays_and_the_users_own_learners_keep_the_tables_order():
    X, y = noisy_line(100)
    X = pd.DataFrame({"z": X["a"], "m": np.sign(X["c"]), "b": X["b"]})
    model = quick_regressor(1, effort="quick", trees=False, learners=[FirstInput()]).fit(X, y)
    # A few rows of plain numbers take a shorter way through the encoder.
    few, many = model.predict(X[:5]), model.predict(X.iloc[:, ::-1])[:5]
    np.testing.assert_allclose(few, many, rtol=1e-4)
    encoder = NNKCDE(max_neighbours=9).fit(X.set_axis([2, 1, 0], axis=1), y).schema_.encoder
    assert [column.name for column in encoder.columns] == ["2", "1", "0"]


def visits():
    rng = np.random.default_rng(0)
    unit, dose = np.repeat(np.arange(60), 8), rng.normal(size=480)
    y = dose + 3 * rng.normal(size=60)[unit] + 0.3 * rng.normal(size=480)
    return pd.DataFrame({"dose": dose, "patient": [f"P{n}" for n in unit]}), pd.Series(y, name="y")


@pytest.mark.parametrize(
    "name", ["owner's id", "a b", 'the "b", c', "a\\b", "ends\\", "null", "${x}", "größe [m]"]
)
def test_a_suggested_command_passes_any_name_through_a_shell(name):
    from hydra import compose, initialize_config_dir

    advice = setting_in_both_forms("data.group", name)
    warning = f"the rows are not independent; to predict new units, set {advice}"
    origin = {"overrides": prepare(["data.path=t.csv", f"data.target={name}"])}
    run = {"level": 0.9, "model": "canet", "warnings": [warning], "origin": origin}
    rows = pd.DataFrame({"y": [0.0], "lower": -1, "upper": 1})
    command = next_step(
        Evaluation(rows, run["level"]), run, pd.DataFrame(columns=["kind", "cp_high", "by"])
    ).command
    script = "canet() { printf '%s\\n' \"$@\"; }; " + command
    words = subprocess.check_output(["sh", "-c", script], encoding="utf-8").splitlines()
    with initialize_config_dir(str(ROOT / "conf"), version_base="1.3"):
        data = compose("config", prepare(words)).data
    assert (data.target, data.group) == (name, name)
    assert prepare(shlex.split(run_command(origin))[1:]) == origin["overrides"]


@pytest.mark.slow
def test_the_suggested_command_runs_in_a_shell(canet_command):
    X, y = visits()
    table = X.assign(y=y).rename(columns={"patient": "the patient's id", "y": "today's level"})
    table.to_csv("my table.csv", index=False)
    canet_command("data.path=my table.csv", "data.target=today's level", *QUICK)
    program = shlex.join([sys.executable, str(ROOT / "run.py")])
    command = read_json(Path("run/run.json"))["next"]["command"]
    script = f'canet() {{ {program} "$@" hydra.run.dir=next; }}; {command}'
    subprocess.run(["sh", "-c", script], check=True, env=os.environ)
    assert "unit" in pd.read_csv("next/predictions.csv")


def own_data(role):
    X, y = visits()
    rows = np.arange(len(y))
    roles = {
        "group": X["patient"].to_numpy(),
        "time": np.datetime64("2024-01-01") + rows // 4,
        "weight": 1.0 * (rows % 2),
    }
    y = y.mask(rows % 2 == 0, 999) if role == "weight" else y  # a placeholder
    data = canet.Dataset("own", X, y, rows[:400], rows[400:])
    return replace(data, **{role: roles[role]}) if role in roles else data


@pytest.fixture
def run_own(canet_command, monkeypatch):
    def run(role):
        Path("conf/data").mkdir(parents=True)
        Path("conf/data/own.yaml").write_text(f"_target_: own_data.own_data\nrole: {role}\n")
        monkeypatch.setitem(sys.modules, "own_data", sys.modules[__name__])
        canet_command("--config-dir", "conf", "data=own", *QUICK)
        return read_json(Path("run/run.json")), pd.read_csv("run/validation.csv")["row"]

    return run


@pytest.mark.parametrize("role", ["group", "time", "weight"])
def test_a_data_sets_units_times_and_weights_reach_the_fit(run_own, role):
    run, held_out = run_own(role)
    if role == "group":
        assert set((held_out // 8).value_counts()) == {8}
    elif role == "time":
        assert held_out.tolist() == list(range(held_out.min(), 400))
    else:
        assert run["target_sd"] < 10


def test_a_data_set_of_ones_own_is_warned_of_dependent_rows(run_own):
    run, _ = run_own("none")
    assert "not independent" in run["leading_warnings"][0]
    assert "canet.Dataset(group=)" in run["next"]["advice"]


def test_splitting_copies_does_not_silence_the_warning():
    with pytest.warns(DependenceWarning, match="patient"):
        NNKCDE(max_neighbours=20, level=0.9, columns={"copies": False}).fit(*visits())


def test_a_built_in_set_stays_quiet(canet_command, monkeypatch):
    def warn(*_):
        warnings.warn("checked", DependenceWarning, stacklevel=1)

    monkeypatch.setattr("canet.estimators.interface.warn_of_dependence", warn)
    canet_command("data=diabetes", *QUICK)
    assert "checked" not in read_json(Path("run/run.json"))["warnings"]
    assert load_dataset("synthetic1").published
