"""Scores of censored rows, against the true times that a simulation knows."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from canet import CaNetError
from canet.evaluation.evaluation import Evaluation
from canet.evaluation.words import coverage_in_words
from canet.metrics.censoring import KaplanMeier, survival_curves, survival_scores, survival_times
from canet.metrics.intervals import hits


def simulated(n_rows, seed=0, whole=False):
    """Rows whose intervals hold about 60%, of which half are censored; true times; their law."""
    rng = np.random.default_rng(seed)
    life = stats.expon(scale=6 * np.exp(rng.normal(0, 0.7, n_rows)))
    true, ends = life.rvs(random_state=rng), rng.uniform(0, 12, n_rows)
    lower, upper = life.ppf(0.15).clip(max=9), life.ppf(0.6)
    if whole:
        true, ends, lower, upper = np.ceil([true, ends, lower, upper])
    columns = {"lower": lower, "upper": np.where(upper > 9, np.inf, upper), "coverage": 0.6}
    rows = pd.DataFrame({"y": np.minimum(true, ends), "censored": ends < true} | columns)
    return rows.assign(prediction=1.0), true, life


def test_kaplan_meier_and_its_limits_are_scipys_and_a_weight_repeats_a_row():
    rows = simulated(300, whole=True)[0]
    y, seen, at = rows["y"].to_numpy(), ~rows["censored"].to_numpy(), np.array([0, 1, 3.5, 7])
    theirs = stats.ecdf(stats.CensoredData.right_censored(y, ~seen)).sf
    ours = KaplanMeier.fit(y, seen)
    assert ours.above(at) == pytest.approx(theirs.evaluate(at))
    high = theirs.confidence_interval().high.evaluate(at[1:])
    assert (ours.above(at) + ours.margin(at))[1:] == pytest.approx(high, abs=1e-5)
    counts = np.arange(300) % 3 + 1
    repeated = KaplanMeier.fit(y.repeat(counts), seen.repeat(counts))
    assert KaplanMeier.fit(y, seen, counts).above(at) == pytest.approx(repeated.above(at))


@pytest.mark.parametrize("whole", [False, True])
def test_coverage_is_that_of_the_true_times_and_other_figures_are_absent(whole):
    rows, true, _ = simulated(40_000, whole=whole)
    metrics, truth = Evaluation(rows, 0.6).metrics, hits(rows.assign(y=true)).mean()
    assert metrics["cp"] == pytest.approx(truth, abs=0.006)
    assert abs(hits(rows).mean() - truth) > 0.02
    widths = rows["upper"] - rows["lower"]
    assert metrics["unbounded"] == pytest.approx(np.isinf(widths).mean())
    assert metrics["iw"] == pytest.approx(widths[np.isfinite(widths)].mean())
    assert {metrics[name] for name in ("interval_score", "crps", "mae", "rmse", "bias")} == {None}


def test_the_limits_hold_the_true_coverage():
    rows, true, _ = simulated(60_000)
    truth = hits(rows.assign(y=true)).mean()
    found = [Evaluation(rows[start::150], 0.6).coverage for start in range(150)]
    assert np.mean([each.low <= truth <= each.high for each in found]) > 0.9


def test_rows_whose_bound_no_row_reached_are_left_out_though_some_are_known_to_miss():
    rows = pd.DataFrame(
        {"y": [1, 3, 3, 3], "censored": [False, True, True, True], "lower": [5, 5, 2, 2]}
    ).assign(upper=np.inf, coverage=0.9)
    assert list(Evaluation(rows, 0.9).rows.index) == [2, 3]
    with pytest.raises(CaNetError, match="no row was followed long enough"):
        coverage_in_words(Evaluation(rows[:2], 0.9), "these")


def test_the_brier_score_is_that_of_the_true_times_and_the_gap_shows_a_wrong_curve():
    rows, true, life = simulated(10_000)
    times = survival_times(rows, followed=8)
    predicted = life.sf(times[:, None])
    scores = survival_scores(rows, times, predicted)
    truth = np.mean((predicted - (true > times[:, None])) ** 2)
    assert scores["integrated_brier"] == pytest.approx(truth, abs=0.003)
    assert scores["integrated_brier"] < scores["integrated_brier_km"]
    assert scores["km_gap"] < 0.015
    assert survival_scores(rows, times, predicted**2)["km_gap"] > 0.15
    curves = survival_curves(rows, times, predicted)
    assert (curves["predicted"] - curves["kaplan_meier"]).abs().max() < 0.04
    means = curves.groupby("group")["predicted"].mean()
    assert means["high risk"] < means["middle risk"] < means["low risk"]


@pytest.mark.parametrize(
    ("zeros", "claimed", "excused"), [(700, 0.97, 1), (700, 0.9, 0), (0, 0.97, 0), (62, 0.97, 0)]
)
def test_an_excess_is_no_fault_if_a_pile_forces_it_and_the_model_knew(zeros, claimed, excused):
    y = np.repeat([0, 1, 5], [zeros, 970 - zeros, 30])
    rows = pd.DataFrame({"y": y, "lower": 0, "upper": 2, "coverage": claimed})
    assert coverage_in_words(Evaluation(rows, 0.9), "these").count("no fault") == excused
