import numpy as np
import pytest
import torch
from quantile_forest import RandomForestQuantileRegressor
from samples import configured, covered, noisy_line
from scipy.stats import norm
from sklearn.ensemble import ExtraTreesRegressor

from canet.baselines.modules import QualityDrivenLoss
from canet.baselines.nnkcde import cde_losses, kernel_quantile
from canet.model.learners.trees import Trees
from canet.paper.ensemble import IntervalEnsemble
from canet.training.network import Network

FEATURES, Y = noisy_line(300)


def test_cde_loss_is_its_integral():
    near, grid = np.array([[0.0, 1.0, -0.4]]), np.linspace(-6, 6, 20_001)
    expected = []
    for k in (1, 2, 3):
        density = norm.pdf(np.r_[grid, 0.3][:, None], near[0, :k], 0.5).mean(1)
        expected.append(np.trapezoid(density[:-1] ** 2, grid) - 2 * density[-1])
    assert cde_losses(near, np.array([0.3]), 0.5) == pytest.approx(expected)


def test_kernel_quantiles_of_one_and_of_two_neighbours():
    assert kernel_quantile(np.array([[2.0]]), 0.5, 0.975) == pytest.approx(2 + 0.5 * 1.959964)
    assert kernel_quantile(np.array([[0.0, 100.0]]), 1, 0.25) == pytest.approx(0, abs=1e-6)


def test_qrf_gives_quantile_forests_quantiles_up_to_the_draw_in_each_leaf():
    model = configured("qrf", trees=600, leaf_rows=5).fit(FEATURES, Y)
    encoded = model.schema_.encoder.transform(FEATURES)[0]
    seen = ~FEATURES.index.isin(model.validation_.index)
    forest = RandomForestQuantileRegressor(600, min_samples_leaf=5, random_state=0)
    expected = forest.fit(encoded[seen], Y[seen]).predict(encoded, [0.025, 0.975])
    gaps = model.predict_interval(FEATURES)[["lower", "upper"]].to_numpy() - expected
    assert np.abs(gaps.mean(0)).max() < 0.02 * Y.std()
    assert np.median(np.abs(gaps)) < 0.02 * Y.std()


def test_qrf_enlarges_its_leaves_where_they_cover_too_little():
    x, y = np.random.default_rng(0).random((2, 1000))
    small, chosen = (
        configured("qrf", level=0.9, leaf_rows=rows).fit(x[:, None], y).validation_
        for rows in (5, None)
    )
    assert covered(small, small["y"]) < covered(chosen, chosen["y"])


def test_qrf_finds_the_quantiles_of_uniform_noise():
    rng = np.random.default_rng(0)
    side = rng.integers(0, 2, (4000, 1))
    model = configured("qrf", trees=1000, level=0.8).fit(side, 10 * side[:, 0] + rng.random(4000))
    bounds = model.predict_interval([[0], [1]])[["lower", "upper"]]
    np.testing.assert_allclose(bounds, [[0.1, 0.9], [10.1, 10.9]], atol=0.03)


def test_split_conformal_reaches_as_far_as_the_ranked_error():
    model = configured("split_conformal", level=0.9).fit(FEATURES, Y)
    errors = np.sort((model.validation_["y"] - model.validation_["prediction"]).abs())
    intervals = model.predict_interval(FEATURES)
    assert len(errors) == 60
    # Rank 55 is ceil(0.9 * 61).
    np.testing.assert_allclose(intervals["upper"] - intervals["lower"], 2 * errors[54], rtol=1e-6)


def test_qd_ensemble_rule_by_hand():
    bounds = np.array([[[0.0, 4.0]], [[2.0, 8.0]]])  # standard errors 1 and 2
    ensemble = IntervalEnsemble(Network("relu", [0 * bounds], [bounds]), 0, widening=1.96)
    assert ensemble.predict(np.zeros((1, 1))).ravel() == pytest.approx([1 - 1.96, 6 + 2 * 1.96])


def test_two_stage_estimates_average_to_the_training_hit_rate():
    model = configured("two_stage", epochs=8, lambda1=2).fit(FEATURES, Y)
    rows = model.predict_interval(FEATURES).assign(y=Y).drop(model.validation_.index)
    hit_rate = rows["y"].between(rows["lower"], rows["upper"]).mean()
    assert hit_rate < 0.97
    assert rows["coverage"].mean() == pytest.approx(hit_rate, abs=0.02)


def test_exported_trees_predict_as_scikit_learn_does():
    features = FEATURES.to_numpy(np.float32)
    forest = ExtraTreesRegressor(5, random_state=0).fit(features[:200], Y[:200])
    grown = [estimator.tree_ for estimator in forest.estimators_]
    votes = Trees.export(grown, [tree.value.ravel() for tree in grown]).predict(features)
    np.testing.assert_allclose(np.mean(list(votes), 0), forest.predict(features), atol=1e-6)


def test_a_neighbours_weight_counts_as_its_repeats():
    z, mass = np.array([0.3]), np.array([[1.0, 3.0]])
    near, repeated = np.array([[0.0, 1.0]]), np.array([[0.0, 1.0, 1.0, 1.0]])
    assert cde_losses(near, z, 0.5, mass) == pytest.approx(cde_losses(repeated, z, 0.5)[[0, 3]])
    assert kernel_quantile(near, 0.5, 0.2, mass) == pytest.approx(
        kernel_quantile(repeated, 0.5, 0.2)
    )


def test_nnkcde_follows_the_rows_that_weigh_most():
    rng = np.random.default_rng(0)
    x, heavy = rng.random((600, 1)), rng.random(600) < 0.5
    y = rng.standard_normal(600) + 10 * heavy
    model = configured("nnkcde", level=0.8).fit(x, y, np.where(heavy, 100, 1))
    intervals = model.predict_interval(x)
    assert covered(intervals[heavy], y[heavy]) > 0.75
    assert intervals["lower"].median() == pytest.approx(10 - 1.28, abs=0.6)


def test_the_quality_driven_shortfall_is_of_the_weighted_coverage():
    y, weight = torch.tensor([[0.0, 0, 0, 9]]), torch.tensor([[1.0, 1, 1, 3]])
    terms = QualityDrivenLoss(1, 0, 100)(-torch.ones(1, 4), torch.ones(1, 4), y, 0.9, weight)
    assert terms["loss_cp"].item() == pytest.approx(2 * (0.9 - 0.5) ** 2)
