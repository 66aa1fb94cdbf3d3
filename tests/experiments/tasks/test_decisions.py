"""One-sided bounds, quantiles, probabilities, groups and weights, from the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import houses

import canet

pytestmark = pytest.mark.usefixtures("blank_figures")


def test_predict_adds_the_columns_that_python_gives(canet_command, house_model):
    table = houses(40, seed=1).assign(budget=[None, *[250] * 39])
    table.to_csv("new.csv", index=False)
    asked = "side=lower", "quantiles=[0.1,0.5]", "above=[100,budget]", "hydra.run.dir=run"
    canet_command("task=predict", f"load={house_model}", "input=new.csv", *asked)
    found, model = pd.read_csv("run/intervals.csv"), canet.load(house_model)
    assert list(found)[-4:] == ["q0.1", "q0.5", "p_above_100", "p_above_budget"]
    np.testing.assert_allclose(found.iloc[:, -8:-4], model.predict_interval(table, side="lower"))
    np.testing.assert_allclose(found[["q0.1", "q0.5"]], model.predict_quantiles(table, [0.1, 0.5]))
    chances = model.predict_probability(table, 250)
    np.testing.assert_allclose(found["p_above_budget"], [np.nan, *chances[1:]])
    metrics = json.loads(Path("run/metrics.json").read_bytes())
    assert metrics["mae"] == pytest.approx((found["prediction"] - found["price"]).abs().mean())
    assert 0 < metrics["crps"] < metrics["mae"]
    assert metrics["interval_score"] is None


def test_totals_take_a_side(canet_command, house_model):
    houses(12).to_csv("new.csv", index=False)
    asked = "totals=[town]", "side=upper", "output=out.csv"
    canet_command("task=predict", f"load={house_model}", "input=new.csv", *asked)
    expected = canet.load(house_model).predict_totals(houses(12), "town", side="upper")
    np.testing.assert_allclose(pd.read_csv("out.csv").iloc[:, 1:], expected.iloc[:, 1:])


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("quantiles=[1]", "a quantile must be a number between 0 and 1, not 1"),
        ("side=top", "side must be one of"),
        ("above=[bugdet]", "no column 'bugdet'"),
    ],
)
def test_a_bad_request_is_one_line(canet_command, house_model, word, cause):
    houses(3).to_csv("new.csv", index=False)
    words = "task=predict", f"load={house_model}", "input=new.csv", word
    (line,) = canet_command(*words, succeeds=False).err.splitlines()
    assert cause in line


@pytest.mark.slow
def test_weights_groups_and_a_forecast_go_from_training_to_prediction(canet_command):
    table = houses(300).assign(
        **{"w (n)": np.arange(300) % 4, "guess": lambda t: 2 * t["area"] + 9}
    )
    table.to_csv("houses.csv", index=False)
    data = "data.path=houses.csv", "data.target=price", "data.weight=w (n)", "data.forecast=guess"
    keys = "data.drop=[town]", "model.by=[town]", "trainer.max_epochs=2", "hydra.run.dir=run"
    assert "each of the 3 groups by town" in canet_command(*data, *keys, "model.effort=quick").out
    rows = pd.read_csv("run/predictions.csv")
    held = np.average(rows["y"].between(rows["lower"], rows["upper"]), weights=rows["weight"])
    assert json.loads(Path("run/metrics.json").read_bytes())["cp"] == pytest.approx(held)
    assert (rows["weight"] == rows["row"] % 4).all()

    table.iloc[rows["row"]].to_csv("new.csv", index=False)
    canet_command("task=predict", "load=run/model", "input=new.csv", "hydra.run.dir=new")
    np.testing.assert_allclose(pd.read_csv("new/intervals.csv")["upper"], rows["upper"])
    assert json.loads(Path("new/metrics.json").read_bytes())["cp"] == pytest.approx(held)
    canet_command("task=update", "load=run/model", "input=new.csv")
