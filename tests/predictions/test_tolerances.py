"""Chosen bounds, and accept or refer, against known distributions."""

import copy
import functools

import numpy as np
import pandas as pd
import pytest
from samples import configured, quick_regressor
from scipy.stats import norm

import canet
from canet import CaNetError, CaNetWarning
from canet.data.rows import Rows
from canet.data.schemes import ByUnit, scheme_of
from canet.data.tables.novelty import Novelty
from canet.predictions import acceptance
from canet.predictions.tolerance import Tolerance


def gauges(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((rows, 2)), columns=["size", "wear"])
    return X, truth(X).rvs(random_state=rng)


def truth(X):
    return norm(10 + 3 * X["size"], 0.1 + X["wear"])


def exact(X, rows):
    return truth(X).cdf(rows["upper"]) - truth(X).cdf(rows["lower"])


NEW, OUTCOMES = gauges(4000, seed=1)


@functools.cache
def fitted(calibration="cross"):
    return quick_regressor(epochs=10, level=0.9, calibration=calibration).fit(*gauges(2500))


@pytest.mark.parametrize("within", [0.5, "5%", "wear", NEW["wear"].to_numpy()])
def test_the_bounds_lie_at_the_tolerance_and_their_chance_is_the_true_one(within):
    rows = fitted().predict_interval(NEW, within=within)
    reach = {"0.5": 0.5, "5%": 0.05 * rows["prediction"]}.get(str(within), NEW["wear"])
    np.testing.assert_allclose(rows["prediction"], fitted().predict(NEW))
    np.testing.assert_allclose(rows["upper"] - rows["prediction"], reach)
    np.testing.assert_allclose(rows["prediction"] - rows["lower"], reach)
    assert np.abs(rows["coverage"] - exact(NEW, rows)).mean() < 0.04


@pytest.mark.parametrize("updated", [False, True])
def test_chances_are_differences_of_one_distribution_function(updated):
    model, rows = copy.deepcopy(fitted()), NEW[:200]
    if updated:
        with pytest.warns(CaNetWarning):
            model.update(NEW[1000:2000], OUTCOMES[1000:2000] + 1)
    above = functools.partial(model.predict_probability, rows)
    chances = [model.predict_coverage(rows, 12 - reach, 12 + reach) for reach in (0, 0.1, 1, 5)]
    np.testing.assert_allclose(chances[2], above(11) - above(13), atol=1e-6)
    np.testing.assert_allclose(model.predict_coverage(rows, 12, np.inf), above(12), atol=1e-6)
    assert (np.diff(chances, axis=0) >= 0).all()
    assert (model.predict_coverage(rows, -np.inf, np.inf) == 1).all()
    deciles = model.predict_quantiles(rows, [0.1, 0.9]).to_numpy().T
    np.testing.assert_allclose(model.predict_coverage(rows, *deciles), 0.8, atol=1e-3)


def test_whole_numbers_on_a_bound_count_as_inside():
    rng = np.random.default_rng(0)
    X, y = rng.random((600, 1)), rng.poisson(2, 600)
    model = quick_regressor(epochs=6).fit(X, y)
    X = rng.random((600, 1))
    each = np.array([model.predict_coverage(X, k, k).mean() for k in range(4)])
    np.testing.assert_allclose(each, np.bincount(y)[:4] / 600, atol=0.03)
    assert model.predict_coverage(X, -5, 3.5).mean() == pytest.approx(each.sum())
    assert not model.predict_coverage(X, 0.2, 0.8).any()
    assert not model.predict_coverage(X, -3, -1).any()


@pytest.mark.parametrize("within", [0.5, "5%"])
def test_nearly_as_many_rows_are_accepted_as_can_be(within):
    rows = fitted().predict_interval(NEW, within=within, accept=0.9)
    chances = exact(NEW, rows)
    most = (np.sort(chances)[::-1].cumsum() >= 0.9 * np.arange(1, len(NEW) + 1)).mean()
    assert chances[rows["accepted"]].mean() == pytest.approx(0.9, abs=0.02)
    assert rows["accepted"].mean() > 0.85 * most


def test_a_mark_does_not_depend_on_the_other_rows_and_survives_saving(tmp_path):
    for model in (fitted(), fitted("split")):
        marks = model.predict_interval(NEW[:300], within=0.5, accept=0.9)["accepted"]
        model.save(tmp_path / model.calibration)
        loaded = canet.load(tmp_path / model.calibration)
        alone = [
            loaded.predict_interval(NEW[at : at + 1], within=0.5, accept=0.9) for at in range(9)
        ]
        assert marks[:9].nunique() == 2
        assert pd.concat(alone)["accepted"].equals(marks[:9])


def test_a_blank_tolerance_is_referred_and_each_other_row_answers_for_itself():
    X = NEW[:200].assign(gauge=[np.nan, *[0.6] * 199])
    rows = fitted().predict_interval(X, within="gauge", accept=0.9)
    assert rows.iloc[0][["lower", "upper", "coverage"]].isna().all()
    assert rows["accepted"].equals(rows["coverage"] >= 0.9)
    assert rows["accepted"].any()


def test_if_no_row_is_accepted_the_named_tolerance_works():
    with pytest.warns(CaNetWarning, match="no row can be accepted") as caught:
        assert not fitted().predict_interval(NEW, within=0.01, accept=0.9)["accepted"].any()
    within = str(caught[0].message).split("within=")[1].split()[0]
    assert fitted().predict_interval(NEW, within=within, accept=0.9)["accepted"].mean() > 0.2


@pytest.mark.parametrize("flattery", [0, 0.04, 0.15])
def test_learn_then_test_holds_however_wrong_the_estimate(flattery):
    """Chances are uniform from 0.6 to 1, and each is too high by ``flattery``."""
    rng, right = np.random.default_rng(0), []
    for _ in range(400):
        planned, chance = rng.uniform(0.6, 1, (2, 600))
        hit = rng.random(600) < chance - flattery
        threshold = acceptance.tested_threshold(planned, chance, hit, 0.9)
        right.append((threshold + 1) / 2 - flattery)  # infinite if nothing is accepted
    assert np.mean(np.array(right) < 0.9) <= 0.1
    assert flattery or np.isfinite(right).mean() > 0.7


@pytest.mark.slow
def test_the_guarantee_holds_over_draws_of_the_calibration_rows():
    model, new, right = copy.deepcopy(fitted()), NEW[:1500], []
    for seed in range(80):
        X, y = gauges(500, seed + 2)
        rows = Rows(model.schema_.encoder.transform(X)[0], y, scheme_of(500))
        model.state_ = fitted().state_.calibrated_on(rows)
        assert model.predictions(new).choice(0.9, "both", Tolerance(0.5), 0.9).guaranteed
        found = model.predict_interval(new, within=0.5, accept=0.9, novelty=Novelty())
        if found["accepted"].any():
            right.append(exact(new, found)[found["accepted"]].mean())
    assert len(right) > 60
    assert np.sum(np.array(right) < 0.9) <= 0.1 * 80
    assert np.mean(right) < 0.95


def test_the_tested_rows_are_one_of_each_unit_and_follow_the_weights():
    unit, weight = np.arange(6000) // 3, np.tile([1.0, 1, 4], 2000)
    drawn = acceptance.independent_draws(Rows(unit[:, None], unit, ByUnit(unit), weight))
    assert len(set(unit[drawn])) == len(drawn)
    assert np.mean(weight[drawn] == 4) == pytest.approx(4 / 6, abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["units", "time", "weights"])
def test_chances_and_marks_hold_under_every_scheme(kind):
    (X, y), rng = gauges(7000, seed=5), np.random.default_rng(0)
    key, weight = np.arange(7000) // 10, np.where(X["wear"] < 0.5, 1, 3.0) ** (kind == "weights")
    y = y + (kind == "units") * rng.normal(0, 0.15, 700)[key]
    columns = {"units": {"group": "key"}, "time": {"time": "key"}}.get(kind, {"drop": ["key"]})
    X = X.assign(key=key)
    model = quick_regressor(epochs=10, columns=columns)
    model.fit(X[:5600], y[:5600], sample_weight=weight[:5600] if kind == "weights" else None)
    rows = model.predict_interval(X[5600:], within=0.6, accept=0.9)
    hit, weight = covered_rows(rows, y[5600:]), weight[5600:]
    assert abs(np.average(rows["coverage"] - hit, weights=weight)) < 0.03
    assert np.average(hit, weights=weight * rows["accepted"]) == pytest.approx(0.9, abs=0.03)


def covered_rows(rows, y):
    return (rows["lower"] <= y) & (y <= rows["upper"])


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"within": -1}, "within must be a number of at least 0"),
        ({"within": "waer"}, "did you mean 'wear'"),
        ({"within": [1, 2]}, "X has 5 rows but within has 2"),
        ({"within": 1, "side": "upper"}, "leave out side"),
        ({"accept": 90}, "accept must be a number between 0 and 1"),
    ],
)
def test_bad_choices_are_refused(asked, message):
    with pytest.raises(CaNetError, match=message):
        fitted().predict_interval(NEW[:5], **asked)


def test_swapped_bounds_and_methods_without_a_distribution_are_refused():
    with pytest.raises(CaNetError, match="may be swapped"):
        fitted().predict_coverage(NEW[:5], 2, 1)
    with pytest.raises(CaNetError, match="need CaNetRegressor"):
        configured("qrf").check_choice(1, None)
