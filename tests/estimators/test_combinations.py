"""What goes with what. A pair either works, or is refused before the fit with the way out."""

import numpy as np
import pandas as pd
import pytest
from samples import METHODS, configured, noisy_line, quick_regressor, sales

import canet
from canet import CaNetError

pytestmark = pytest.mark.filterwarnings("ignore::canet.CaNetWarning")

SERIES = {"time": "week", "series": ["store", "item"], "horizon": 4, "season": 4}
EVENT = {"event": "seen"}
SETTINGS = {
    "at random": {"columns": {}},
    "by unit": {"columns": {"group": "batch"}},
    "in time": {"columns": {"time": "week"}},
    "with weights": {"columns": {"weight": "visits"}},
    "with an exposure": {"columns": {"exposure": "visits"}},
    "forecast": {"columns": SERIES},
    "forecast, even, by region": {"columns": SERIES, "shape": "even", "by": ["region"]},
    "forecast, narrowest, with weights and text": {
        "columns": SERIES | {"weight": "visits", "texts": ["note"]},
        "shape": "narrowest",
    },
}


def rows(start, stop):
    table = sales(start, stop)
    rng = np.random.default_rng(start)
    table["note"] = [" ".join(rng.choice(["hot", "wet", "fair", "sale"], 3)) for _ in table.index]
    table["batch"] = rng.integers(0, 40, len(table)) + 100 * start
    return table.drop(columns="units"), table["units"]


def fitted(name):
    return quick_regressor(level=0.8, effort="quick", **SETTINGS[name]).fit(*rows(0, 70))


def assert_explains_monitors_and_exports(model, new, canet_command):
    found = model.predict_interval(new[:2])
    shares = model.explain(new[:2], "width")
    np.testing.assert_allclose(shares.sum(axis=1), found["upper"] - found["lower"], atol=1e-6)
    assert {"shifted", "columns", "expected_coverage"} <= set(model.monitor(new))
    model.save("model")
    canet_command("task=export", "load=model", "output=served")
    pd.testing.assert_frame_equal(canet.load("model").predict_interval(new[:2]), found)


@pytest.mark.slow
@pytest.mark.parametrize("name", SETTINGS)
def test_the_default_gives_every_answer_before_and_after_an_update(name, canet_command):
    model = fitted(name)
    for start in (70, 74):
        new, y = rows(start, start + 4)
        chosen = model.predict_interval(new, within="20%", accept=0.6)
        chances = model.predict_coverage(new, chosen["lower"], chosen["upper"])
        np.testing.assert_allclose(chances, chosen["coverage"], atol=1e-9)
        assert chosen["accepted"].dtype == bool
        totals = model.predict_totals(new, by=["region"])
        assert totals["prediction"].sum() == pytest.approx(model.predict(new).sum(), rel=0.02)
        assert (totals["lower"] < totals["upper"]).all()
        if start == 70:
            model.update(new, y)
    assert_explains_monitors_and_exports(model, new, canet_command)


@pytest.mark.slow
@pytest.mark.parametrize("role", [{"group": "batch"}, {"time": "week"}, {"weight": "visits"}])
def test_censored_outcomes_give_chances_and_refuse_what_needs_every_outcome(role):
    (X, y), (new, later) = rows(0, 70), rows(70, 74)
    cap = y.quantile(0.7)
    model = quick_regressor(level=0.8, effort="quick", columns=EVENT | role, by=["region"])
    found = model.fit(X.assign(seen=y <= cap), y.clip(upper=cap)).predict_interval(new)
    unbounded = np.isinf(found["upper"])
    assert 0 < unbounded.mean() < 1
    chance = model.predict_probability(new, cap)
    assert chance[unbounded].min() >= chance[~unbounded].mean()
    assert later.between(found["lower"], found["upper"]).mean() > 0.7
    assert model.monitor(new)["mean_width"] is None
    for ask in (
        lambda: model.predict_interval(new, within=1),
        lambda: model.predict_interval(new, accept=0.9),
        lambda: model.update(new, later),
        lambda: canet.interval_scorer(model, new, later),
    ):
        with pytest.raises(CaNetError, match="need every outcome to be seen"):
            ask()
    with pytest.raises(CaNetError, match="totals need every outcome"):
        model.predict_totals(new)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in METHODS if name != "canet"])
def test_other_methods_explain_monitor_and_export_but_have_no_distribution(name, canet_command):
    model, new = configured(name, epochs=1).fit(*noisy_line(200)), noisy_line(50, seed=1)[0]
    assert_explains_monitors_and_exports(model, new, canet_command)
    for ask in (
        lambda: model.predict_interval(new, within=1),
        lambda: model.predict_interval(new, accept=0.9),
        lambda: model.predict_coverage(new, 0, 1),
        lambda: model.predict_totals(new),
    ):
        with pytest.raises(CaNetError, match="model=canet|CaNetRegressor"):
            ask()


@pytest.mark.parametrize(
    ("build", "named"),
    [
        (lambda: quick_regressor(columns={"horizon": 4}), "time"),
        (lambda: quick_regressor(columns=SERIES | {"group": "batch"}), "group"),
        (lambda: quick_regressor(columns=SERIES, calibration="split"), "calibration"),
        (lambda: configured("qrf", columns=SERIES), "CaNetRegressor"),
        (lambda: quick_regressor(columns=SERIES | {"exposure": "visits"}), "keep one"),
        (lambda: quick_regressor(columns=SERIES | EVENT), "keep one"),
        (lambda: quick_regressor(columns=EVENT | {"exposure": "visits"}), "keep one"),
        (lambda: quick_regressor(columns=EVENT, calibration="split"), "leave it out"),
        (lambda: quick_regressor(columns=EVENT, shape="narrowest"), "leave it out"),
        (lambda: configured("qrf", columns=EVENT), "CaNetRegressor"),
        (lambda: configured("qrf", columns={"exposure": "visits"}), "CaNetRegressor"),
    ],
)
def test_a_forecast_or_a_special_outcome_is_refused_before_the_fit(build, named, monkeypatch):
    model = build()
    monkeypatch.setattr(type(model), "_fit", lambda *_: pytest.fail("the fit has begun"))
    with pytest.raises(CaNetError, match=named):
        model.fit(*rows(0, 70))
