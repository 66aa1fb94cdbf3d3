import json
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from markupsafe import escape
from samples import configured, houses, noisy_line

import canet
from canet.data.tables import reading
from canet.data.tables.writing import write_table

ADDED = ["lower", "upper", "prediction", "coverage"]


@pytest.fixture
def predict(canet_command, house_model):
    def run(*words, **expectation):
        return canet_command("task=predict", f"load={house_model}", *words, **expectation)

    return run


def as_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.mark.usefixtures("blank_figures")
def test_training_reports_columns_and_rows_without_a_target(canet_command):
    table = houses(100).assign(id=range(100))
    table.loc[:2, "price"] = None
    table.to_csv("my houses, 2024.csv", index=False, sep=";", decimal=",")
    words = "data.path=my houses, 2024.csv", "data.target=Price", "data.drop=[garden]"
    out = canet_command(
        *words, "data.test_share=0", "model=qrf", "model.trees=10", "hydra.run.dir=run"
    ).out
    for said in ("3 had no target", "sold: date", "garden: left out", "id: left out: looks like"):
        assert said in out
    assert "Trained on 97 rows" in Path("run/report.html").read_text(encoding="utf-8")


def test_rows_come_back_unchanged_and_in_order(predict, house_model, monkeypatch):
    monkeypatch.setattr(reading, "_CHUNK_CELLS", 40)
    new = houses(30, seed=1)
    written = new.assign(
        note=["007", "NA", 'a "b",\nc'] * 10, area=new["area"].map("{:.3f}".format)
    )
    written[written.columns[::-1]].rename(columns={"town": "TOWN"}).to_csv("new.csv", index=False)
    out = predict("input=new.csv", "output=out.csv", "level=0.8").out
    pd.testing.assert_frame_equal(as_text("out.csv").drop(columns=ADDED), as_text("new.csv"))
    expected = canet.load(house_model).predict_interval(new, level=0.8)
    np.testing.assert_allclose(pd.read_csv("out.csv")[ADDED], expected)
    assert "Scored on the 30 rows" in out
    (metrics,) = Path("outputs").rglob("metrics.json")
    hit_rate = new["price"].between(expected["lower"], expected["upper"]).mean()
    assert json.loads(metrics.read_bytes())["cp"] == hit_rate


@pytest.mark.parametrize("source", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("output", ["tsv", "parquet", "xlsx"])
def test_each_format_in_and_out(predicted, house_model, source, output):
    new = houses(5, seed=1).drop(columns="price")
    getattr(new, f"to_{source.replace('xlsx', 'excel')}")(f"new.{source}", index=False)
    predicted(f"new.{source}", f"out.{output}")
    read_workbook = partial(pd.read_excel, engine="openpyxl")
    read = {"tsv": pd.read_table, "parquet": pd.read_parquet, "xlsx": read_workbook}[output]
    result = read(f"out.{output}")
    assert result["town"].tolist() == new["town"].tolist()
    np.testing.assert_allclose(result[ADDED], canet.load(house_model).predict_interval(new))


def test_unfamiliar_rows_are_counted(predict):
    new = houses(6).assign(town=["Oslo"] * 2 + ["Bern"] * 4, area=[90] * 5 + [1e6])
    new.to_csv("new.csv", index=False)
    err = predict("input=new.csv", "output=out.csv").err
    assert "2 of 6 rows have categories not seen" in err
    assert "1 of 6 rows has values far outside" in err
    assert pd.read_csv("out.csv").eval("lower < upper").sum() == 6


@pytest.mark.parametrize(
    ("change", "output", "cause"),
    [
        (lambda rows: rows.drop(columns="area"), "out.csv", "lacks the column 'area'"),
        (lambda rows: rows.assign(Upper=1), "out.csv", "already has a column 'Upper'"),
        (lambda rows: rows.assign(area=[50] * 29 + ["big"]), "out.csv", "'big' on line 31"),
        (lambda rows: rows, "./new.csv", "output is the input file"),
        (lambda rows: rows, "out.doc", "ends in .csv"),
    ],
)
def test_a_failure_changes_no_file(predict, monkeypatch, change, output, cause):
    monkeypatch.setattr(reading, "_CHUNK_CELLS", 40)
    change(houses(30)).to_csv("new.csv", index=False)
    Path("out.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in predict("input=new.csv", f"output={output}", succeeds=False).err
    assert {
        path: path.read_bytes() for path in Path().iterdir() if path.name != "outputs"
    } == before


@pytest.mark.parametrize("target", ["<script>", "${x}", "Größe (m²)", "1.10", "it's $a$, b=c"])
def test_any_name_works_and_stays_text(canet_command, request, target):
    if target in ("${x}", "1.10"):  # These are hard for the command line, and not for a figure.
        request.getfixturevalue("blank_figures")
    features, y = noisy_line(60)
    table = pd.DataFrame({"<img src=x>$\\b$": features["a"], target: y})
    table.to_csv("t.csv", index=False)
    words = "data.path=t.csv", f"data.target={target}", "model=nnkcde", "hydra.run.dir=run"
    canet_command(*words)
    assert canet.load("run/model").schema_.target == target
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert str(escape(target)) in page
    assert (page.count("<script>"), page.count("<img src=x>")) == (2, 0)  # two of our own


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
def test_formulas_stay_text_in_workbooks_and_summaries(canet_command):
    features, y = noisy_line(80)
    table = pd.DataFrame({"=A1": np.where(features["a"] > 0, "=1+1", "@sum(b2)"), "=y": y})
    table.to_csv("t.csv", index=False)
    canet_command(
        "-m", "data.path=t.csv", "data.target==y", "model=nnkcde", "hydra.sweep.dir=sweep"
    )
    (job,) = [path.parent for path in Path("sweep").glob("*/groups.csv")]
    assert as_text("sweep/summary.csv")["data.target"].tolist() == ["'=y"]
    assert set(as_text(job / "groups.csv")["group"]) == {"'=1+1", "'@sum(b2)"}
    canet_command("task=predict", f"load={job}/model", "input=t.csv", "output=out.xlsx")
    cells = next(openpyxl.load_workbook("out.xlsx").active.columns)
    assert [(c.value, c.data_type) for c in cells] == [(v, "s") for v in ["=A1", *table["=A1"]]]


@pytest.mark.usefixtures("blank_figures")
def test_assessing_finds_the_failing_group_and_serves_new_rows(canet_command):
    rng = np.random.default_rng(0)
    site = rng.choice(["calm", "wild"], 600, p=[0.7, 0.3])
    y = rng.standard_normal(600) * np.where(site == "wild", 2, 0.7)
    table = pd.DataFrame({"site": site, "noise": rng.random(600), "y": y, "lo": -2, "hi": 2})
    table.to_csv("f.csv", index=False)
    bounds = "data.lower=lo", "data.upper=hi"
    canet_command("task=assess", "input=f.csv", *bounds, "hydra.run.dir=run")
    worst = pd.read_csv("run/groups.csv").iloc[0]
    assert (worst["group"], worst["finding"]) == ("wild", True)
    assert "estimate has skill" in Path("run/report.html").read_text(encoding="utf-8")

    table.drop(columns="y").to_csv("new.csv", index=False)
    canet_command("task=predict", "load=run/model", "input=new.csv", "output=out.csv")
    coverage = pd.read_csv("out.csv").groupby("site")["coverage"].mean()
    assert coverage.tolist() == pytest.approx([0.996, 0.683], abs=0.05)


def test_keys_settle_a_units_row_and_short_years(canet_command):
    days = pd.date_range("1955-01-01", periods=60, freq="9D")
    lines = [f"{day:%y-%m-%d},{n % 7},{n % 11}" for n, day in enumerate(days)]
    Path("t.csv").write_text("\n".join(["born,depth,y", ",m,kg", *lines]))
    keys = "data.header=[1,2]", "data.yearfirst=true", "data.earliest_year=1930"
    table = "data=table", "data.path=t.csv", "data.target=y", "data.test_share=0"
    canet_command(*table, *keys, "model=nnkcde", "report=false", "hydra.run.dir=run")
    born = canet.load("run/model").schema_.encoder.parse(pd.DataFrame(
        {"born": ["56-02-03"], "depth": [1]}
    ))[0]  # fmt: skip
    assert born[0] == pd.Timestamp("1956-02-03")


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
def test_without_test_rows_there_is_no_verdict(canet_command):
    houses(100).to_csv("t.csv", index=False)
    table = "data=table", "data.path=t.csv", "data.target=price", "data.test_share=0"
    shown = canet_command(
        *table, "trainer.max_epochs=1", "model.effort=quick", "hydra.run.dir=run"
    ).out
    page = Path("run/report.html").read_text("utf-8")
    assert "There was no test" in shown and "There was no test" in page
    assert "agrees with" not in page and "held-out" not in page and "(Brier skill " not in page


@pytest.mark.parametrize(
    ("name", "expected"), [("new.csv", "=1+1"), ("new.parquet", "'=1+1"), ("new.xlsx", "'=1+1")]
)
def test_only_a_text_file_can_pass_a_formula_on(predict, name, expected):
    write_table(Path(name), iter([houses(3).assign(note="=1+1")]), verbatim=True)
    predict(f"input={name}", "output=out.csv")
    assert as_text("out.csv")["note"].tolist() == [expected] * 3


@pytest.mark.parametrize("role", ["group", "weight"])
def test_rows_without_their_units_or_weights_are_predicted_but_not_scored(canet_command, role):
    table = houses(120).assign(batch=np.arange(120) % 40 + 1)
    model = configured("qrf", trees=5, columns={role: "batch"})
    model.fit(table.drop(columns="price"), table["price"]).save("model")
    houses(30, seed=1).to_csv("new.csv", index=False)
    words = "load=model", "input=new.csv"
    assert "no column 'batch'" in canet_command("task=test", *words, succeeds=False).err
    said = canet_command("task=predict", *words, "output=out.csv").err
    assert "not scored" in said and f"data.{role}" in said
    assert pd.read_csv("out.csv").eval("lower < upper").sum() == 30
    assert not list(Path().rglob("metrics.json"))


def test_a_marker_among_new_outcomes_is_not_scored(predict, canet_command, house_model):
    new = houses(40, seed=1)
    new.assign(price=new["price"].mask(new.index < 5, -999)).to_csv("new.csv", index=False)
    refusal = canet_command("task=update", f"load={house_model}", "input=new.csv", succeeds=False)
    assert "data.missing=[-999]" in refusal.err
    assert "not scored" in predict("input=new.csv", "output=a.csv").err
    assert "on the 35 rows" in predict("input=new.csv", "output=b.csv", "data.missing=[-999]").out
