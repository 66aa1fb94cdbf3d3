"""A forecast that has seen its outcomes is told from one that is merely good."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules
from canet.evaluation.too_good import too_good


def sample(seed, hidden=0):
    """The table will lack the column ``hidden``."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((600, 4)), columns=["a", "b", "c", "hidden"])
    truth = 2 * np.sin(X["a"]) + X["b"] * X["c"] + hidden * X["hidden"]
    return X, truth, truth + rng.standard_normal(600)


def judged(X, forecast, y, role="forecast"):
    table = X.drop(columns="hidden").assign(theirs=forecast)
    return too_good(Encoder.fit(table, ColumnRules(**{role: "theirs"})), table, y.to_numpy())


@pytest.mark.parametrize(
    ("model", "role"),
    [
        (RandomForestRegressor(20, random_state=0), "forecast"),
        (DecisionTreeRegressor(), "prediction"),
    ],
)
def test_predictions_of_the_rows_that_were_fitted_are_found(model, role):
    X, _, y = sample(0)
    forecast = model.fit(X, y).predict(X)
    found = judged(X, forecast, y, role)
    assert f"The errors of the {role} 'theirs'" in str(found)
    assert found.error == pytest.approx(np.abs(y - forecast).mean())
    assert found.held_out_error > 0.75  # Noise alone gives 0.8.


@pytest.mark.parametrize("hidden", [0, 4])
def test_honest_forecasts_are_not_accused_though_they_know_more_or_are_timid(hidden):
    X, truth, y = sample(1, hidden)
    earlier, _, outcomes = sample(2, hidden)
    timid = KNeighborsRegressor(10).fit(earlier, outcomes).predict(X)
    for forecast in (truth, timid, truth.where(X["a"] < 1)):
        assert judged(X, forecast, y) is None


@pytest.mark.slow
def test_the_verdict_says_so_first_and_its_command_leaves_the_column_out(canet_command):
    X, _, y = sample(3)
    forecast = RandomForestRegressor(20, random_state=0).fit(X, y).predict(X)
    X.assign(theirs=forecast, y=y).to_csv("t.csv", index=False)
    words = "data.path=t.csv", "data.target=y", "data.forecast=theirs", "report=false"
    out = canet_command(*words, "model.effort=quick", "trainer.max_epochs=1").out
    assert out.index("far below any that held-out rows reach") < out.index("intervals held")
    assert "far too narrow" in out and "'data.drop=[theirs]' data.forecast=null" in out
