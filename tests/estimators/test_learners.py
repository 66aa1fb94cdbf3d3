"""The default model's learners and inputs, against closed forms and known truths."""

import io
import re
from contextlib import redirect_stderr
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import covered, noisy_line, quick_regressor, width
from scipy.optimize import check_grad
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern

import canet
from canet.model.learners import process
from canet.model.learners.transformed import choose_power
from canet.model.recipe import Recipe
from canet.monitor import Monitor, Training
from canet.schemes import Rows
from canet.tables.scaling import Scale


def problem_of(features, y):
    rows = Rows(np.asarray(features, np.float32), np.asarray(y))
    folds, training = cross_folds(rows, 2, 0), Training(0, None, Monitor())
    return Problem(rows, Scale.fit(rows.y), folds, Recipe(len(rows)), training)


def test_each_folds_process_is_the_one_that_scikit_learn_fits_to_its_rows():
    features, y = (values.to_numpy() for values in noisy_line(60))
    rows, rates = Rows(features, y), np.array([0.5, 1, 2])
    folds = cross_folds(rows, 1, 0)
    solution = process._solve(process.Kernel(rates, 0.7, 0.3, 0.1), rows, folds)
    kernel = 0.7 * Matern(3**0.5 / rates, nu=1.5) + 0.3 * DotProduct(0.3**-0.5)
    for (train, held_out), found in zip(folds.pairs, solution.held_out, strict=True):
        theirs = GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None)
        expected = theirs.fit(features[train], y[train]).predict(features[held_out])
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_kernels_gradient_is_that_of_its_cost(monkeypatch):
    def checked(cost, start, **options):
        at = start + np.linspace(-0.5, 0.5, len(start))
        error = check_grad(lambda x: cost(x)[0], lambda x: cost(x)[1], at, epsilon=1e-6)
        return pd.Series({"x": error / np.linalg.norm(cost(at)[1])})

    monkeypatch.setattr(process, "minimize", checked)
    features, y = (values.to_numpy() for values in noisy_line(40))
    assert process._fit_kernel(Rows(features, y, 1.0 + np.arange(40) % 3)) < 1e-3


def test_a_rows_own_outcome_does_not_reach_its_out_of_fold_process():
    features, y = noisy_line(80)
    problem = replace(problem_of(features, y), scale=Scale.identity())
    moved = replace(problem, rows=replace(problem.rows, y=y.to_numpy() + 5 * (y.index == 7)))
    first, second = (
        process.ProcessLearner().fit_folds(p).out_of_fold.mean for p in (problem, moved)
    )
    assert first[7] == pytest.approx(second[7], abs=1e-6)
    assert np.abs(first - second).max() > 0.01


@pytest.mark.parametrize(
    ("bend", "power"), [(np.exp, 0), (lambda v: v + 20, 1), (lambda v: -np.exp(v), 1)]
)
def test_the_power_that_makes_the_noise_additive_is_chosen(bend, power):
    features, y = noisy_line(400)
    assert choose_power(problem_of(features, bend(y / 2))) == power


def zip_codes(rows, seed):
    rng, effects = np.random.default_rng(seed), 3 * np.random.default_rng(0).standard_normal(400)
    codes, x = rng.integers(400, size=rows), rng.standard_normal(rows)
    features = pd.DataFrame({"x": x, "zip": [f"Z{code}" for code in codes]})
    return features, pd.Series(effects[codes] + 2 * x + rng.standard_normal(rows))


def test_many_categories_that_matter_are_learnt_and_saved(tmp_path):
    quick_regressor(level=0.9, effort="quick").fit(*zip_codes(1600, 1)).save(tmp_path)
    features, y = zip_codes(3000, 2)
    with pytest.warns(canet.CaNetWarning, match="categories not seen"):
        intervals = canet.load(tmp_path).predict_interval(features)
    # Pooling all but a hundred would give about 9, and knowing every effect 3.3.
    assert width(intervals) < 5
    assert covered(intervals, y) == pytest.approx(0.9, abs=0.035)


def test_a_category_mean_of_pure_noise_says_nothing_of_the_rows_own_outcome():
    rng = np.random.default_rng(0)
    y, codes = rng.standard_normal(3000), rng.integers(1000, size=3000)
    _, inputs = fit_category_means(Rows(rng.random((3000, 1)), y), y, "zip", codes, 1000, range(0))
    assert abs(np.corrcoef(inputs[:, 0], y)[0, 1]) < 0.06


@pytest.mark.parametrize("bend", [np.exp, np.positive])
def test_an_extreme_feature_gets_a_sane_interval(bend):
    features, y = noisy_line(300)
    features, y = np.exp(features), bend(y)
    model = quick_regressor(shape="even").fit(features, y)
    with pytest.warns(canet.CaNetWarning, match="far outside"):
        intervals = model.predict_interval(features[:3] * (1 + 270 * np.eye(3)))
    assert np.abs(intervals[["lower", "upper"]]).max(axis=None) < 5 * np.ptp(y)


def test_one_bar_covers_the_whole_fit():
    with redirect_stderr(io.StringIO()) as shown:
        quick_regressor().fit(*noisy_line(100), monitor=Monitor(progress=True))
    lines = re.findall(r"(\d+)%\|.*? left: ([^\r]*)", shown.getvalue())
    shares = [int(share) for share, _ in lines]
    assert shares == sorted(shares)
    assert shares[-1] > 75
    assert {"forest", "density", "CaNet heads"} <= {name.strip() for _, name in lines}
