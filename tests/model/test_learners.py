"""The default model's learners and inputs, against closed forms and known truths."""

import io
import re
from contextlib import redirect_stderr

import numpy as np
import pandas as pd
import pytest
from samples import covered, noisy_line, quick_regressor, width
from scipy.optimize import check_grad
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern
from sklearn.linear_model import Ridge

import canet
from canet.data.schemes import ByUnit, scheme_of
from canet.data.tables.scaling import Scale
from canet.model.features.category_means import CategoryMeans
from canet.model.learners import process
from canet.model.learners.learner import FoldRows
from canet.model.learners.ridge import fit_ridge
from canet.model.learners.transformed import choose_power
from canet.observer import Observer


def fold_rows(features, y, scheme=None, weight=None):
    y, scale = np.asarray(y), Scale.fit(np.asarray(y))
    scheme = scheme or scheme_of(len(y))
    return FoldRows(np.asarray(features), scale.standardize(y), scheme, weight, scale=scale)


def test_the_process_is_the_one_that_scikit_learn_fits():
    rows, new, rates = fold_rows(*noisy_line(60)), noisy_line(9, 1)[0].to_numpy(), np.r_[0.5, 1, 2]
    ours = process.solve(process.Kernel(rates, 0.7, 0.3, 0.04, 0.06), rows)
    kernel = 0.7 * Matern(3**0.5 / rates, nu=1.5) + 0.3 * DotProduct(0.3**-0.5)
    theirs = GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None).fit(rows.features, rows.y)
    np.testing.assert_allclose(ours.predict(new).mean, theirs.predict(new), atol=1e-5)


def test_the_ridge_is_the_one_that_scikit_learn_picks_on_the_same_folds():
    rng = np.random.default_rng(0)
    features = rng.standard_normal((90, 40))
    rows = fold_rows(features, features[:, 0] + rng.standard_normal(90), ByUnit(np.arange(90) // 3))

    def ridge(penalty, own):
        return Ridge(penalty * len(own)).fit(features[own], rows.y[own])

    def error(penalty):
        folds = rows.scheme.inner_folds(3).pairs
        return sum(
            ((ridge(penalty, a).predict(features[b]) - rows.y[b]) ** 2).sum() for a, b in folds
        )

    best = ridge(min(np.geomspace(1e-7, 10, 17), key=error), np.arange(90))
    np.testing.assert_allclose(
        fit_ridge(rows).predict(features).mean, best.predict(features), atol=1e-8
    )


def test_the_kernels_gradient_is_that_of_its_cost(monkeypatch):
    def checked(cost, start, **options):
        at = start + np.linspace(-0.5, 0.5, len(start))
        error = check_grad(lambda x: cost(x)[0], lambda x: cost(x)[1], at, epsilon=1e-6)
        return pd.Series({"x": error / np.linalg.norm(cost(at)[1])})

    monkeypatch.setattr("scipy.optimize.minimize", checked)
    rows = fold_rows(*noisy_line(40), ByUnit(np.arange(40) // 4), 1.0 + np.arange(40) % 3)
    assert process._fit_kernel(rows) < 1e-3


@pytest.mark.parametrize(
    ("bend", "power"), [(np.exp, 0), (lambda v: v + 20, 1), (lambda v: -np.exp(v), 1)]
)
def test_the_power_that_makes_the_noise_additive_is_chosen(bend, power):
    features, y = noisy_line(400)
    assert choose_power(fold_rows(features, bend(y / 2))) == power


def zip_codes(rows, seed):
    rng, effects = np.random.default_rng(seed), 3 * np.random.default_rng(0).standard_normal(400)
    codes, x = rng.integers(400, size=rows), rng.standard_normal(rows)
    features = pd.DataFrame({"x": x, "zip": [f"Z{code}" for code in codes]})
    return features, pd.Series(effects[codes] + 2 * x + rng.standard_normal(rows))


def test_many_categories_that_matter_are_learnt_and_saved(tmp_path):
    quick_regressor(level=0.9, effort="quick").fit(*zip_codes(1600, 1)).save(tmp_path)
    features, y = zip_codes(3000, 2)
    intervals = canet.load(tmp_path).predict_interval(features)
    # Pooling all but a hundred would give about 9, and knowing every effect 3.3.
    assert width(intervals) < 5
    assert covered(intervals, y) == pytest.approx(0.9, abs=0.035)


def test_a_category_mean_of_pure_noise_says_nothing_of_the_rows_own_outcome():
    rng = np.random.default_rng(0)
    y, codes = rng.standard_normal(3000), rng.integers(1000, size=3000)
    step = CategoryMeans("zip", np.zeros((1001, 2)))
    _, inputs = step.fit_transform(codes, fold_rows(rng.random((3000, 1)), y))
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
        quick_regressor().fit(*noisy_line(100), observer=Observer(progress=True))
    lines = re.findall(r"(\d+)%\|.*? left: ([^\r]*)", shown.getvalue())
    shares = [int(share) for share, _ in lines]
    assert shares == sorted(shares)
    assert shares[-1] > 75
    assert {"forest", "density", "CaNet heads"} <= {name.strip() for _, name in lines}
