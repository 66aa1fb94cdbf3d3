import math

import pytest
import torch

from canet import CoverageHead
from canet.model.errors import likelihood as mixture
from canet.paper.heads import Interval, IntervalHead
from canet.paper.loss import CaNetLoss, coverage_loss, soft_coverage

LN3 = math.log(3)  # sigmoid(ln 3) = 3/4


def row(*values):
    return torch.tensor([values], dtype=torch.float64)


def test_soft_coverage_by_hand():
    covered = soft_coverage(row(-1, 0, 1), row(1, 1, 2), row(0, 0, 0), LN3)
    assert covered[0].tolist() == pytest.approx([3 / 4 * 3 / 4, 1 / 2 * 3 / 4, 1 / 4 * 9 / 10])


def test_each_rows_terms_by_hand():
    terms = CaNetLoss(8, 0.5, LN3)(Interval(row(-1, 0), row(1, 1), row(LN3, 0)), row(0, 0))
    first = -9 / 16 * math.log(3 / 4) - 7 / 16 * math.log(1 / 4)
    assert terms["loss_iw"].tolist() == [[2, 1]]
    assert terms["loss_cp"][0].tolist() == pytest.approx([7 / 16, 5 / 8])
    assert terms["loss_ca"][0].tolist() == pytest.approx([first, math.log(2)])
    assert terms["loss"][0, 0].item() == pytest.approx(2 + 8 * 7 / 16 + 0.5 * first)


def test_the_interval_head_orders_its_bounds():
    # Outputs are offsets from -2 and 2, so these are the crossed bounds 1 and -1.
    assert [bound.item() for bound in IntervalHead(2, linear=torch.nn.Identity())(row(3, -3))] == [
        -1,
        1,
    ]


def test_coverage_loss_is_least_at_the_hit_rate_and_finite_at_extremes():
    hits, logit = row(1, 1, 1, 0), row(LN3).requires_grad_()
    coverage_loss(logit.expand(1, 4), hits).mean().backward()
    assert logit.grad.item() == pytest.approx(0, abs=1e-12)
    assert coverage_loss(row(1e4), row(0)).item() == 1e4


def test_coverage_head_sends_no_gradient_to_the_bounds():
    head, bounds = CoverageHead(3), torch.tensor([[-1.0] * 4, [1.0] * 4], requires_grad=True)
    head.loss(torch.ones(4, 3), *bounds, torch.zeros(4, 1), sharpness=1).backward()
    assert bounds.grad is None
    assert head.linear.weight.grad.abs().sum() > 0


def test_mixture_masses_of_adjacent_cells_sum_to_one():
    parameters = torch.randn(10, 1, generator=torch.Generator().manual_seed(0)).double()
    y = torch.arange(-5.0, 6).double()
    below, above = torch.full_like(y, 0.5), torch.full_like(y, 0.5)
    below[0] = above[-1] = 1e6
    assert mixture.log_mass(parameters, y, below, above).exp().sum().item() == pytest.approx(1)
