import copy
import functools
import os
import random
import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from samples import covered, noisy_line, quick_regressor, width
from scipy.special import logit
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from canet import CaNetError
from canet.data.inputs import Inputs
from canet.model.calibration.ladder import Ladder, fit_ladder
from canet.model.errors.density import Context
from canet.predictions.conformal import conformal_quantile
from canet.predictions.coverage import Recalibration
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support

NEW, OUTCOMES = noisy_line(4000, seed=1)


@functools.cache
def fitted():
    return quick_regressor(epochs=10).fit(*noisy_line(1500))


def test_levels_from_one_fit_hold_and_nest():
    narrower = None
    for level in (0.5, 0.8, 0.95, 0.99):
        intervals = fitted().predict_interval(NEW, level=level)
        error = np.sqrt(level * (1 - level) * (1 / 1500 + 1 / 4000))
        assert covered(intervals, OUTCOMES) == pytest.approx(level, abs=3 * error)
        assert intervals["coverage"].mean() == pytest.approx(level, abs=0.02)
        if narrower is not None:
            assert (intervals["lower"] <= narrower["lower"]).all()
            assert (intervals["upper"] >= narrower["upper"]).all()
        narrower = intervals


def test_widths_follow_the_noise_and_the_prediction_follows_the_mean():
    intervals = fitted().predict_interval(NEW)
    assert width(intervals[NEW["c"] > 0.5]) > 2 * width(intervals[NEW["c"] < -0.5])
    assert width(intervals) < 1.15 * 2 * 1.96 * 0.35
    assert (intervals["prediction"] - 3 * NEW["a"] - NEW["b"]).abs().mean() < 0.08


def test_narrowest_bounds_are_where_the_density_falls_to_one_over_lambda1():
    logistic = Mixture(np.full((3, 1), 1 / 3), np.full((3, 1), 5.0), np.ones((3, 1)))
    # A logistic density is F (1 - F).
    bounds = Ladder([1 / (0.975 * 0.025)], [0.6], [1], 0).find(logistic, Support(), [1], range(1))
    found = [values.item() for values in bounds]
    assert found == pytest.approx(5 + logit([0.5, 0.025, 0.975]), abs=0.02)


@pytest.mark.parametrize(("shape", "least"), [("narrowest", 0), ("balanced", 0.85)])
def test_each_rung_plans_its_level_and_balanced_keeps_a_floor(shape, least):
    scales, ones = np.tile(np.geomspace(0.1, 10, 500), (3, 1)), np.ones(500)
    logistic = Mixture(np.full(scales.shape, 1 / 3), 0 * scales, scales)
    ladder = fit_ladder(logistic, ones, Support(), 0.9, shape, None)
    _, lower, upper = ladder.find(logistic, Support(), ones, range(len(ladder.lambda1)))
    planned = logistic.mass(lower, upper, Support())
    assert (np.diff(planned.mean(1)) > 0).all()
    assert planned[ladder.fitted].mean() == pytest.approx(0.9, abs=0.005)
    assert planned[ladder.fitted].min() == pytest.approx(least, abs=1e-4 if least else 0.6)


def test_one_stray_member_does_not_blur_the_density():
    model = quick_regressor(members=1).fit(*noisy_line(200)).state_
    alike = model.density.network.select([0] * 5)
    stray = copy.deepcopy(alike)
    stray.weights[-1][-1] *= -10
    features = np.eye(3, dtype=np.float32)
    centre, signals, _ = model.blend.predict(features)
    rows = Context(features, signals, centre, np.ones(3))
    expected, found = (
        replace(model.density, network=own, shares=[1]).predict(rows) for own in (alike, stray)
    )
    np.testing.assert_array_equal(found.scale, expected.scale)


def test_an_estimate_is_kept_with_skill_and_becomes_the_constant_without():
    rng = np.random.default_rng(0)
    mass = rng.uniform(0.8, 1, 5000)
    informed = Recalibration.fit(mass, rng.random(5000) < mass, 0.9)
    assert np.abs(informed.apply(mass) - mass).mean() < 0.01
    assert (Recalibration.fit(mass, rng.random(5000) < 0.9, 0.9).apply(mass) == 0.9).all()


def test_split_calibration_meets_its_guarantee_in_simulation():
    """With 39 calibration rows, coverage at 0.9 follows Beta(36, 4), whatever the model."""
    features, y = noisy_line(195)
    model = quick_regressor(calibration="split", level=0.9, trees=False).fit(features, y)
    aside = ~features.index.isin(model.validation_.index)
    assert aside.sum() == 39
    assert covered(model.predict_interval(features[aside]), y[aside]) == 36 / 39

    # Calibration rows shape nothing else, so fresh ones can be drawn without a new fit.
    other = clone(model).fit(features, y.mask(aside, 2 * y))
    assert np.array_equal(
        other.exact_state_.coverage.held_out.intervals.above,
        model.exact_state_.coverage.held_out.intervals.above,
    )
    assert width(other.predict_interval(NEW)) > width(model.predict_interval(NEW))
    stages, encoded = model.state_, model.schema_.encoder.transform(NEW)[0]
    shapes = stages._distribution(Inputs(encoded), range(len(stages.ladder.lambda1))).intervals
    scores, coverages = shapes.scores(OUTCOMES.to_numpy(), Support()), []
    for draw in range(300):
        calibrating = np.random.default_rng(draw).permutation(4000) < 39
        lower, upper = shapes.bounds(conformal_quantile(scores[calibrating], 0.9), Support())
        coverages.append(OUTCOMES.between(lower, upper)[~calibrating].mean())
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.008)


def test_explicit_lambdas_and_members_are_honoured():
    plain, given = (
        quick_regressor(trees=False, **settings).fit(*noisy_line(150))
        for settings in ({}, {"lambda1": 3.0})
    )
    assert given.state_.ladder.lambda1 == [3 * given.state_.scale.sd]
    for settings in ({"lambda2": 1.0}, {"lambda3": 2.0}, {"members": 3}):
        other = quick_regressor(trees=False, **settings).fit(*noisy_line(150))
        assert not other.predict_interval(NEW).equals(plain.predict_interval(NEW))


def test_limits_can_be_set_and_support_turned_off():
    features, y = noisy_line(200)
    y = y.clip(0, 2).round()
    limited = quick_regressor(maximum=2).fit(features, y).predict_interval(NEW, level=0.99)
    assert set(limited["lower"]) | set(limited["upper"]) == {0, 1, 2}
    free = quick_regressor(support=False).fit(features, y).predict_interval(NEW)
    assert free["lower"].min() < 0
    with pytest.raises(CaNetError, match="the target is 2 .* outside"):
        quick_regressor(maximum=1).fit(features, y)


def test_a_fit_in_a_pipeline_leaves_nothing_behind(tmp_path, monkeypatch, capfd):
    def global_state():
        generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
        torch_settings = torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled()
        handlers = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
        return generators, random.getstate(), torch_settings, handlers, dict(os.environ)

    monkeypatch.chdir(tmp_path)
    before = global_state()
    pipeline = clone(make_pipeline(StandardScaler(), quick_regressor())).fit(*noisy_line(200))
    assert pipeline.score(NEW, OUTCOMES) > 0.9
    assert global_state() == before
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


def test_intervals_keep_the_index_of_the_rows():
    rows = NEW[:3].set_axis(list("xyz"))
    pd.testing.assert_index_equal(fitted().predict_interval(rows).index, rows.index)


# The checks fit on as few as ten rows, which cannot support a level of 0.95.
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::canet.CaNetWarning")
@parametrize_with_checks(
    [quick_regressor(epochs=1, level=0.5)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "folds and batches are drawn by row"
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
def test_a_large_table_is_calibrated_on_one_held_out_part():
    model = quick_regressor(epochs=1, trees=False, level=0.9).fit(*noisy_line(101_000))
    assert len(model.validation_) == 20_200
    assert covered(model.predict_interval(NEW), OUTCOMES) == pytest.approx(0.9, abs=0.015)
