"""The tracker and the drift test, on streams whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

from canet.monitoring import tracking
from canet.monitoring.drift import DriftTest
from canet.monitoring.seen import given_before
from canet.predictions.adaptation import Adaptation
from canet.predictions.intervals import Intervals
from canet.predictions.support import Support

REACH = norm.ppf(0.95)
START = Adaptation(0.9, Support(), 1e-9)


def follow(y, batch, claim=0.9):
    """Updates of a model that takes every outcome for standard normal."""
    tracker, adaptation, given = tracking.Tracker(), START, []
    fitted = Intervals(*(np.full(batch, value) for value in (-REACH, REACH, 0, claim)))
    for outcomes in y.reshape(-1, batch):
        given.append(adaptation.apply(fitted, anchors := adaptation.anchors(fitted), 0.9))
        moments = len(given) * batch + np.arange(batch)
        new = tracking.Arrivals(outcomes, fitted, given[-1], anchors, np.ones(batch), moments)
        tracker, adaptation, _ = tracker.after(adaptation, new)
    lower, upper, _, coverage = np.hstack(given)
    outside = np.maximum(lower - y, y - upper)
    return outside <= 0, upper - lower + 20 * outside.clip(0), coverage, tracker


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@pytest.mark.slow
@pytest.mark.parametrize("batch", [1, 100])
@pytest.mark.parametrize(
    ("sd", "trend", "most"), [(1, 0, 1.03), (0.3, 0, 1.1), (2.5, 0, 1.15), (1, 0.004, 1.2)]
)
def test_the_score_nears_that_of_the_true_interval(batch, sd, trend, most):
    errors = sd * noise(1500)
    hit, score, *_ = follow(errors + trend * np.arange(1500), batch)
    best = 2 * sd * REACH + 20 * (np.abs(errors) - sd * REACH).clip(0)
    assert hit.mean() == pytest.approx(0.9, abs=0.02)
    assert score[200:].mean() < most * best[200:].mean()


def test_excess_misses_are_bounded_by_the_tracker_on_a_hostile_stream():
    y = noise(200, 20) * np.exp(noise(200, 1, seed=1)) + 3 * np.sign(noise(200, 1, seed=2))
    hit, _, _, tracker = follow(y.ravel(), 20)
    assert tracker.excess < tracking.TRACKER_LIMITS[1]
    assert (~hit).mean() <= 0.1 + tracker.excess / (tracking.GAIN * y.size) + 1e-12
    assert hit.mean() > 0.88
    assert tracker.window.shape == (8, tracking.WINDOW)


def test_a_wrong_coverage_estimate_is_recalibrated():
    hit, _, coverage, _ = follow(noise(3000), 50, claim=0.7)
    assert coverage[1500:].mean() == pytest.approx(hit[1500:].mean(), abs=0.02)


def test_the_map_has_an_inverse_and_keeps_to_the_support():
    moved = replace(START, support=Support(0, None, True), shift=-0.7, factor=1.6)
    fitted = Intervals(*np.array([[0, 0, 3, 10], [0, 4, 9, 20], [0, 1.5, 5, 15], [0.9] * 4]))
    anchors, values = moved.anchors(fitted), noise(4)
    np.testing.assert_allclose(moved.inverse(moved.forward(values, anchors), anchors), values)
    lower, upper, *_ = moved.apply(fitted, anchors, 0.9)
    assert (lower.tolist(), upper.tolist()) == ([0, 0, 0, 3], [0, 4, 9, 19])
    np.testing.assert_allclose(
        replace(moved, shift=0, factor=1).apply(fitted, anchors, 0.9), fitted
    )


def first_alarm(errors, batch, level=0.9, in_time=False):
    test, missed = DriftTest(), np.abs(errors) > norm.ppf((1 + level) / 2)
    for start in range(0, len(errors), batch):
        steps = missed[start : start + batch].astype(float)
        test = test.after(steps, level, in_time, lambda step, start=start: str(start + step))
        if test.alarm:
            return start + batch, int(test.onset)
    return None


@pytest.mark.slow
@pytest.mark.parametrize(("sd", "memory"), [(1, 0), (1.12, 0), (1, 0.7)])
def test_false_alarms_are_rare_over_100_updates(sd, memory):
    """Also for a model that covers 86%, and for errors that run on in time."""
    streams = sd * lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise(60, 3000))
    assert sum(bool(first_alarm(s, 30, in_time=memory > 0)) for s in streams) <= 3


@pytest.mark.parametrize(("level", "in_time"), [(0.9, False), (0.95, False), (0.9, True)])
def test_doubled_noise_is_caught_within_200_rows_and_dated(level, in_time):
    streams = noise(30, 2200) * np.repeat([1, 2], [2000, 200])
    alarms, onsets = np.array([first_alarm(s, 50, level, in_time) or (0, 0) for s in streams]).T
    assert (alarms > 2000).all()
    assert np.median(np.abs(onsets - 2000)) < 15


def test_the_test_does_not_depend_on_batches_and_its_alarm_ends():
    missed = (noise(300) > 1).astype(float)
    whole, stepwise = DriftTest().after(missed, 0.9, True, str), DriftTest()
    for part in np.split(missed, 100):
        stepwise = stepwise.after(part, 0.9, True, str)
    np.testing.assert_allclose(stepwise.wealth, whole.wealth)
    alarmed = whole.after(np.ones(5000), 0.9, True, str)
    assert alarmed.alarm and not alarmed.after(np.zeros(200), 0.9, True, str).alarm


def test_rows_that_are_equal_by_chance_are_told_from_an_overlap():
    digests = np.random.default_rng(0).integers(1, 6, 400).astype(np.uint64) ** 20
    assert not given_before(digests[200:], digests[:200], few_values=True).any()
    overlap = given_before(digests[150:], digests[:200], few_values=True)
    assert overlap.tolist() == [True] * 50 + [False] * 200
