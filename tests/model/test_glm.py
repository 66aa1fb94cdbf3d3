"""Generalised linear models, against scikit-learn's and closed forms."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from canet.model.errors.glm import fit_glm, laplace, logistic, poisson
from canet.model.errors.outcome import Parts
from canet.model.errors.pile import Pile
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support

RNG = np.random.default_rng(0)
DESIGN, WEIGHTS = RNG.standard_normal((300, 3)), RNG.uniform(0.5, 2, 300)
LINEAR, OFFSET = DESIGN @ [1, -0.5, 0], RNG.standard_normal(300)


def test_a_logistic_model_is_scikit_learns():
    y = np.random.default_rng(1).random(300) < expit(LINEAR)
    wanted = LogisticRegression(C=1 / 5, fit_intercept=False, tol=1e-8).fit(DESIGN, y, WEIGHTS)
    found = fit_glm(logistic, DESIGN, y, np.zeros(300), WEIGHTS, np.full(3, 5.0))
    np.testing.assert_allclose(found, wanted.coef_[0], atol=1e-4)


def test_a_poisson_model_with_an_offset_is_scikit_learns_of_the_rates():
    y, exposure = np.random.default_rng(2).poisson(np.exp(LINEAR + OFFSET)), np.exp(OFFSET)
    wanted = PoissonRegressor(alpha=5 / (WEIGHTS @ exposure), fit_intercept=False, tol=1e-8)
    wanted.fit(DESIGN, y / exposure, WEIGHTS * exposure)
    found = fit_glm(poisson, DESIGN, y, OFFSET, WEIGHTS, np.full(3, 5.0))
    np.testing.assert_allclose(found, wanted.coef_, atol=1e-4)


def test_a_laplace_model_of_groups_gives_their_mean_sizes():
    group = np.arange(300) % 3
    sizes = np.random.default_rng(3).exponential(np.array([0.01, 1, 500])[group])
    found = fit_glm(laplace, np.eye(3)[group], sizes * np.exp(OFFSET), OFFSET, WEIGHTS, np.zeros(3))
    means = np.bincount(group, WEIGHTS * sizes) / np.bincount(group, WEIGHTS)
    np.testing.assert_allclose(np.exp(found), means, rtol=1e-3)


def test_the_prior_holds_a_model_of_outcomes_that_are_all_alike():
    (found,) = fit_glm(logistic, *np.ones((1, 9, 1)), np.ones(9), 0, np.ones(9), np.ones(1))
    assert found == pytest.approx(9 * expit(-found), abs=1e-4)


@pytest.mark.parametrize("whole", [False, True])
def test_a_pile_gets_its_chance_and_leaves_the_others_their_shape(whole):
    rest = Mixture(np.ones((1, 2)), np.array([[3.0, 40]]), np.array([[1.0, 2]]))
    chance, edge, later = np.array([0.7, 0.2]), np.full(2, 0.5 * whole), np.array([4.0, 41])
    found = Pile().whole(rest, Parts(later, None, chance), Support(0.0, whole=whole))
    np.testing.assert_allclose(found.cdf(edge), chance, atol=1e-6)
    shares = [(1 - each.cdf(later)) / (1 - each.cdf(edge)) for each in (found, rest)]
    np.testing.assert_allclose(*shares, rtol=1e-5)
