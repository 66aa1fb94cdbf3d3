"""Prediction on arrays computes what training computed on tensors."""

import numpy as np
import pytest
import torch

from canet import CaNetModule
from canet.model.correction import Correction, central_bounds, fit_trees, helps
from canet.model.mixture import Mixture
from canet.model.recipe import Recipe
from canet.model.refiner import Refinement, Start, head_anchors, predict_corrections
from canet.model.support import Support
from canet.nn import mixture
from canet.nn.bounds import IntervalEnsemble
from canet.nn.network import ACTIVATIONS
from canet.schemes import Rows, scheme_of
from canet.training.correcting import CorrectingModule
from canet.training.module import RefinerModule
from canet.training.variants import DensityModule

FEATURES = np.random.default_rng(0).normal(0, 30, (70, 3)).astype(np.float32)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_papers_network(activation):
    module = CaNetModule(3, depth=3, activation=activation)
    found = IntervalEnsemble(module.export()).predict(FEATURES)
    np.testing.assert_allclose(found, module(torch.tensor(FEATURES)).detach(), atol=1e-5)


def test_the_density():
    module = DensityModule(3)
    own = Mixture(*mixture.LINK.components(module.export().outputs(FEATURES).mean(0)))
    y, half = torch.linspace(-3, 3, 70), torch.full((70,), 0.25)
    expected = mixture.log_mass(module(torch.tensor(FEATURES)), y, half, half).exp().detach()
    found = own.mass(y.numpy() - 0.25, y.numpy() + 0.25, Support())
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_refiner():
    module, ones = RefinerModule(3), np.ones(70)
    lower, upper, coverage = module(torch.tensor(FEATURES), torch.tensor([[-1.0, 2, 1]] * 70))
    rung = ones[None]
    start = Start(0 * ones, rung, 2 * rung, rung < 0, rung < 0, 0, ones)
    corrections = predict_corrections(module.export(), FEATURES)
    found = Refinement(Support(), -9).intervals(start, corrections, 0)
    expected = torch.stack([-lower, upper, coverage.logit() - 1]).detach()
    np.testing.assert_allclose([*found.below, *found.above, found.head], expected, atol=1e-4)


def test_the_coverage_heads_correction():
    rng, module, support = np.random.default_rng(0), CorrectingModule(3), Support(0, whole=True)
    density = Mixture(rng.dirichlet([1] * 3, 70).T, *rng.uniform(1, 4, (2, 3, 70)))
    median, rung, stretch = density.median(), np.full((1, 70), 2.0), rng.normal(0, 0.3, 70)
    start = Start(median, rung, rung, rung < 0, rung < 0, 0, 0 * median)
    others = central_bounds(density, support)
    head = head_anchors(median.round(), start, density, support, stretch, others)
    anchors = torch.tensor(np.column_stack([np.tile([-1, 1, 0, 1], (70, 1)), head])).float()
    expected = module.outputs(torch.tensor(FEATURES), anchors)
    odds = predict_corrections(module.export(), FEATURES).odds
    found = Correction(None).apply(density, stretch, odds[:1])
    own = found.mass(median - 2, median + 2, support)
    np.testing.assert_allclose(own, expected.logit[0].sigmoid().detach(), atol=1e-4)
    masses = expected.others[0].sigmoid().detach()
    np.testing.assert_allclose(found.mass(*others, support), masses, atol=1e-4)


def test_the_correction_finds_a_spread_that_the_density_missed_and_no_other():
    rng, ones = np.random.default_rng(0), np.ones((1, 3000))
    features, density = rng.random((3000, 2), np.float32), Mixture(ones, 0 * ones, ones)
    bounds, kept = central_bounds(density, Support()), []
    for spread in (np.where(features[:, 0] > 0.5, 1.4, 0.7), 1):
        rows = Rows(features, spread * rng.logistic(size=3000), scheme_of(3000))
        folds = rows.scheme.inner_folds()
        correction, start = fit_trees(rows, density, rows.y, folds, Recipe(3000), 0)
        corrected = correction.apply(density, start, 0 * ones)
        kept.append(helps(corrected, density, bounds, rows, Support()))
        if not np.isscalar(spread):
            assert np.corrcoef(corrected.spread, spread)[0, 1] > 0.7
    assert kept == [True, False]
