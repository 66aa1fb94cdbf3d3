"""Piles, exposures and censored outcomes, against the distributions that made them."""

import copy

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import canet
from canet.data.rows import Rows
from canet.data.schemes import scheme_of
from canet.data.tables.encoding import Encoder, Schema
from canet.data.tables.rules import ColumnRules
from canet.data.tables.scaling import Scale
from canet.model.errors.outcome import Parts
from canet.model.outcomes.censored import _tobit, _working
from canet.model.outcomes.times import Times
from canet.model.source import Source
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support

pytestmark = pytest.mark.filterwarnings("ignore:this model's Gaussian")


def features(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"]), rng


def fitted(X, y, shape="balanced", **columns):
    return canet.CaNetRegressor(level=0.9, effort="quick", shape=shape, columns=columns).fit(X, y)


def reloaded(model, folder):
    model.save(folder)
    return canet.load(folder)


def limits(y, units=None):
    y = np.asarray(y, float)
    found = Support.infer(y, units=np.arange(len(y)) if units is None else units)
    return found.minimum, found.maximum


def test_a_pile_at_either_end_is_a_limit():
    values = np.random.default_rng(0).normal(50, 10, 400)
    assert limits(values) == (0, None)
    assert limits(values.clip(max=60)) == (0, 60)
    assert limits(values.clip(40, 60) - 50) == (-10, 10)
    assert limits(np.repeat([1, 2, 3, 4, 5], [30, 60, 100, 110, 100])) == (1, 5)


def test_only_a_piles_limit_is_lifted():
    support = Support(40.0, 60.0, piles=[40.0])
    assert support.lifted(np.array([40, 70])) is support
    assert support.lifted(np.array([30])) == Support(0.0, 60.0, passed=[40.0, None])
    assert support.lifted(np.array([-1])).minimum is None


def test_the_largest_count_and_one_units_outcome_are_no_limits():
    rng = np.random.default_rng(0)
    assert limits(rng.poisson(2, 2_000)) == (0, None)
    units = np.repeat(np.arange(40), [1] * 39 + [30])
    assert limits(np.sort(rng.random(40))[units], units) == (0, None)


@pytest.mark.parametrize(("y", "found"), [(np.arange(200) // 20, None), (np.arange(200) % 10, 9)])
def test_a_pile_that_only_the_latest_rows_have_is_no_limit(y, found):
    table, columns = pd.DataFrame({"day": np.arange(200.0)}), ColumnRules(time="day")
    source = Source(Schema(Encoder.fit(table, columns), True, "y", Scale.fit(y), 1))
    rows = Rows(table.to_numpy(), y * 1.0, scheme_of(200))
    assert source.support(Support.infer(rows.y, units=np.arange(200)), rows, table).maximum == found


def test_no_bound_passes_a_pile_at_the_top_and_it_has_its_own_chance_until_an_update(tmp_path):
    X, rng = features(900)
    model = fitted(X, (95 + 10 * X["a"] + rng.normal(0, 10, 900)).clip(upper=100))
    new = features(500, 1)[0]
    assert model.predict_interval(new)["upper"].max() == 100
    true = stats.norm.sf(100, 95 + 10 * new["a"], 10)
    assert np.abs(model.predict_coverage(new, 100, 100) - true).mean() < 0.06

    later, rng = features(900, 2)
    uncapped = 95 + 10 * later["a"] + rng.normal(0, 10, 900)
    with pytest.warns(canet.CaNetWarning) as caught:
        model.update(later[:200], uncapped[:200])
    assert any("lie beyond 100" in str(each.message) for each in caught)
    found = reloaded(model, tmp_path).predict_interval(later[200:])
    assert uncapped[200:].between(found["lower"], found["upper"]).mean() > 0.85
    assert (found["upper"] - found["lower"]).mean() < 45  # The truth's is 33.
    assert found["lower"].max() <= 100


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    X, rng = features(1_500)
    X["years"] = rng.uniform(0.5, 4, len(X))
    y = rng.poisson(0.4 * np.exp(0.6 * X["a"]) * X["years"])
    return reloaded(fitted(X, y, exposure="years"), tmp_path_factory.mktemp("claims") / "model")


@pytest.mark.parametrize("years", [0.05, 2, 8])
def test_exposure_carries_into_means_chances_and_totals(claims, years):
    new = features(400, 1)[0].assign(years=years)
    true = 0.4 * np.exp(0.6 * new["a"]) * years
    assert np.abs(claims.predict(new) / true - 1).mean() < 0.1
    any_at_all = claims.predict_probability(new, 0).mean()
    assert any_at_all == pytest.approx(-np.expm1(-true).mean(), rel=0.2)
    assert any_at_all <= claims.predict(new).mean()
    total = claims.predict_totals(new).iloc[0]
    assert total["lower"] < true.sum() < total["upper"]


@pytest.mark.filterwarnings("ignore::canet.CaNetWarning")
@pytest.mark.parametrize("change", [0.4, 1, 3])
def test_an_update_follows_the_rate_and_leaves_the_zeros_at_zero(claims, change):
    model, (new, rng) = copy.copy(claims), features(1_600, 1)
    new["years"] = rng.uniform(0.5, 4, len(new))
    true = change * 0.4 * np.exp(0.6 * new["a"]) * new["years"]
    y = rng.poisson(true)
    for start in (0, 400):
        model.update(new[start : start + 400], y[start : start + 400])
    found = model.predict_interval(new[800:])
    assert found["prediction"].mean() == pytest.approx(true[800:].mean(), rel=0.1)
    assert ((found["lower"] <= y[800:]) & (y[800:] <= found["upper"])).mean() > 0.9
    any_at_all = model.predict_probability(new, 0).mean()
    assert any_at_all == pytest.approx(-np.expm1(-true).mean(), abs=0.05)


def test_the_mean_is_in_proportion_to_the_exposure_which_explains_it(claims):
    new = features(5, 1)[0]
    one, ten = (claims.predict(new.assign(years=years)) for years in (1, 10))
    np.testing.assert_allclose(ten, 10 * one)
    assert (claims.explain(new.assign(years=10), "prediction")["years"] > 0).all()
    with pytest.raises(canet.CaNetError, match="no column 'years'"):
        claims.predict(new)


def test_zeros_have_their_own_causes_and_the_default_shape_gives_way_to_equal_tails():
    X, rng = features(1_500)
    y = (rng.random(1_500) < expit(-1 + X["a"])) * rng.gamma(0.8, 100 * np.exp(0.5 * X["b"]))
    model, new = fitted(X, y), features(500, 1)[0]
    assert np.abs(model.predict_probability(new, 0) - expit(-1 + new["a"])).mean() < 0.04
    true = expit(-1 + new["a"]) * 80 * np.exp(0.5 * new["b"])
    assert model.predict(new).sum() == pytest.approx(true.sum(), rel=0.15)
    upper = model.predict_interval(new)["upper"]
    least, most = model.predict_quantiles(new, [0.92, 0.951]).to_numpy().T
    assert upper.between(least, most).all()
    narrowest = fitted(X, y, "narrowest").predict_interval(new)["upper"]
    assert narrowest.mean() < 0.8 * upper.mean()


def test_tobit_finds_the_line_behind_censored_rows_and_its_working_rows_agree():
    X, rng = features(4_000)
    true = 1 + 2 * X["a"].to_numpy() + rng.normal(0, 1.5, 4_000)
    rows = Rows(X.to_numpy(), true.clip(max=0.5), scheme_of(4_000), censored=true > 0.5)
    centre, sd = _tobit(rows)
    assert sd == pytest.approx(1.5, rel=0.05)
    assert np.polyfit(X["a"], centre, 1) == pytest.approx([2, 1], abs=0.12)
    working = _working(rows)
    line = np.polyfit(X["a"], working.y, 1, w=working.weight**0.5)
    assert line == pytest.approx(np.polyfit(X["a"], centre, 1), abs=0.03)


def test_a_logistic_logarithm_becomes_a_log_logistic_time():
    logs = Mixture(np.ones((1, 1)), np.full((1, 1), np.log(100)), np.full((1, 1), 0.6))
    times = Times(0).whole(logs, Parts(np.zeros(1), None), Support(0, followed=1e4))
    at = np.array([[5.0], [30], [100], [400], [2_000]])
    assert times.cdf(at) == pytest.approx(stats.fisk.cdf(at, 1 / 0.6, scale=100), abs=0.015)


def test_completed_rows_follow_kaplan_meier_even_under_a_wrong_density():
    rng = np.random.default_rng(0)
    true, ends = rng.exponential(1, 3_000), rng.uniform(0, 3, 3_000)
    rows = Rows(
        np.empty((3_000, 0)), np.minimum(true, ends), scheme_of(3_000), censored=ends < true
    )
    wrong = Mixture(*np.array([1.0, 5, 2])[:, None, None].repeat(3_000, 2))
    y, at = Times(0).completed(rows, wrong, Support()).y, np.array([0.3, 1, 2])
    estimate = stats.ecdf(stats.CensoredData.right_censored(rows.y, rows.censored)).sf
    assert (y >= rows.y).all()
    assert (y > at[:, None]).mean(1) == pytest.approx(estimate.evaluate(at), abs=0.01)


def test_censored_times_give_right_survival_and_no_upper_bound_past_the_follow_up(tmp_path):
    X, rng = features(1_200)
    true, ends = 100 * np.exp(0.8 * X["a"]) * rng.weibull(1.5, 1_200), rng.uniform(0, 200, 1_200)
    model = fitted(X.assign(failed=true <= ends), np.minimum(true, ends), event="failed")
    assert model.validation_["y"].max() <= 200
    model, new = reloaded(model, tmp_path), features(500, 1)[0]
    life = stats.weibull_min(1.5, scale=100 * np.exp(0.8 * new["a"]))
    for time in (30, 80, 150):
        assert np.abs(model.predict_probability(new, time) - life.sf(time)).mean() < 0.05
    assert 0.88 < life.sf(model.predict_interval(new, side="lower")["lower"]).mean() < 0.93
    upper = model.predict_interval(new)["upper"]
    assert np.isinf(upper[life.sf(200) > 0.25]).all()
    assert (upper[life.sf(200) < 1e-6] < 200).all()
    with pytest.raises(canet.CaNetError, match="totals need every outcome"):
        model.predict_totals(new)
    with pytest.raises(canet.CaNetError, match="R² scores need every outcome"):
        model.score(new, np.ones(500))
    draws = model.sample(new, 400)
    assert np.isinf(draws).any()
    chance = model.predict_probability(new, 80).mean()
    assert (draws > 80).mean() == pytest.approx(chance, abs=0.01)
    with pytest.warns(canet.CaNetWarning, match="no training row was followed past"):
        model.predict_probability(new, 300)
    with pytest.warns(canet.CaNetWarning, match="no training row was followed past"):
        model.predict_coverage(new, 0, 300)


@pytest.mark.parametrize(
    ("role", "cells", "message"),
    [
        ("exposure", [1.0, 0], "zero or negative in 50 rows"),
        ("exposure", [1.0, -2], "zero or negative in 50 rows"),
        ("exposure", [1.0, np.nan], "blank in 50 rows"),
        ("event", [1, 2], "true and false, or 1 and 0, but 'own' holds '1', '2'"),
        ("event", ["dead", "alive"], "true and false, or 1 and 0"),
        ("event", [1.0, np.nan], "blank in 50 rows"),
        ("event", [False, False], "is true in 0"),
    ],
)
def test_an_impossible_column_stops_before_the_fit(role, cells, message):
    X, rng = features(100)
    with pytest.raises(canet.CaNetError, match=message):
        fitted(X.assign(own=cells * 50), rng.exponential(size=100), **{role: "own"})
