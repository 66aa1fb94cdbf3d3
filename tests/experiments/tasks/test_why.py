"""The column ``why`` of task=predict."""

import openpyxl
import pandas as pd
import pytest
from samples import ROOT, configured, houses, quick_regressor, sales

import canet

OLD = ROOT / "tests/fixtures/second_release"


@pytest.fixture
def predict(canet_command, house_model):
    houses(4, seed=1).drop(columns="price").to_csv("new.csv", index=False)

    def run(*words, load=house_model, **expected):
        return canet_command("task=predict", f"load={load}", "input=new.csv", *words, **expected)

    return run


def test_why_gives_the_largest_share_with_the_value_as_written(predict, house_model):
    rows = houses(4, seed=1).drop(columns="price").assign(area=["045.0", "50", "190.00", "195"])
    rows.rename(columns={"area": "Area"}).to_csv("new.csv", index=False)
    predict("explain=prediction", "output=out.csv")
    shares = canet.load(house_model).explain(rows, "prediction")["area"]
    for why, area, share in zip(pd.read_csv("out.csv")["why"], rows["area"], shares, strict=True):
        start, _, figure = why.split("; ")[0].partition(": ")
        assert start == f"area = {area}" and float(figure) == pytest.approx(share, abs=0.51)


def test_with_within_it_says_which_width_is_explained(predict):
    said = predict("explain=width", "within=10%", "accept=0.9", "output=out.csv").out
    assert "own interval at level 0.95" in said
    assert pd.read_csv("out.csv")["why"].str.contains(" = ").all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["explain=widht"], "explain"),
        (["explain=width", "totals=[]"], "not for totals"),
        (["explain=width", "side=upper"], "has no width"),
        (["explain=width", "task=test"], "takes no explain"),
    ],
)
def test_refusals(predict, words, message):
    assert message in predict(*words, succeeds=False).err


@pytest.mark.slow
def test_models_of_an_earlier_release(predict):
    refused = predict("explain=width", load=OLD / "models/assessor", succeeds=False)
    assert "leave out explain" in refused.err
    pd.concat([pd.read_csv(OLD / "rows.csv")] * 10)[:12].to_csv("new.csv", index=False)
    said = predict("explain=width", "output=out.csv", load=OLD / "models/qrf_updated")
    assert said.err.count("the rows given stand in") == 1
    assert pd.read_csv("out.csv")["why"].notna().all()


@pytest.mark.slow
def test_a_formula_stays_text(predict, canet_command):
    table = houses(200).rename(columns={"area": "=1+1"})[["=1+1", "price"]]
    configured("qrf").fit(table[["=1+1"]], table["price"]).save("model")
    table[["=1+1"]][:3].to_parquet("new.parquet")
    for suffix in ("csv", "xlsx", "parquet"):
        words = "load=model", "input=new.parquet", "explain=prediction", f"output=out.{suffix}"
        canet_command("task=predict", *words)
    plain = pd.read_parquet("out.parquet")["why"]
    assert plain.str.startswith("=1+1 = ").all()
    assert pd.read_csv("out.csv")["why"].tolist() == ("'" + plain).tolist()
    cells = list(openpyxl.load_workbook("out.xlsx").active.columns)[-1][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(why, "s") for why in plain]


@pytest.mark.slow
def test_coming_periods(canet_command):
    table = sales().drop(columns="visits")
    columns = {"time": "week", "series": ["store", "item"], "horizon": 2}
    model = quick_regressor(level=0.8, effort="quick", columns=columns)
    model.fit(table.drop(columns="units"), table["units"]).save("model")
    canet_command("task=predict", "load=model", "explain=prediction", "output=out.csv")
    rows = pd.read_csv("out.csv")
    assert rows.loc[rows["store"] == 1, "why"].str.startswith("history: -").all()
