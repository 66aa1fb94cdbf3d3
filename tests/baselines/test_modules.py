import pytest
import torch

from canet.baselines.modules import QualityDrivenLoss, QuantileModule
from canet.training.batches import Batch

LOWER, UPPER, Y = torch.tensor([[0.0, 0, 0, 0], [2, 4, 1, 1], [1, 1, 5, 5]]).double()[:, None]


def test_quality_driven_loss_by_hand():
    loss = QualityDrivenLoss(1, 0, 160)
    terms = {name: term.mean().item() for name, term in loss(LOWER, UPPER, Y, 0.95).items()}
    assert (terms["loss_iw"], terms["loss_cp"]) == pytest.approx((3, 2 * 0.45**2))
    assert loss(LOWER, UPPER, Y, 0.4)["loss_cp"].item() == 0


def test_the_quantiles_loss_is_the_interval_score():
    bounds, batch = torch.stack([LOWER, UPPER], 1), Batch(torch.zeros(4, 1), Y, {})
    loss = QuantileModule(1, level=0.8).losses(bounds, batch)["loss"]
    assert loss[0].tolist() == pytest.approx([2, 4, 1 + 4 / 0.1, 1 + 4 / 0.1])
