import numpy as np
import pytest

import canet
from canet.data.sets import synthetic


def fixed_width(split):
    data = synthetic.generate("synthetic2", split)
    x = data.features["x"].to_numpy()
    return data.features, data.target, np.sin(x) / 3 - 0.245, np.sin(x) / 3 + 0.245


def test_it_finds_where_fixed_width_intervals_fail(tmp_path):
    assessor = canet.CoverageAssessor().fit(*(part[:1000] for part in fixed_width(0)))
    features, _, lower, upper = fixed_width(1)
    exact = synthetic.exact_coverage("synthetic2", features["x"].to_numpy(), lower, upper)
    estimate = assessor.predict(features, lower, upper)
    assert np.abs(estimate - exact).mean() <= 0.4 * np.abs(exact.mean() - exact).mean()
    assessor.save(tmp_path / "assessor")
    assert np.array_equal(
        canet.load(tmp_path / "assessor").predict(features, lower, upper), estimate
    )


def test_scores_are_out_of_fold_so_noise_shows_no_skill():
    rng = np.random.default_rng(0)
    features, y, reach = rng.random((400, 30)), rng.standard_normal(400), np.ones(400)
    rows = canet.CoverageAssessor(trainer={"max_epochs": 5}).fit(features, y, -reach, reach)
    hit, estimate = np.abs(y) <= 1, rows.validation_["coverage"]
    assert ((estimate - hit) ** 2).mean() > 0.995 * hit.var()
    assert estimate.mean() == pytest.approx(hit.mean(), abs=0.01)


def test_swapped_bounds_are_refused():
    features, y, lower, upper = fixed_width(0)
    with pytest.raises(canet.CaNetError, match="swapped"):
        canet.CoverageAssessor().fit(features, y, upper, lower)
