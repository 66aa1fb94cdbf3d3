"""Tolerances, and accept or refer, from the command line."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from samples import houses, noisy_line, sales

import canet
from canet.cli.arguments import prepare
from canet.estimators.interface import IntervalMethod
from canet.report.tolerance_figures import acceptance_curve

ADDED = ["lower", "upper", "prediction", "coverage", "accepted"]
HOUSES = "data.path=houses.csv", "data.target=price"
QUICK = "trainer.max_epochs=2", "model.effort=quick", "hydra.run.dir=run"


def read(path):
    return json.loads(Path(path).read_bytes())


def right(rows, y="y"):
    return rows[y].between(rows["lower"], rows["upper"])


@pytest.fixture
def predict(canet_command, house_model):
    def run(*words, source="new.csv", **more):
        words = "task=predict", f"load={house_model}", f"input={source}", *words
        return canet_command(*words, "hydra.run.dir=new", **more)

    return run


@pytest.mark.parametrize(
    ("typed", "value"),
    [("10%", "10%"), ("2.5", 2.5), ("null", None), ("'7'", "7")]
    + [(name, name) for name in ("true", "nan", "1_000", "gauge (mm), left")],
)
def test_a_tolerance_reaches_the_config_as_typed(typed, value):
    (override,) = OverridesParser.create().parse_overrides(prepare([f"within={typed}"]))
    assert override.value() == value


def test_predict_marks_the_rows_that_python_does(predict, house_model):
    table = houses(80, seed=1)
    table.to_parquet("new.parquet")
    said = predict("within=5%", "accept=0.9", "output=out.parquet", source="new.parquet").out
    found, metrics = pd.read_parquet("out.parquet"), read("new/metrics.json")
    expected = canet.load(house_model).predict_interval(table, within="5%", accept=0.9)
    pd.testing.assert_frame_equal(found[ADDED], expected)
    accepted = found[found["accepted"]]
    assert 0 < len(accepted) < 80 and f"Accepted {len(accepted)} of 80 rows" in said
    assert metrics["accepted_share"] == pytest.approx(len(accepted) / 80)
    assert metrics["accepted_cp"] == pytest.approx(right(accepted, "price").mean())
    assert f"{metrics['accepted_cp']:.1%}" in said
    assert metrics["interval_score"] is None and "level" not in said and "drift" not in said


def test_a_tolerance_column_is_read_like_the_files_other_numbers(predict):
    table = houses(20, seed=1).assign(gauge=[None, *["1.000"] * 9, *["2"] * 10])
    table.to_csv("new.csv", sep=";", decimal=",", index=False)
    warned = predict("within=Gauge", "accept=0.9").err
    found = pd.read_csv("new/intervals.csv")
    reach = [np.nan, *[1000] * 9, *[2] * 10]
    np.testing.assert_allclose(found["upper"] - found["prediction"], reach)
    assert found["accepted"].tolist() == [False, *[True] * 9, *[False] * 10]
    assert "1 of 20 rows have no 'Gauge'" in warned


def test_if_no_row_is_accepted_the_tolerance_named_accepts_some(predict, house_model):
    table = houses(30, seed=1).drop(columns="price")
    table.to_csv("new.csv", index=False)
    _, said, warned = predict("within=0.5", "accept=0.9")
    assert "Accepted 0 of 30 rows" in said
    wider = warned.rpartition("within=")[2].split()[0]
    rows = canet.load(house_model).predict_interval(table, within=wider, accept=0.9)
    assert rows["accepted"].any()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["within=-1"], "within must be"),
        (["accept=90"], "accept must be a number between 0 and 1"),
        (["within=aera"], "no column 'aera'; did you mean 'area'?"),
        (["within=5", "side=upper"], "leave out side"),
        (["accept=0.9", "totals=[town]"], "leave out within and accept"),
        (["within=5", "task=update"], "task=update takes no within"),
    ],
)
def test_a_bad_request_is_one_line(predict, words, cause):
    houses(3).to_csv("new.csv", index=False)
    (line,) = predict(*words, succeeds=False).err.splitlines()
    assert cause in line and not Path("new/intervals.csv").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["within=5", "model=qrf"], "need model=canet"),
        (["within=aera"], "did you mean 'area'?"),
        (["within=town"], "not a number"),
        (["within=area", "data.test_share=0"], "raise data.test_share"),
    ],
)
def test_a_run_is_refused_before_the_fit(canet_command, monkeypatch, words, cause):
    monkeypatch.setattr(IntervalMethod, "fit", lambda *_, **__: pytest.fail("fitted"))
    houses(60).to_csv("houses.csv", index=False)
    (line,) = canet_command(*HOUSES, *words, succeeds=False).err.splitlines()
    assert cause in line


def test_the_curve_counts_weights_ties_and_units():
    hit = np.arange(200) // 10 % 5 > 0
    rows = pd.DataFrame({"y": ~hit * 2.0, "lower": -1, "upper": 1, "coverage": 0.9})
    rows.loc[100:, ["y", "coverage"]] = 2.0, 0.5
    alone = acceptance_curve(rows)
    np.testing.assert_allclose(alone[["accepted", "right"]], [[0.5, 0.8], [1, 0.4]])
    weighted = acceptance_curve(rows.assign(weight=np.repeat([3, 1], 100)))
    np.testing.assert_allclose(weighted[["accepted", "right"]], [[0.75, 0.8], [1, 0.6]])
    in_units = acceptance_curve(rows.assign(unit=np.arange(200) // 10))
    assert (in_units["low"] < alone["low"] - 0.05).all()


@pytest.mark.slow
def test_a_run_reports_its_tolerance_and_keeps_its_results_at_the_level(canet_command):
    features, y = noisy_line(900)
    table = features.assign(y=y, c=np.where(features["c"] > 0, "<b>worn</b>", "new"))
    table.rename(columns={"c": "=tool"}).to_csv("parts.csv", index=False)
    data = "data.path=parts.csv", "data.target=y"
    said = canet_command(*data, *QUICK, "within=0.45", "accept=0.9").out
    rows, metrics = pd.read_csv("run/tolerance.csv"), read("run/metrics.json")
    np.testing.assert_allclose(rows["upper"] - rows["prediction"], 0.45)
    assert metrics["within_cp"] == pytest.approx(right(rows).mean())
    assert metrics["accepted_share"] == pytest.approx(rows["accepted"].mean())
    assert metrics["accepted_cp"] == pytest.approx(right(rows)[rows["accepted"]].mean())
    assert metrics["within_brier_skill"] > 0.05
    assert f"Accepted {rows['accepted'].sum()} of 180 test rows" in said
    assert shlex.split(read("run/run.json")["next"]["command"]).count("within=0.45") == 1
    assert pd.read_csv("run/referrals.csv")["group"][0] == "'=tool is <b>worn</b>"

    page = Path("run/report.html").read_text()
    assert "<span>=tool is &lt;b&gt;worn" in page and "<b>worn" not in page
    assert all(label in page for label in ("share of rows accepted", "chosen, 95% limits"))
    shutil.move("run/model", "model")
    canet_command("task=report", "load=run")
    assert "chosen, 95% limits" in Path("run/report.html").read_text()

    canet_command("task=test", "load=model", *data, "report=false", "hydra.run.dir=plain")
    plain = read("plain/metrics.json")
    assert plain == pytest.approx({name: metrics[name] for name in plain})
    assert "within_cp" not in plain and not Path("plain/tolerance.csv").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
def test_a_dropped_column_gives_tolerances_in_training_and_in_a_test(canet_command):
    table = houses(200).assign(gauge=[None, "1.000", "2", "2"] * 50, w=np.arange(200) % 3)
    table.to_csv("houses.csv", sep=";", decimal=",", index=False)
    asked = "within=gauge", "accept=0.9"
    warned = canet_command(
        *HOUSES, *QUICK, *asked, "data.drop=[gauge]", "data.weight=w", "report=false"
    ).err
    assert "of the test rows have no 'gauge'" in warned
    assert read("run/run.json")["next"]["command"].endswith(" within=gauge accept=0.9")
    table.rename(columns={"gauge": "limit"}).to_csv("new.csv", sep=";", decimal=",", index=False)
    later = "task=test", "load=run/model", "input=new.csv", "report=false", "hydra.run.dir=later"
    canet_command(*later, "within=limit", "accept=0.9")
    for folder in ("run", "later"):
        rows = pd.read_csv(f"{folder}/tolerance.csv")
        wide = rows["row"] % 4 == 1
        np.testing.assert_allclose(rows["upper"] - rows["prediction"], np.where(wide, 1000, 2))
        share = read(f"{folder}/metrics.json")["accepted_share"]
        assert share == pytest.approx(np.average(wide, weights=rows["row"] % 3))


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
def test_without_test_rows_the_held_out_rows_are_shown(canet_command):
    houses(400).to_csv("houses.csv", index=False)
    words = "data.test_share=0", "model.calibration=split", "within=30", "accept=0.8"
    said = canet_command(*HOUSES, *QUICK, *words).out
    assert "held-out training rows" in said and "With probability 0.9" in said
    rows = pd.read_csv("run/tolerance.csv")
    np.testing.assert_allclose(rows["y"], houses(400)["price"][rows["row"]])
    assert read("run/run.json")["validation"]["within_cp"] == pytest.approx(right(rows).mean())
    assert read("run/metrics.json")["within_cp"] is None


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
def test_a_forecaster_accepts_test_rows_and_coming_periods(canet_command):
    sales().drop(columns="visits").to_csv("sales.csv", index=False)
    data = "data.path=sales.csv", "data.target=units", "data.time=week", "data.series=[store,item]"
    warned = canet_command(*data, "data.horizon=8", *QUICK, "within=0.01", "accept=0.9").err
    assert "would accept about" in warned
    rows, at_level = pd.read_csv("run/tolerance.csv"), pd.read_csv("run/predictions.csv")
    columns = ["row", "moment", "prediction"]
    np.testing.assert_allclose(rows[columns], at_level[columns])
    coming = "task=predict", "load=run/model", "output=out.csv"
    said = canet_command(*coming, "within=20%", "accept=0.8").out
    model, found = canet.load("run/model"), pd.read_csv("out.csv")
    expected = model.predict_interval(model.future_rows(), within="20%", accept=0.8)
    pd.testing.assert_frame_equal(found[ADDED], expected.reset_index(drop=True))
    assert f"Accepted {found['accepted'].sum()} of {len(found)} rows" in said
