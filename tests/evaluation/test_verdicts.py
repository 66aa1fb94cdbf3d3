"""task=update, and the verdicts of the other tasks."""

import html
import json
import shlex
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import noisy_line

import canet
from canet.baselines.nnkcde import NNKCDE
from canet.data.tables.encoding import Encoder
from canet.evaluation.evaluation import Evaluation
from canet.evaluation.findings import diagnose
from canet.report.headline import failures_in_words
from canet.report.next_step import next_step

pytestmark = pytest.mark.usefixtures("blank_figures")
TRAIN = "model=nnkcde", "data.path=old.csv", "data.target=y", "level=0.9", "hydra.run.dir=run"
NEW = "load=run/model", "input=new.csv"


def write(name, rows, seed, bias=0, **columns):
    features, y = noisy_line(rows, seed)
    features.assign(y=y + bias, **columns).to_csv(name, index=False)


def page():
    return html.unescape(Path("run/report.html").read_text("utf-8"))


def test_an_update_judges_as_a_prediction_does_and_saves_a_new_model(canet_command):
    days = pd.date_range("2020-01-01", periods=500)
    write("old.csv", 300, 0, day=days[:300])
    write("new.csv", 200, 1, np.repeat([0, 20], 100), day=days[300:])
    pd.read_csv("new.csv")[::-1].to_csv("new.csv", index=False)
    assert "from 60 times" in canet_command(*TRAIN, "data.time=day", "data.test_share=0.2").out
    old = Path("run/model/model.json").read_bytes()
    out = canet_command("task=update", *NEW, "hydra.run.dir=next").out
    facts = json.loads(Path("next/update.json").read_bytes())
    assert abs(pd.Timestamp(facts["drift_began"]) - days[400]).days < 15
    verdict = "\n".join(facts["verdict"])
    assert "falls short" in verdict and "Refit" in verdict
    assert verdict in out and verdict in canet_command("task=predict", *NEW).out
    assert Path("run/model/model.json").read_bytes() == old

    model, new = canet.load("run/model"), pd.read_csv("new.csv")
    with warnings.catch_warnings(action="ignore"):
        expected = model.update(new.drop(columns="y"), new["y"]).predict_interval(new)
    pd.testing.assert_frame_equal(canet.load("next/model").predict_interval(new), expected)
    again = canet_command("task=update", "load=next/model", NEW[1], succeeds=False)
    assert "all 200 rows were given" in again.err


@pytest.mark.slow
def test_an_updates_identity_follows_its_model_and_its_input(canet_command):
    write("old.csv", 200, 0)
    write("new.csv", 50, 1, np.where(np.arange(50) == 1, np.nan, 0))
    canet_command(*TRAIN)
    words = "task=update", *NEW, "hydra.run.dir=next"
    first = canet_command(*words)
    assert "No drift was found" in first.out and "1 of 50 rows have no 'y'" in first.err
    assert pd.read_csv("next/predictions.csv")["row"][:3].tolist() == [0, 2, 3]
    assert "the same update" in canet_command(*words).out
    canet_command("-m", "task=update", *NEW, "level=0.5,0.9", "hydra.sweep.dir=sweep")
    assert pd.read_csv("sweep/summary.csv")["cp"].diff()[1] > 0.2
    table = Path("new.csv").read_bytes()
    write("new.csv", 50, 2)
    assert "other settings or data" in canet_command(*words, succeeds=False).err
    Path("new.csv").write_bytes(table)
    canet.load("next/model").save("run/model")
    assert "other settings or data" in canet_command(*words, succeeds=False).err
    noisy_line(5)[0].to_csv("new.csv", index=False)
    assert "has no column 'y'" in canet_command("task=update", *NEW, succeeds=False).err


@pytest.mark.slow
def test_every_verdict_counts_units(canet_command):
    write("old.csv", 300, 0, store=np.arange(300) // 10)
    write("new.csv", 120, 1, store=np.arange(120) // 10 + 100)
    out = canet_command(*TRAIN, "data.group=store").out
    (verdict,) = (line for line in out.splitlines() if "from 6 units" in line)
    assert "too few units" in verdict and verdict in page()
    assert pd.read_csv("run/groups.csv")["units"].max() == 6
    for task in ("task=predict", "task=update"):
        assert "from 12 units" in canet_command(task, *NEW).out
    write("new.csv", 20, 1)
    assert "not scored: the rows have no column 'store'" in canet_command("task=predict", *NEW).err
    assert "no column 'store'" in canet_command("task=update", *NEW, succeeds=False).err


def test_a_warning_of_dependence_leads_the_verdict(canet_command, monkeypatch):
    message, fit = "the rows are not independent: errors cluster by 'store'", NNKCDE._fit

    def warning_fit(*arguments):
        warnings.warn(message, canet.CaNetWarning, stacklevel=1)
        return fit(*arguments)

    monkeypatch.setattr(NNKCDE, "_fit", warning_fit)
    write("old.csv", 200, 0)
    for text in (canet_command(*TRAIN).out, page()):
        assert text.count(message) == 1
        assert text.index(message) < text.index("says nothing of new") < text.index("held ")


@pytest.fixture(scope="module")
def failures():
    """Rows and their findings, where a shop, a range, the latest days or nothing fails."""
    rng, days = np.random.default_rng(0), pd.date_range("2020-01-01", periods=1000)
    table = pd.DataFrame({"shop": rng.choice(list("abcdefgh"), 1000), "km": rng.random(1000)})
    table = table.assign(day=days, rain=rng.random(1000) < 0.4)
    masks = {"shop": table["shop"] == "c", "km": table["km"] > 0.9, "day": days > days[550]}
    found, encoder = {}, Encoder.fit(table)
    for name, fails in (masks | {"nothing": False}).items():
        y = 2.0 * (rng.random(1000) < np.where(fails, 0.7, 0.07))
        rows = pd.DataFrame({"y": y, "lower": -1.0, "upper": 1.0, "prediction": 0.0})
        found[name] = rows, diagnose(encoder, table, rows, 0.9, ())["findings"]
    return found


IN_TIME = {"time": {"name": "day", "kind": "date"}}
TESTED = {"tested_model": "run/model", "trained_by": {"overrides": ["data.path=old.csv"]}}


@pytest.mark.parametrize(
    ("fails", "run", "settings", "ending"),
    [
        ("shop", {}, {"model.shape": "narrowest"}, "model.by=[shop]"),
        ("shop", {}, {"model.by": ["rain"]}, "model.by=[rain,shop]"),
        ("shop", IN_TIME, {}, "model.by=[shop]"),
        ("shop", {"model": "qrf"}, {}, "model=canet model.by=[shop]"),
        ("shop", TESTED, {}, "data.path=old.csv model.by=[shop]"),
        ("shop", {}, {"data.group": "shop"}, "model.shape=even"),
        ("shop", IN_TIME | {"test_rows": 9}, {"data.series": ["shop"]}, "data.test_share=0"),
        ("km", {}, {"model.shape": "balanced"}, "model.shape=even"),
        ("km", {}, {"model.shape": "even", "model.calibration": "split"}, "input=new.csv"),
        ("day", {}, {}, "data.time=day"),
        ("day", IN_TIME, {"data.test_share": 0.2, "data.path": "t.csv"}, "data.test_share=0"),
        ("day", TESTED, {"input": "may.csv"}, "task=update load=run/model input=may.csv"),
    ],
)
def test_the_next_step_addresses_the_rows_that_fail(failures, fails, run, settings, ending):
    rows, findings = failures[fails]
    run = {"level": 0.9, "model": "canet", "warnings": [], "settings": settings} | run
    step, group = next_step(Evaluation(rows, run["level"]), run, findings), findings["group"][0]
    assert group.startswith(fails) and "mostly" not in group
    assert group in step.advice
    assert " ".join(shlex.split(step.command)).endswith(ending)
    assert "% coverage" in failures_in_words(Evaluation(rows, 0.9), findings)[0]


def test_sound_intervals_are_sent_on_to_new_rows(failures):
    rows, findings = failures["nothing"]
    step = next_step(
        Evaluation(rows, 0.9), {"level": 0.9, "model": "canet", "warnings": []}, findings
    )
    assert step.advice == "Next, add intervals to new rows; new.csv stands for your file of them:"
