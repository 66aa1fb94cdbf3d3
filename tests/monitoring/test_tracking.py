"""The tracker and the drift test, on streams whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

from canet.data.tables.encoding import Encoder, Schema
from canet.data.tables.rules import ColumnRules
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError
from canet.evaluation.evaluation import Evaluation
from canet.monitoring import tracking
from canet.monitoring.drift import DriftTest
from canet.monitoring.seen import TrainingDigests, coarse, given_before
from canet.monitoring.verdict import judge_drift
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
        new = tracking.Arrivals(
            outcomes, fitted, given[-1], anchors, np.ones(batch), moments, moments
        )
        tracker, adaptation, *_ = tracker.after(adaptation, new)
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
    assert hit[200:].mean() == pytest.approx(0.9, abs=0.02)
    assert score[200:].mean() < most * best[200:].mean()


def test_excess_misses_are_bounded_by_the_tracker_on_a_hostile_stream():
    y = noise(500, 20) * np.exp(noise(500, 1, seed=1)) + 3 * np.sign(noise(500, 1, seed=2))
    hit, _, _, tracker = follow(y.ravel(), 20)
    assert tracker.excess < tracking.TRACKER_LIMITS[1]
    assert (~hit).mean() <= 0.1 + (tracker.excess / tracking.GAIN + tracker.owed) / y.size + 1e-12
    assert hit.mean() > 0.88
    assert tracker.window.shape == (8, tracking.WINDOW)


@pytest.mark.parametrize("batch", [10, 100, 1000])
@pytest.mark.parametrize(("mean", "sd"), [(1, 1), (100, 1), (0, 2), (0, 50), (0, 0.1), (5, 3)])
def test_updates_settle_after_a_lasting_shift(batch, mean, sd):
    held, widths = [], []
    for seed in range(4 if batch == 10 else 1):
        y = noise(16, batch, seed=seed)
        y[6:] = mean + sd * y[6:]
        tracker, adaptation = tracking.Tracker(), START
        fitted = Intervals(*(np.full(batch, value) for value in (-REACH, REACH, 0, 0.9)))
        for number, outcomes in enumerate(y):
            given = adaptation.apply(fitted, anchors := adaptation.anchors(fitted), 0.9)
            order = number * batch + np.arange(batch)
            new = tracking.Arrivals(outcomes, fitted, given, anchors, np.ones(batch), order, order)
            tracker, adaptation, *_ = tracker.after(adaptation, new)
            if number >= 10:
                held.append(np.diff(norm.cdf([given.lower[0], given.upper[0]], mean, sd)))
                widths.append(given.upper[0] - given.lower[0])
    assert 0.87 <= np.mean(held) <= 0.93 and np.mean(widths) <= 1.3 * 2 * REACH * sd


def test_an_updated_prediction_stays_the_mean_outside_its_interval():
    fitted = Intervals(*np.array([[0.0], [0], [170], [0.9]]))
    moved = replace(START, support=Support(0, None))
    lower, upper, prediction, _ = moved.apply(fitted, moved.anchors(fitted, np.zeros(1)), 0.9)
    assert (lower[0], upper[0], prediction[0]) == (0, 0, 170)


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
        test = test.after(
            steps, np.ones(len(steps)), level, in_time, lambda step, start=start: str(start + step)
        )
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
    whole, stepwise = DriftTest().after(missed, np.ones(300), 0.9, True, str), DriftTest()
    for part in np.split(missed, 100):
        stepwise = stepwise.after(part, np.ones(3), 0.9, True, str)
    np.testing.assert_allclose(stepwise.wealth, whole.wealth)
    alarmed = whole.after(np.ones(5000), np.ones(5000), 0.9, True, str)
    assert alarmed.alarm and not alarmed.after(np.zeros(200), np.ones(200), 0.9, True, str).alarm


DAYS = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=20), "x": np.arange(20.0) % 7})
DAILY = Schema(Encoder.fit(DAYS, ColumnRules(time="day")), True, "y", Scale.identity(), 1.0)


def judged(test, hit, key="", steps=100, batch=0):
    """Every hundred rows have this many units or days. Day 0 is 1 January 1970."""
    rows = {"y": 2.0 * ~hit, "lower": -1.0, "upper": 1.0, "coverage": 0.9, "fitted_hit": hit}
    if key:
        rows[key] = steps * batch + np.arange(len(hit)) * steps // 100
    return judge_drift(Evaluation(pd.DataFrame(rows), 0.9), DAILY, test, 0.9, "the file")


@pytest.mark.slow
@pytest.mark.parametrize(("key", "steps"), [("", 100), ("unit", 10), ("moment", 7), ("moment", 1)])
def test_sound_batches_buy_no_credit_and_seldom_raise_an_alarm(key, steps):
    rng, false, caught = np.random.default_rng(0), 0, dict.fromkeys((0, 1, 50), 0)
    for _ in range(200):
        test, done = DriftTest(), 0
        for sound in caught:
            if sound:  # Given together, which is much cheaper than one by one.
                hit = rng.random(100 * (sound - done)) < 0.9
                test, done = judged(test, hit, key, steps, done + 1).test, sound
            bad = judged(test, rng.random(100) < 0.5, key, steps, done + 1)
            caught[sound] += bad.test.alarm
            assert "no need to refit" not in bad.drift
        false += test.ever_alarmed
    assert min(caught.values()) >= 190 and false <= 10


@pytest.mark.parametrize("weeks", [2, 12])
def test_a_week_with_nothing_covered_is_drift_with_its_date(weeks):
    test, sound = DriftTest(), np.arange(100) % 10 != 3
    for week in range(1, weeks + 1):
        test = judged(test, sound, "moment", 7, week).test
    bad = judged(test, np.zeros(98, bool), "moment", 7, weeks + 1)
    assert bad.test.alarm and pd.Timestamp(bad.test.onset) == pd.Timestamp(7 * weeks + 7, unit="D")
    for week in range(weeks + 2, weeks + 8):
        bad = judged(bad.test, sound, "moment", 7, week)
        assert "no need to refit" not in bad.drift


def test_units_whose_rows_miss_together_are_no_alarm():
    missed = np.random.default_rng(0).random((50, 5, 10)) < 0.1
    for run in missed:
        test = DriftTest()
        for units in run:
            test = test.after(units * 1.0, np.full(10, 50), 0.9, False, str)
        assert not test.ever_alarmed


@pytest.mark.parametrize(("values", "rows"), [(2, 500), (6, 500), (25, 500), (10**6, 60_000)])
def test_training_rows_that_cannot_be_singled_out_are_refused_and_new_ones_are_not(values, rows):
    table = np.random.default_rng(0).integers(values, size=(rows + 2000, 3)) * 1.0
    if values == 25:
        table[:100] = table[100:200]
    digests = TrainingDigests.of(table[:rows, :2], table[:rows, 2])
    assert len(digests.singles) + len(digests.copied) <= 50_000
    for new in (*np.split(table[rows:], 20), np.array(sorted(table[rows:].tolist()))):
        assert not digests.among(new[:, :2], new[:, 2], few_values=True).any()
    with pytest.raises(CaNetError, match="include training rows"):
        digests.among(table[105:400, :2], table[105:400, 2], few_values=True)


def test_rows_that_are_equal_by_chance_are_told_from_an_overlap():
    digests = np.random.default_rng(0).integers(1, 6, 400).astype(np.uint64) ** 20
    assert not given_before(digests[200:], digests[:200], few_values=True).any()
    overlap = given_before(digests[150:], digests[:200], few_values=True)
    assert overlap.tolist() == [True] * 50 + [False] * 200


def test_the_digests_of_training_rows_tell_only_the_band_of_an_outcome():
    scale, features = Scale.fit(np.array([0.0, 200.0])), np.arange(6.0).reshape(3, 2)
    digests = TrainingDigests.of(features, coarse(np.array([100.0, 5.0, 190.0]), scale))
    guesses = np.arange(-100.0, 300.0)
    found = digests.among(features[[0] * len(guesses)], coarse(guesses, scale), few_values=False)
    assert found[guesses == 100].all() and found.sum() >= scale.sd - 1
