"""Another model's prediction comes back as it was, and its intervals make up for its errors."""

import copy

import numpy as np
import pandas as pd
import pytest
from samples import configured, covered, quick_regressor

import canet
from canet import CaNetError, CaNetWarning

pytestmark = pytest.mark.filterwarnings("ignore::canet.CaNetWarning")


def priced(n_rows, seed=0):
    """The other model misses the effect of ``b``, which is 2 on average. The noise has sd 1."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((n_rows, 2)), columns=["a", "b"])
    X["prediction"] = 100 + 20 * X["a"] + rng.normal(0, 0.1, n_rows)
    return X, 100 + 20 * X["a"] + 4 * X["b"] + rng.standard_normal(n_rows)


def fitted(X, y, **settings):
    columns = {"prediction": "prediction"}
    return quick_regressor(level=0.9, effort="quick", columns=columns, **settings).fit(X, y)


NEW, OUTCOMES = priced(1000, seed=1)
ODD = NEW[:5].assign(prediction=[0.1 + 0.2, -np.pi, 1e12 / 3, 5e-300, 110 + 1e-13])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept") / "model"
    X, y = priced(400)
    model = fitted(X, y)
    assert model.validation_["prediction"].sort_index().tolist() == X["prediction"].tolist()
    model.save(folder)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return canet.load(folder)


def assert_kept(model, rows):
    for found in (
        model.predict(rows),
        model.predict_interval(rows)["prediction"],
        model.predict_interval(rows, side="upper")["prediction"],
        model.predict_interval(rows, within=2, accept=0.5)["prediction"],
        model.predict_totals(rows.assign(row=range(len(rows))), "row")["prediction"],
    ):
        assert found.tolist() == rows["prediction"].tolist()


def test_every_digit_comes_back_also_outside_the_range_and_the_support(model):
    assert_kept(model, ODD)
    assert model.predict_interval(ODD)["lower"].min() >= 0


def test_a_saved_model_holds_no_training_rows_cell(model):
    kept, cells = model.state_.coverage.held_out.kept, priced(400)[0]["prediction"]
    assert not np.isin(kept, cells).any()
    np.testing.assert_allclose(np.sort(kept), np.sort(cells), atol=0.05)


def test_the_bounds_make_up_for_its_errors_and_follow_it_past_the_range(model):
    found = model.predict_interval(NEW)
    assert covered(found, OUTCOMES) == pytest.approx(0.9, abs=0.04)
    assert (found["upper"] - found["lower"]).mean() < 3.7  # The noise needs 3.3; all errors, 5.
    later = NEW.assign(a=NEW["a"] + 1, prediction=NEW["prediction"] + 20)
    assert covered(model.predict_interval(later), OUTCOMES + 20) > 0.85


def test_a_total_sums_the_predictions_but_its_bounds_and_draws_hold_the_outcomes(model):
    (lower, upper, prediction, _), total = (
        model.predict_totals(NEW, level=0.99).iloc[0],
        OUTCOMES.sum(),
    )
    assert prediction == pytest.approx(NEW["prediction"].sum(), rel=1e-14)
    assert prediction + 1500 < lower < total < upper
    assert lower < model.sample(NEW, 50).sum(0).mean() < upper


def test_an_update_moves_only_the_bounds(model):
    updated = copy.deepcopy(model)
    with pytest.warns(CaNetWarning, match="Drift"):
        updated.update(NEW[:200], OUTCOMES[:200] + 5)
    assert_kept(updated, ODD)
    assert covered(updated.predict_interval(NEW[200:]), OUTCOMES[200:] + 5) > 0.85


def test_the_column_alone_explains_the_prediction(model):
    shares = model.explain(NEW[:3], "prediction")
    np.testing.assert_allclose(shares["typical"] + shares["prediction"], NEW["prediction"][:3])
    assert not shares[["a", "b"]].any(axis=None)


def test_zeros_keep_their_own_chance_also_under_split_calibration():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(1500), "prediction": rng.uniform(0.1, 1, 1500)})
    model = fitted(X[:1000], rng.poisson(X["prediction"][:1000]), calibration="split")
    assert_kept(model, X[1000:1020])
    assert not np.isin(model.state_.trial.distribution.kept, X["prediction"]).any()
    chances = model.predict_probability(X[1000:], 0)
    assert np.abs(chances - (1 - np.exp(-X["prediction"][1000:]))).mean() < 0.05


def test_a_file_keeps_its_own_column_of_that_name(canet_command, folder):
    NEW[:20].to_csv("new.csv", index=False)
    canet_command("task=predict", f"load={folder}", "input=new.csv", "output=out.csv", "within=0")
    found = pd.read_csv("out.csv", dtype=str).map(float)
    assert list(found) == [*NEW, "lower", "upper", "coverage"]
    assert (
        found["lower"].tolist() == found["prediction"].tolist() == NEW["prediction"][:20].tolist()
    )


def test_new_rows_need_the_column_with_no_blank(model):
    with pytest.raises(CaNetError, match="lacks the column 'prediction'"):
        model.predict(NEW.drop(columns="prediction"))
    with pytest.raises(CaNetError, match="'prediction' is blank in 1 rows"):
        model.predict(NEW[:2].assign(prediction=[100, None]))


@pytest.mark.parametrize(
    ("method", "more", "message"),
    [
        (quick_regressor, {"exposure": "a"}, "cannot be combined"),
        (quick_regressor, {"event": "a"}, "cannot be combined"),
        (quick_regressor, {"forecast": "a"}, "cannot be combined"),
        (quick_regressor, {"time": "a", "horizon": 2}, "cannot be combined"),
        (quick_regressor, {"drop": ["prediction"]}, "keep one"),
        (quick_regressor, {"missing": [NEW["prediction"][0]]}, "no prediction to keep"),
        (lambda **settings: configured("qrf", **settings), {}, "needs CaNetRegressor"),
    ],
)
def test_what_does_not_go_with_it_stops_before_the_fit(method, more, message):
    with pytest.raises(CaNetError, match=message):
        method(columns={"prediction": "prediction"} | more).fit(NEW, OUTCOMES)
