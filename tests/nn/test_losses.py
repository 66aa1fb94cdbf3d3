import math

import pytest
import torch

from canet import CoverageHead
from canet.nn import mixture
from canet.nn.losses import canet_terms, coverage_loss, quality_driven_terms, soft_coverage
from canet.nn.objectives import Intervals, LossWeights

LN3 = math.log(3)  # sigmoid(ln 3) = 3/4


def row(*values):
    return torch.tensor([values], dtype=torch.float64)


def test_soft_coverage_by_hand():
    covered = soft_coverage(row(-1, 0, 1), row(1, 1, 2), row(0, 0, 0), LN3)
    assert covered[0].tolist() == pytest.approx([3 / 4 * 3 / 4, 1 / 2 * 3 / 4, 1 / 4 * 9 / 10])


def test_each_term_by_hand():
    width, covered, assessment = canet_terms(row(-1, 0), row(1, 1), row(LN3, 0), row(0, 0), LN3)
    assert width.item() == 1.5
    assert covered.item() == pytest.approx((9 / 16 + 3 / 8) / 2)
    first = -9 / 16 * math.log(3 / 4) - 7 / 16 * math.log(1 / 4)
    assert assessment.item() == pytest.approx((first + math.log(2)) / 2)


def test_combined_loss_weighs_the_terms_and_orders_the_bounds():
    # Outputs are offsets from -2 and 2, so these are the crossed bounds 1 and -1.
    outputs = row(3, -3, 0, 0).unsqueeze(-1)
    weights = LossWeights(row(8)[0], row(0.5)[0], row(LN3), 0.95)
    terms = Intervals().terms(outputs, row(0), row(), weights)
    assert terms["loss"].item() == pytest.approx(2 + 8 * 7 / 16 + 0.5 * math.log(2))
    assert Intervals().predict(outputs, row()).flatten().tolist() == [-1, 1, 0.5]


def test_coverage_loss_is_least_at_the_hit_rate_and_finite_at_extremes():
    hits, logit = row(1, 1, 1, 0), row(LN3).requires_grad_()
    coverage_loss(logit.expand(1, 4), hits).backward()
    assert logit.grad.item() == pytest.approx(0, abs=1e-12)
    assert coverage_loss(row(1e4), row(0)).item() == 1e4


def test_coverage_head_sends_no_gradient_to_the_bounds():
    head, bounds = CoverageHead(3), torch.tensor([[-1.0] * 4, [1.0] * 4], requires_grad=True)
    head.loss(torch.ones(4, 3), *bounds, torch.zeros(4, 1), sharpness=1).backward()
    assert bounds.grad is None
    assert head.linear.weight.grad.abs().sum() > 0


def test_quality_driven_loss_by_hand():
    lower, upper, y = row(0, 0, 0, 0), row(2, 4, 1, 1), row(1, 1, 5, 5)
    width, shortfall = quality_driven_terms(lower, upper, y, 160, 0.95)
    assert (width.item(), shortfall.item()) == pytest.approx((3, 2 * 0.45**2))
    assert quality_driven_terms(lower, upper, y, 160, 0.4)[1].item() == 0


def test_mixture_masses_of_adjacent_cells_sum_to_one():
    parameters = torch.randn(10, 1, generator=torch.Generator().manual_seed(0)).double()
    y = torch.arange(-5.0, 6).double()
    below, above = torch.full_like(y, 0.5), torch.full_like(y, 0.5)
    below[0] = above[-1] = 1e6
    assert mixture.log_mass(parameters, y, below, above).exp().sum().item() == pytest.approx(1)
