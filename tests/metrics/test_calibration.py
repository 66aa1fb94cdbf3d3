import math

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import binom

from canet import AverageCoverage, CaNetError, CoverageECE, CoverageProbability, IntervalWidth
from canet.data.sets import synthetic
from canet.metrics.calibration import auroc, bin_index, brier_skill, ece, ece_floor, paper_bin_count
from canet.metrics.groups import by_group
from canet.metrics.intervals import interval_score, score
from canet.paper.heads import coverage_loss


def as_intervals(estimate, hit):
    hit = torch.as_tensor(hit)
    lower, upper = torch.zeros(len(hit)), torch.ones(len(hit))
    return torch.as_tensor(estimate), lower, upper, torch.where(hit, 0.5, 2.0)


@pytest.mark.parametrize(
    ("p", "expected"),
    [(1, 0.25 * 0.2 + 0.75 * 0.1), (2, math.sqrt(0.25 * 0.04 + 0.75 * 0.01)), (math.inf, 0.2)],
)
def test_ece_by_hand(p, expected):
    estimate, hit = [0.2, 0.8, 0.9, 1.0], [False, True, True, True]
    assert CoverageECE(p, n_bins=2)(*as_intervals(estimate, hit)).item() == pytest.approx(expected)


def test_bins_are_the_papers():
    assert bin_index(np.array([0, 0.05, 0.0501, 0.95, 0.9501, 1]), 20).tolist() == [
        *(0, 0, 1, 18, 19, 19)
    ]
    assert [paper_bin_count(n) for n in (1, 49, 50, 949, 950, 10**6)] == [1, 1, 2, 19, 20, 20]


@pytest.mark.parametrize("batch", [7, 64, 500])
def test_metrics_do_not_depend_on_batching(batch):
    rng = np.random.default_rng(0)
    estimate = rng.random(500)
    hit = rng.random(500) < estimate**2
    metrics = CoverageECE(), CoverageProbability(), IntervalWidth(), AverageCoverage()
    for coverage, lower, upper, y in zip(
        *(values.split(batch) for values in as_intervals(estimate, hit)), strict=True
    ):
        metrics[0].update(coverage, lower, upper, y[:, None])
        metrics[1].update(lower, upper, y[:, None])
        metrics[2].update(lower, upper)
        metrics[3].update(coverage)
    expected = [ece(estimate, hit, n_bins=11), hit.mean(), 1, estimate.mean()]
    assert [metric.compute().item() for metric in metrics] == pytest.approx(expected)


def test_ece_refuses_logits():
    with pytest.raises(CaNetError, match="between 0 and 1"):
        CoverageECE()(*as_intervals([2.5], [True]))


def test_noise_floor_is_the_binomial_mean_deviation():
    hits = np.arange(103)
    expected = (binom.pmf(hits, 102, 0.95) * np.abs(hits / 102 - 0.95)).sum()
    assert ece_floor(np.full(102, 0.95)) == pytest.approx(expected)


def test_auroc_with_ties_and_brier_skill():
    rng = np.random.default_rng(0)
    estimate = rng.random(300).round(1)
    hit = rng.random(300) < estimate
    pairs = np.sign(estimate[hit][:, None] - estimate[~hit])
    assert auroc(estimate, hit) == pytest.approx((pairs.mean() + 1) / 2)
    assert brier_skill(np.array([0.75, 0.25]), np.array([True, False]), 0.5)[0] == 0.75


def test_interval_figures_by_hand():
    rows = pd.DataFrame({"y": [0, 3, -1, 2], "lower": 0.0, "upper": 2.0, "coverage": np.nan})
    assert interval_score(rows, 0.9) == pytest.approx(2 + 20 * (1 + 1) / 4)
    figures = score(rows, 0.9, target_sd=4)
    assert [figures[name] for name in ("cp", "iw", "iw_std", "ece1")] == [0.5, 2, 0.5, None]


def test_groups_put_real_shortfalls_first_and_do_not_flag_noise():
    hit = np.r_[np.arange(200) >= 50, np.arange(200) >= 10, np.arange(4) >= 1]
    rows = pd.DataFrame({"y": np.where(hit, 0.5, 2), "lower": 0, "upper": 1, "coverage": 0.95})
    table = by_group(rows, {"kind": np.repeat(["poor", "sound", "tiny"], [200, 200, 4])}, 0.95)
    assert table[["group", "rows", "cp", "finding"]].to_numpy().tolist() == [
        ["poor", 200, 0.75, True],
        ["tiny", 4, 0.75, False],
        ["sound", 200, 0.95, False],
    ]
    assert table["ece1"][0] == pytest.approx(0.2)


@pytest.mark.parametrize("name", synthetic.GENERATORS)
@pytest.mark.parametrize("p", [1, 2, 4])
def test_theorem_4_1(name, p):
    """Calibration error <= conditional coverage error <= a power of the mean divergence."""
    x = np.linspace(-2, 2, 4000)
    exact = synthetic.exact_coverage(name, x, np.sin(x) / 3 - 0.2, np.sin(x) / 3 + 0.15)
    exact = exact.clip(1e-9, 1 - 1e-9)
    # Values in the middles of bins, so that binning is the same as conditioning on the estimate.
    estimate = np.select([x < -1, x < 0.5], [0.625, 0.975], 0.825)
    conditional = np.mean(np.abs(exact - estimate) ** p) ** (1 / p)
    label, logit = torch.tensor(exact), torch.tensor(np.stack([estimate, exact])).logit()
    with_estimate, with_truth = coverage_loss(logit, label.expand(2, -1))
    divergence = (with_estimate - with_truth).numpy()
    assert 0 < ece(estimate, exact, p) <= conditional + 1e-12
    assert conditional <= (divergence.mean() / 2) ** (min(1, 2 / p) / 2)
    assert ece(exact, exact, p) == 0
