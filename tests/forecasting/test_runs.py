"""Forecasts and totals from the command line."""

import json
import os
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from samples import WEEKS, houses, sales
from shared_runs import run_in

import canet
from canet.data.tables.encoding import Encoder
from canet.data.tables.novelty import Novelty
from canet.data.tables.reading import TableFile
from canet.data.tables.rules import ColumnRules
from canet.data.tables.times import written_times
from canet.forecasting.naive import seasonal_naive
from canet.forecasting.results import naive_in_words

pytestmark = pytest.mark.slow

TRAIN = (
    *("data=table", "data.path=sales.csv", "data.target=units", "data.time=week"),
    *("data.series=[store,item]", "data.horizon=8", "trainer.max_epochs=2", "model.effort=quick"),
)
ADDED = ["lower", "upper", "prediction", "coverage"]
SAMPLES = ["sample_1", "sample_2", "sample_3"]


def facts(folder):
    return json.loads(Path(folder, "run.json").read_bytes())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sales")
    sales().to_csv(folder / "sales.csv", index=False)
    assert run_in(folder, *TRAIN, "data.past=[visits]", "data.season=4", "hydra.run.dir=run") == 0
    return folder / "run"


@pytest.fixture
def predict(canet_command, run):
    def written(*words, model=run / "model"):
        canet_command("task=predict", f"load={model}", "output=out.csv", *words)
        return pd.read_csv("out.csv")

    return written


def test_a_run_says_what_was_trained_and_how_it_compares(run):
    notes, rows = " ".join(facts(run)["notes"]), pd.read_csv(run / "predictions.csv")
    assert f"trained on the rows up to {WEEKS[63]}" in notes and f"ends at {WEEKS[79]}" in notes
    assert rows["step"].tolist() == list(range(1, 9)) * 12
    assert not facts(run)["warnings"]
    y = sales()["units"].to_numpy()
    naive = y[rows["row"] - 4 * np.ceil(rows["step"] / 4).astype(int)]
    found = facts(run)["forecast"]["comparison"]
    assert found["naive"]["mae"] == pytest.approx(np.abs(naive - rows["y"]).mean())
    metrics = json.loads((run / "metrics.json").read_bytes())
    assert found["model"]["interval_score"] == pytest.approx(metrics["interval_score"])
    page = (run / "report.html").read_text()
    assert all(text in page for text in ("ypical", "argest", "orst", "Beside seasonal naive"))
    assert "seasonal naive" in facts(run)["verdict"][1]
    series = pd.read_csv(run / "by_series.csv")
    assert len(series) == 6 and series["cp"].mean() == pytest.approx(metrics["cp"])
    assert series["naive_interval_score"].mean() == pytest.approx(found["naive"]["interval_score"])
    assert "Each series" in page and series["series"][0] in facts(run)["verdict"][2]
    fans = pd.read_csv(run / "fans.csv").groupby("chosen_as").tail(8)
    assert fans["y"].isna().all() and fans["upper"].notna().all()


def test_the_naive_interval_comes_from_the_series_own_changes(run):
    history = canet.load(run / "model").source_.history
    periods = history.end + np.array([1, 5, 1])
    lower, upper, prediction = seasonal_naive(history, np.array([0, 0, 6]), periods, 0.9)
    y = sales()["units"].to_numpy()[:80]
    size = np.quantile(np.abs(y[4:] - y[:-4]), 0.9, method="inverted_cdf")
    np.testing.assert_allclose(prediction, [y[-4], y[-4], np.nan])
    np.testing.assert_allclose(upper - lower, [2 * size, 2 * size * 2**0.5, np.nan])


@pytest.mark.parametrize(
    ("score", "error", "words"),
    [(1, 1, "beats"), (3, 3, "loses to"), (1, 3, "season, on the mean absolute error:")],
)
def test_a_loss_to_seasonal_naive_is_said_plainly(score, error, words):
    ours, naive = {"interval_score": score, "mae": error}, {"interval_score": 2, "mae": 2}
    found = {"model": ours, "naive": naive, "series": 1}
    assert words in naive_in_words(found, tested=True)


def test_predict_needs_no_file(predict, canet_command, run):
    found, model = predict("quantiles=[0.5]"), canet.load(run / "model")
    assert list(found) == ["store", "item", "week", "region", *ADDED, "q0.5"]
    assert found["week"].tolist() == list(WEEKS[80:88]) * 6
    assert set(found["item"]) == {"tea", "'=1+1"}
    np.testing.assert_allclose(found[ADDED], model.predict_interval(model.future_rows()))
    canet_command("task=predict", f"load={run}/model", "output=out.xlsx")
    cell = openpyxl.load_workbook("out.xlsx").active["B10"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_file_may_have_outcomes_and_lack_the_past_columns(predict):
    sales(80, 88).drop(columns="visits").to_csv("plan.csv", index=False)
    found = predict("input=plan.csv", "hydra.run.dir=scored")
    assert Path("scored/metrics.json").exists()
    np.testing.assert_allclose(found[ADDED], predict()[ADDED])


def test_a_column_that_never_varies_in_a_series_is_filled_in(predict, run):
    plan, model = sales(80, 88).drop(columns=["visits", "units"]), canet.load(run / "model")
    lacking, wanted = plan.drop(columns="region"), model.predict_interval(plan)
    lacking.to_csv("plan.csv", index=False)
    np.testing.assert_allclose(predict("input=plan.csv")[ADDED], wanted)
    assert predict("input=plan.csv", "totals=[region]").equals(predict("totals=[region]"))
    for rows in (lacking, plan.assign(region=plan["region"][::2])):
        pd.testing.assert_frame_equal(model.predict_interval(rows), wanted)
    assert not model.monitor(lacking)["shifted"]
    model.update(lacking, sales(80, 88)["units"])


def test_a_series_that_sums_the_others_is_left_out_of_a_total_with_them(run):
    model, table = canet.load(run / "model"), sales()
    whole = table.groupby("week", as_index=False)["units"].sum().assign(store="Summe", item="alle")
    source = model.source_.after(whole.assign(region=None), whole["units"].to_numpy(float))
    summed = model.with_source(source)
    with pytest.warns(canet.CaNetWarning, match="left out of the totals \\('Summe, alle'"):
        found = summed.predict_totals(summed.future_rows())
    np.testing.assert_allclose(found, model.predict_totals(model.future_rows()), rtol=0.02)
    by_store = summed.predict_totals(summed.future_rows(), by="store", novelty=Novelty())
    assert "Summe" in by_store["store"].tolist()


def test_totals_take_the_place_of_the_rows(predict):
    sales(80, 88).drop(columns=["visits", "units"]).to_csv("plan.csv", index=False)
    found, rows = predict("input=plan.csv", "totals=[region]"), predict()
    assert list(found) == ["region", *ADDED]
    np.testing.assert_allclose(found["prediction"], rows.groupby("region")["prediction"].sum())
    pd.testing.assert_frame_equal(found, predict("totals=[region]"))
    assert predict("totals=[]").shape == (1, 4)
    assert predict("input=plan.csv", "totals=[week]")["week"].tolist() == list(WEEKS[80:88])
    assert set(predict("totals=item")["item"]) == {"tea", "'=1+1"}


def test_samples_stand_beside_the_intervals(predict, run):
    found, model = predict("samples=3", "seed=4"), canet.load(run / "model")
    assert list(found)[4:] == [*ADDED, *SAMPLES]
    np.testing.assert_array_equal(found[SAMPLES], model.sample(model.future_rows(), 3, seed=4))
    sales(80, 88).drop(columns="visits").to_parquet("plan.parquet")
    assert predict("input=plan.parquet", "samples=3", "seed=4")[SAMPLES].equals(found[SAMPLES])


def test_totals_and_samples_of_independent_rows_span_a_files_chunks(
    predict, house_model, monkeypatch
):
    table = houses(60, seed=1).assign(**{"sold by": list("abc") * 20})
    table.to_csv("new.csv", index=False)
    whole = TableFile.chunks_and_originals

    def in_parts(file):
        ((chunk, _),) = whole(file)
        return ((chunk[start : start + 25],) * 2 for start in (0, 25, 50))

    monkeypatch.setattr(TableFile, "chunks_and_originals", in_parts)
    found = predict("input=new.csv", "totals=[sold by]", "level=0.8", model=house_model)
    wanted = canet.load(house_model).predict_totals(table, by=["sold by"], level=0.8)
    np.testing.assert_allclose(found[ADDED], wanted[ADDED], rtol=1e-6)
    found = predict("input=new.csv", "samples=3", model=house_model)
    np.testing.assert_allclose(found[SAMPLES], canet.load(house_model).sample(table, 3), rtol=1e-6)


def test_a_saved_model_is_tested_on_its_own_table_or_on_later_rows(
    canet_command, run, blank_figures
):
    test = "task=test", f"load={run}/model"
    canet_command(*test, f"data.path={run.parent}/sales.csv", "report=false", "hydra.run.dir=same")
    again, first = (pd.read_csv(f"{folder}/predictions.csv") for folder in ("same", run))
    pd.testing.assert_frame_equal(again, first)
    sales(70, 100).to_csv("later.csv", index=False)
    canet_command(*test, "input=later.csv", "hydra.run.dir=later")
    assert facts("later")["test_rows"] == 120 and "60 of 180" in facts("later")["warnings"][0]
    before = Path("later/report.html").read_text()
    canet_command("task=report", "load=later")
    assert Path("later/report.html").read_text() == before
    refused = canet_command(*test, f"input={run.parent}/sales.csv", succeeds=False)
    assert "has reached every period" in refused.err


def test_an_update_moves_the_origin(canet_command, predict, run, blank_figures):
    sales(78, 90).to_csv("later.csv", index=False)
    canet_command("task=update", f"load={run}/model", "input=later.csv", "hydra.run.dir=new")
    rows = pd.read_csv("new/predictions.csv")
    assert rows["step"].tolist() == [*range(1, 9), 1, 2] * 6
    # The second horizon is predicted once the first has been learnt from, in the figures too.
    metrics = json.loads(Path("new/metrics.json").read_bytes())
    assert metrics["iw"] == pytest.approx((rows["upper"] - rows["lower"]).mean())
    assert predict(model="new/model")["week"][0] == WEEKS[90]


def test_a_slip_moves_the_forecasts_little_and_its_correction_is_taken(canet_command, predict, run):
    later, found = sales(80, 81), {}
    later.to_csv("right.csv", index=False)
    later.assign(units=later["units"] * [100, 1, 1, 1, 1, 1]).to_csv("slip.csv", index=False)
    for name, before, file in (
        ("right", run, "right"),
        ("slip", run, "slip"),
        ("mended", "slip", "right"),
    ):
        words = f"load={before}/model", f"input={file}.csv", f"hydra.run.dir={name}"
        canet_command("task=update", "report=false", *words)
        found[name] = predict(model=f"{name}/model")["prediction"]
    np.testing.assert_allclose(found["slip"], found["right"], rtol=0.3)
    np.testing.assert_allclose(found["mended"], found["right"], rtol=1e-3)
    again = canet_command("task=update", "load=mended/model", "input=right.csv", succeeds=False)
    assert "in the history already" in again.err


def test_columns_known_ahead_are_named_and_all_rows_may_train(canet_command, blank_figures):
    sales().to_csv("sales.csv", index=False)
    out = canet_command(*TRAIN, "data.test_share=0", "hydra.run.dir=run").out
    assert f"trained on all rows, and the history ends at {WEEKS[79]}" in out
    (line,) = canet_command("task=predict", "load=run/model", succeeds=False).err.splitlines()
    assert "'visits' as known ahead" in line and "input=FILE" in line and "data.past" in line


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("model=qrf", "needs model=canet"),
        ("model.calibration=split", "leave it at cross"),
        ("data.group=store", "data.series"),
        ("totals=[]", "did you mean task=predict?"),
    ],
)
def test_refusals_come_before_the_fit(canet_command, monkeypatch, word, cause):
    monkeypatch.setattr("canet.estimators.base.Encoder.fit", None)
    sales().to_csv("sales.csv", index=False)
    (line,) = canet_command(*TRAIN[:6], word, succeeds=False).err.splitlines()
    assert cause in line


def test_a_bad_prediction_is_one_line(canet_command, run, house_model):
    for words, cause in (
        ([f"load={house_model}"], "needs input=FILE"),
        ([f"load={run}/model", "totals=[regoin]"], "did you mean 'region'?"),
        ([f"load={run}/model", "totals=[]", "above=[3]"], "leave out quantiles and above"),
        ([f"load={run}/model", "totals=[]", "samples=3"], "leave out totals"),
        ([f"load={run}/model", "samples=0"], "samples must be a whole number from 1"),
        ([f"load={run}/model", "samples=many"], "samples must be a whole number"),
    ):
        (line,) = canet_command("task=predict", *words, succeeds=False).err.splitlines()
        assert cause in line


@pytest.mark.parametrize(
    ("form", "frequency"),
    [("%Y-Q%q", "Q"), ("%Y%m", "M"), ("%b-%Y", "M"), ("%G-W%V", "W"), ("%Y-%m", "M")],
)
def test_periods_are_written_as_the_table_has_them(form, frequency):
    times = pd.period_range("2018-01-01", periods=60, freq=frequency)
    cells = [t.strftime(form.replace("%q", str(t.quarter))) for t in times.start_time]
    encoder = Encoder.fit(
        pd.DataFrame({"t": cells}), ColumnRules.parse({"time": "t", "horizon": 2})
    )
    assert written_times(encoder, pd.Series(times.start_time)).tolist() == cells


def test_a_sweep_tests_earlier_stretches(canet_command, blank_figures):
    sales().to_csv("sales.csv", index=False)
    words = "data.past=visits", "data.split=0,1", "report=false", "hydra.sweep.dir=sweep"
    canet_command("-m", *TRAIN, *words)
    assert pd.read_csv("sweep/summary.csv")["status"].tolist() == ["done"] * 2
    (earlier,) = (name for name in os.listdir("sweep") if "split=1" in name)
    notes = " ".join(facts(f"sweep/{earlier}")["notes"])
    assert f"ends at {WEEKS[63]}" in notes and "before the table's end" in notes
