"""Exponential smoothing and its windows, against values that are worked out here."""

import numpy as np
import pytest

from canet.forecasting import smoothing
from canet.forecasting.lags import Cycles, frames
from canet.forecasting.means import fading_mean, moving_mean
from canet.forecasting.yearly import time_of_year

STEPS = np.arange(1, 7)


def smoothed(window, season=1):
    """Each field is ``(paths, steps)``."""
    window = np.atleast_2d(window).astype(float)
    path, step = np.arange(len(window)).repeat(6), np.tile(STEPS, len(window))
    frame = frames(window, season, np.tile([50.0, 10.0], (len(window), 1)))
    found = smoothing.smooth(window, path, step, Cycles(6, season, 0), frame)
    return smoothing.Smoothed(*(each.reshape(-1, 6) for each in found))


def test_means_skip_what_is_missing():
    values = np.array([[8, np.nan, 4, 1], [np.nan] * 4])
    halved = fading_mean(values, 1 / np.log(2), empty=-1)
    np.testing.assert_allclose(halved, [(1 + 2 + 1) / (1 / 8 + 1 / 2 + 1), -1])
    means = moving_mean(np.array([[1, 2, 6, np.nan, np.nan, 3]]), 3)
    np.testing.assert_allclose(means, [[3, 3, 4, np.nan, np.nan, np.nan]])


def test_a_smoother_averages_its_first_values_and_then_keeps_its_gain(monkeypatch):
    monkeypatch.setattr(smoothing, "_SMOOTHERS", np.array([0.5, 0, 0])[:, None, None])
    values, there = np.array([[4.0], [8], [0], [2], [12]]), np.array([[1], [1], [0], [1], [1]])
    levels = smoothing._filtered(values, there)[0]
    assert levels.ravel().tolist() == [4, 6, 6, 4, 8]


def test_a_damped_trend_takes_its_share_of_each_change(monkeypatch):
    monkeypatch.setattr(smoothing, "_SMOOTHERS", np.array([1, 0.5, 0.5])[:, None, None])
    levels, trends = smoothing._filtered(np.array([[0.0], [4], [9], [10]]), np.ones((4, 1)))
    assert levels.ravel().tolist() == [0, 4, 9, 10]
    assert trends.ravel().tolist() == [0, 2, 1 + (9 - 5) / 2, 1.5 + (10 - 10.5) / 2]


@pytest.mark.parametrize(
    ("course", "season"),
    [
        (lambda t: 7 + 0 * t, 1),
        (lambda t: 3 * t - 20, 1),
        (lambda t: 100 * 1.05**t, 1),
        (lambda t: 50 + t + np.array([9, -3, -8, 2])[t % 4], 4),
    ],
    ids=["constant", "amount", "share", "season"],
)
def test_an_exact_course_is_continued(course, season):
    found = smoothed(course(np.arange(120)), season)
    np.testing.assert_allclose(found.forecast[0], course(119 + STEPS), rtol=0.01)


def test_errors_grow_with_the_step_in_a_walk_and_not_in_noise():
    noise = np.random.default_rng(0).standard_normal((300, 120))  # more than are smoothed at once
    size = np.sqrt(2 / np.pi)
    np.testing.assert_allclose(smoothed(noise).error.mean(0), size, rtol=0.1)
    np.testing.assert_allclose(smoothed(noise.cumsum(1)).error.mean(0), size * STEPS**0.5, rtol=0.1)


def test_a_forecast_follows_its_own_path_alone_and_in_any_unit():
    walks = 100 + np.random.default_rng(1).standard_normal((3, 120)).cumsum(1)
    walks[1, :90] = walks[1, 100] = np.nan
    together, alone = smoothed(walks), smoothed(1e6 * walks[1])
    np.testing.assert_allclose(np.array(alone)[:, 0] / 1e6, np.array(together)[:, 1], atol=1e-3)


def test_a_path_with_no_values_takes_the_frame_that_it_is_given():
    found = smoothed(np.full(120, np.nan))
    assert (found.forecast == 50).all() and (found.error == 10).all()


def test_the_time_of_year_counts_as_far_as_the_years_agree():
    cycles = Cycles(28, 7, 364)
    days = np.arange(-cycles.reach, 28)
    course = 0.5 * np.sin(2 * np.pi * days / 364)
    reversed_lately = np.where(days >= -364, -course, course)
    found = time_of_year(np.array([course, reversed_lately])[:, :-28], 28, cycles)
    shares = np.abs(found[:, -1] - found[:, -29]) / (course[-1] - course[-29])
    assert 0.8 < shares[0] < 1 and shares[1] < 0.2
