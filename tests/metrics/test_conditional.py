"""The conditional metrics against MAPIE's, and paired differences against hand-worked values."""

import numpy as np
import pytest
from mapie.metrics.conditional import excess_risk_target_coverage, worst_slab_coverage
from mapie.metrics.regression import regression_ssc_score
from scipy.stats import ttest_1samp
from sklearn.linear_model import LogisticRegression

from canet.experiments.sweeps.comparison import paired_difference
from canet.metrics.calibration import ece
from canet.metrics.conditional import conditional_scores, excess_risk, size_stratified, worst_slab

RNG = np.random.default_rng(0)
X = RNG.standard_normal((200, 3))
Y, REACH = np.exp(X[:, 0] / 2) * RNG.standard_normal(200), RNG.uniform(1, 2.5, 200)
HIT, INTERVALS = np.abs(Y) <= REACH, np.column_stack([-REACH, REACH])


def test_size_stratified_coverage_is_mapies():
    assert size_stratified(2 * REACH, HIT) == regression_ssc_score(Y, INTERVALS[..., None]).item()


def test_worst_slab_coverage_is_mapies_on_the_same_directions():
    theirs = worst_slab_coverage(X, Y, y_intervals=INTERVALS, n_directions=20, random_state=1)
    directions = np.random.RandomState(1).randn(20, 3)
    assert worst_slab(X, HIT, directions, 0.1).coverage == pytest.approx(theirs)


def test_the_excess_risk_is_mapies_with_the_same_classifier():
    def logistic(features, hit, new):
        return LogisticRegression().fit(features, hit).predict_proba(new)[:, 1]

    theirs = excess_risk_target_coverage(
        X, Y, 0.85, y_intervals=INTERVALS, model_cls=LogisticRegression
    )
    assert excess_risk(X, HIT, 0.85, logistic) == pytest.approx(theirs)
    assert theirs > 0.03


def test_the_held_out_slab_is_not_flattered_by_its_search():
    rng = np.random.default_rng(1)
    features, even = rng.standard_normal((3000, 5)), rng.random(3000) < 0.9
    scores = conditional_scores(features, rng.random(3000), even, 0.9)
    assert scores["wsc_searched"] < 0.85 < scores["wsc"]
    uneven = even & ((features[:, 0] < 1) | (rng.random(3000) < 0.5))
    assert conditional_scores(features, rng.random(3000), uneven, 0.9)["wsc"] < 0.7


def test_equal_mass_bins_see_what_two_equal_widths_hide():
    estimate, hit = np.repeat([0.8, 1.0], 10), np.arange(20) < 18
    assert ece(estimate, hit, n_bins=2) == pytest.approx(0)
    assert ece(estimate, hit, n_bins=2, equal_mass=True) == pytest.approx(0.2)


def test_a_paired_difference_is_students_unless_the_splits_overlap():
    gaps = np.array([1.0, 2, 3, 6])
    assert paired_difference(gaps, 0).p_value == pytest.approx(ttest_1samp(gaps, 0).pvalue)
    assert paired_difference(gaps, 0.25).se == pytest.approx(np.sqrt((1 / 4 + 1 / 4) * 14 / 3))
