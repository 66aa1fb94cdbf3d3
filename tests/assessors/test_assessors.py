import subprocess
import sys

import numpy as np
import pytest

import canet
from canet.data.sets.simulated import simulate


def parts(level=0.9, **keys):
    data = simulate(**keys)
    columns = data.features.to_numpy(), data.target.to_numpy(), *data.one_width(level)
    train, test = ([each[own] for each in columns] for own in (data.train, data.test))
    return train, test, data.exact_coverage(data.features.iloc[data.test], *test[2:])


@pytest.mark.slow
@pytest.mark.parametrize("noise", ["normal", "heavy"])
def test_in_ten_dimensions_the_default_is_near_the_truth_and_the_head_has_most_skill(noise):
    train, (X, y, *bounds), exact = parts(dimension=10, noise=noise, test_rows=20_000, split=7)
    default, head = (
        canet.CoverageAssessor(estimator=name).fit(*train).predict(X, *bounds)
        for name in ("default", "head")
    )
    assert np.abs(default - exact).mean() <= 0.3 * np.abs(0.9 - exact).mean()
    skill, most = (canet.score(y, *bounds, each)["brier_skill"] for each in (head, exact))
    assert skill >= 0.7 * most


@pytest.mark.parametrize("name", ["default", "head", "boosted", "constant"])
def test_a_built_in_one_takes_odd_intervals_and_is_saved(name, tmp_path):
    train, (X, _, lower, upper), _ = parts(dimension=2, rows=600, test_rows=50)
    for low, high in (train[2:], (lower, upper)):
        low[0], high[1], high[2], high[3] = -np.inf, np.inf, low[2], low[3] - 1
    assessor = canet.CoverageAssessor(estimator=name, trainer={"max_epochs": 2}).fit(*train)
    estimate = assessor.predict(X, lower, upper)
    assert estimate[3] == 0 and ((estimate >= 0) & (estimate <= 1)).all()
    alone = assessor.predict(X[7:8], lower[7:8], upper[7:8])
    np.testing.assert_allclose(alone, estimate[7:8], rtol=1e-12)  # BLAS rounds by batch size.
    assessor.save(tmp_path)
    loaded = canet.load(tmp_path)
    assert loaded.estimator == name
    assert np.array_equal(loaded.predict(X, lower, upper), estimate)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["default", "head", "boosted", "constant"])
def test_intervals_that_never_miss_get_a_high_estimate(name):
    (X, y, lower, upper), _, _ = parts(dimension=2, rows=60, test_rows=1)
    assessor = canet.CoverageAssessor(estimator=name).fit(X, y, lower - 50, upper + 50)
    assert assessor.validation_["coverage"].min() > 0.9


class Remembers:
    def fit(self, X, y, lower, upper):
        self.seen = {row.tobytes() for row in X}
        X[:] = 0

    def predict(self, X, lower, upper):
        return [float(row.tobytes() in self.seen) for row in X]


def test_an_own_estimator_never_judges_a_row_that_it_learnt_from(tmp_path):
    (X, y, *bounds), _, _ = parts(rows=100, test_rows=1)
    assessor = canet.CoverageAssessor(estimator=(own := Remembers())).fit(X, y, *bounds)
    assert not assessor.validation_["coverage"].any() and not vars(own)
    assert assessor.predict(X, *bounds).all()
    with pytest.raises(canet.CaNetError, match="cannot be saved: Remembers is your own class"):
        assessor.save(tmp_path)


@pytest.mark.parametrize(
    ("result", "fault"),
    [
        (lambda n: np.ones((n, 2)), r"shape \(20, 2\) for 20 rows"),
        (lambda n: np.full(n, 90), "the value 90"),
        (lambda n: np.full(n, np.nan), "the value nan"),
        (lambda n: None, "a NoneType"),
        (lambda n: ["high"] * n, "a list"),
    ],
)
def test_wrong_output_is_refused(result, fault):
    wrong = type("Wrong", (Remembers,), {"predict": lambda self, X, *_: result(len(X))})
    with pytest.raises(canet.CaNetError, match=f"Wrong.predict returned {fault}"):
        canet.CoverageAssessor(estimator=wrong()).fit(*parts(rows=100, test_rows=1)[0])


@pytest.mark.parametrize(
    ("estimator", "message"),
    [("forest", "one of default"), (Remembers, "an instance"), (object(), r"fit\(X, y, lower")],
)
def test_what_is_no_estimator_is_refused(estimator, message):
    with pytest.raises(canet.CaNetError, match=message):
        canet.CoverageAssessor(estimator=estimator).check_settings()


def test_score_without_an_estimate_and_with_open_bounds():
    figures = canet.score([1, 2, 3, 9], [0, 1, 2, 3], [2, 3, 4, 5], level=0.5)
    assert (figures["cp"], figures["iw"], figures["interval_score"]) == (0.75, 2, 6)
    assert figures["brier_skill"] is figures["wsc"] is None
    figures = canet.score([1, 9], [-np.inf] * 2, [2, 5], [1, 0])
    assert (figures["brier_skill"], figures["iw"], figures["mae"]) == (1, None, None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"upper": [2]}, "y has 2 rows but upper has 1"),
        ({"X": [[1]]}, "y has 2 rows but X has 1"),
        ({"lower": 0}, "one number for each row"),
        ({"coverage": [90, 80]}, "divide percentages"),
        ({"coverage": [0.5, np.nan]}, "coverage is missing"),
        ({"lower": [5, 5]}, "swapped"),
        ({"level": 95}, "level must be"),
    ],
)
def test_score_refuses_bad_arrays(change, message):
    with pytest.raises(canet.CaNetError, match=message):
        canet.score(**{"y": [1, 2], "lower": [0, 0], "upper": [3, 3]} | change)


@pytest.mark.slow
def test_score_needs_no_torch():
    code = "import canet, sys; canet.score([1, 4], [0, 0], [2, 2]); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
