"""Shapes, one-sided bounds, quantiles, probabilities and the mean, against known distributions."""

import copy
import functools

import numpy as np
import pandas as pd
import pytest
from samples import configured, covered, noisy_line, quick_regressor
from scipy.stats import norm

import canet
from canet import CaNetError
from canet.metrics.intervals import crps


def shops(rows, seed=0):
    """Sizes span a factor of 100, and the noise is a fifth of the size."""
    rng = np.random.default_rng(seed)
    size = 10 ** rng.uniform(1, 3, rows)
    features = pd.DataFrame({"size": size, "other": rng.random(rows)})
    return features, size * (1 + 0.2 * rng.standard_normal(rows))


def costs(rows, seed=0):
    """Two in five are zero, and the rest have a long tail."""
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 2))
    return x, (rng.random(rows) < 0.6) * rng.lognormal(2 * x[:, 0], 1)


NEW, OUTCOMES = shops(3000, seed=1)
TRUTH = norm(NEW["size"], 0.2 * NEW["size"])


@functools.cache
def on_shops(shape="balanced"):
    return quick_regressor(epochs=10, level=0.9, shape=shape).fit(*shops(2000))


@functools.cache
def on_costs():
    return quick_regressor(epochs=6, level=0.9, shape="narrowest").fit(*costs(1500))


def exact_coverage(intervals):
    return TRUTH.cdf(intervals["upper"]) - TRUTH.cdf(intervals["lower"])


@pytest.mark.slow
def test_balanced_abandons_no_row():
    assert np.mean(exact_coverage(on_shops().predict_interval(NEW)) >= 0.75) >= 0.99


def test_the_median_of_each_row_is_near_the_true_one():
    median = on_shops().predict_quantiles(NEW, 0.5)["q0.5"]
    assert np.abs(TRUTH.cdf(median) - 0.5).mean() < 0.04


def test_even_gives_each_row_the_level_with_equal_tails():
    intervals = on_shops("even").predict_interval(NEW)
    assert np.abs(exact_coverage(intervals) - 0.9).mean() <= 0.025
    tails = on_shops("even").predict_quantiles(NEW, [0.05, 0.95])
    np.testing.assert_allclose(intervals[["lower", "upper"]], tails, rtol=1e-6)


@pytest.mark.parametrize(
    ("side", "other", "end"), [("upper", "lower", 0), ("lower", "upper", np.inf)]
)
def test_one_bound_holds_the_level(side, other, end):
    intervals = on_shops().predict_interval(NEW, 0.8, side)
    assert (intervals[other] == end).all()
    assert exact_coverage(intervals).mean() == pytest.approx(0.8, abs=0.025)
    assert intervals["coverage"].mean() == pytest.approx(0.8, abs=0.025)


@pytest.mark.parametrize("updated", [False, True])
def test_quantiles_probabilities_and_bounds_agree(updated):
    model = on_shops()
    if updated:
        with pytest.warns(canet.CaNetWarning, match="Drift"):
            model = copy.deepcopy(model).update(NEW[:500], 1.3 * OUTCOMES[:500])
        assert model.predict(NEW).sum() > 1.15 * on_shops().predict(NEW).sum()
    quantiles = model.predict_quantiles(NEW, [0.9, 0.1, 0.5])
    assert list(quantiles) == ["q0.9", "q0.1", "q0.5"]
    np.testing.assert_allclose(
        model.predict_interval(NEW, side="upper")["upper"], quantiles["q0.9"]
    )
    for share, values in zip((0.9, 0.1, 0.5), quantiles.T.to_numpy(), strict=True):
        np.testing.assert_allclose(model.predict_probability(NEW, values), 1 - share, atol=1e-3)
        assert updated or TRUTH.cdf(values).mean() == pytest.approx(share, abs=0.03)


def test_quantiles_never_cross_and_keep_a_pile_of_zeros():
    features, y = costs(3000, seed=1)
    quantiles = on_costs().predict_quantiles(features, np.linspace(0.001, 0.999, 60)).to_numpy()
    assert (np.diff(quantiles) >= 0).all()
    assert (quantiles[:, :12] == 0).all()
    assert on_costs().predict_probability(features, 0).mean() == pytest.approx(0.6, abs=0.04)
    assert (on_costs().predict_probability(features, -1) == 1).all()
    levels = (0.7, 0.76, 0.82, 0.88)
    held = [covered(on_costs().predict_interval(features, level), y) for level in levels]
    assert held == pytest.approx(levels, abs=0.035)


def test_predict_is_the_mean_even_outside_a_narrow_interval():
    features, _ = costs(3000, seed=1)
    mean, narrow = on_costs().predict(features), on_costs().predict_interval(features, 0.5)
    assert mean.sum() == pytest.approx(np.sum(0.6 * np.exp(2 * features[:, 0] + 0.5)), rel=0.1)
    assert (mean > narrow["upper"]).any()
    np.testing.assert_allclose(narrow["prediction"], mean)


def test_crps_of_a_normal_distribution_is_its_closed_form():
    z = np.array([-1.5, 0, 0.7])
    exact = z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - 1 / np.sqrt(np.pi)
    assert crps(lambda shares: norm.ppf(shares)[:, None], z) == pytest.approx(exact, rel=2e-3)


def test_bad_questions_get_one_line():
    model, rows = on_shops(), NEW[:3]
    for ask, cause in [
        (lambda: model.predict_quantiles(rows, [0.5, 1]), "a quantile must be .* not 1"),
        (lambda: model.predict_quantiles(rows, []), "a quantile must be"),
        (lambda: model.predict_probability(rows, [1, 2]), "above has 2 values"),
        (lambda: model.predict_probability(rows, np.nan), "above must hold numbers"),
        (lambda: model.predict_interval(rows, side="top"), "side must be one of"),
    ]:
        with pytest.raises(CaNetError, match=cause):
            ask()
    features, y = noisy_line(100)
    with pytest.raises(CaNetError, match="nnkcde gives intervals only"):
        configured("nnkcde").fit(features, y).predict_quantiles(features, 0.5)
