"""What an epoch logs, under weights and under mixed precision. Nothing is trained."""

import numpy as np
import pytest
import torch

from canet import CaNetDataModule, CaNetModule, CoverageECE
from canet.paper.heads import CoverageHead, IntervalHead
from canet.paper.metrics import AverageCoverage
from canet.training.trainer import build_trainer


def test_an_epochs_metrics_count_rows_by_their_weights():
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((40, 2)), np.tile([0.0, 9.0], 20)
    weight, held_out = np.tile([1.0, 3.0], 20), np.arange(40) < 20
    module = CaNetModule(2, members=1)
    data = CaNetDataModule(x, y, members=1, held_out=held_out, weight=weight)
    (logged,) = build_trainer({}).validate(module, datamodule=data, verbose=False)
    lower, upper, coverage = module(torch.tensor(x[:20]).float()).detach().numpy()
    estimate = np.average(coverage, weights=weight[:20])
    assert logged["val/cp"] == pytest.approx(0.25)
    assert logged["val/iw"] == pytest.approx(np.average(upper - lower, weights=weight[:20]))
    assert logged["val/ac"] == pytest.approx(estimate)
    assert logged["val/ece1"] == pytest.approx(estimate - 0.25, abs=1e-6)


def test_heads_keep_single_precision_under_bf16():
    hidden = torch.randn(500, 8, generator=torch.Generator().manual_seed(0)).bfloat16()
    interval, coverage = IntervalHead(8), CoverageHead(8)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = [*interval(hidden), coverage(hidden)]
        ensemble = CaNetModule(8, members=1)(hidden.float())
    torch.testing.assert_close(mixed, [*interval(hidden.float()), coverage(hidden.float())])
    assert ensemble.dtype == torch.float32
    assert len(ensemble[2].unique()) > 450


def test_metrics_sum_bf16_rows_in_single_precision():
    estimate, ones = torch.full((1001,), 0.875).bfloat16(), torch.ones(1001).bfloat16()
    assert AverageCoverage()(estimate).item() == 0.875
    assert CoverageECE()(estimate, -ones, ones, 0 * ones).item() == 0.125
