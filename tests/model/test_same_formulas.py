"""Prediction on arrays computes what training computed on tensors."""

import numpy as np
import pytest
import torch

from canet import CaNetModule
from canet.model.errors import likelihood as mixture
from canet.model.errors.density_module import DensityModule
from canet.model.errors.refiner import Refinement, Start, predict_corrections
from canet.model.errors.refiner_module import RefinerModule
from canet.paper.ensemble import IntervalEnsemble
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support
from canet.training.network import ACTIVATIONS

FEATURES = np.random.default_rng(0).normal(0, 30, (70, 3)).astype(np.float32)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_papers_network(activation):
    module = CaNetModule(3, depth=3, activation=activation)
    found = IntervalEnsemble(module.export()).predict(FEATURES)
    np.testing.assert_allclose(found, module(torch.tensor(FEATURES)).detach(), atol=1e-5)


def test_the_density():
    module = DensityModule(3, masks=[[True] * 3], patience=1)
    own = Mixture(*mixture.LINK.components(module.export().outputs(FEATURES).mean(0)))
    y, half = torch.linspace(-3, 3, 70), torch.full((70,), 0.25)
    parameters = module.outputs(torch.tensor(FEATURES)).mean(0)
    expected = mixture.log_mass(parameters, y, half, half).exp().detach()
    found = own.mass(y.numpy() - 0.25, y.numpy() + 0.25, Support())
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_refiner():
    module, ones = RefinerModule(3), np.ones(70)
    known = {"lower": -torch.ones(70), "upper": 2 * torch.ones(70), "odds": torch.ones(70)}
    lower, upper, coverage = module(torch.tensor(FEATURES), **known)
    rung = ones[None]
    start = Start(0 * ones, rung, 2 * rung, rung < 0, rung < 0, 0, ones)
    corrections = predict_corrections(module.export(), FEATURES)
    found = Refinement(Support(), -9).intervals(start, corrections, 0)
    expected = torch.stack([-lower, upper, coverage.logit() - 1]).detach()
    np.testing.assert_allclose([*found.below, *found.above, found.head], expected, atol=1e-4)
