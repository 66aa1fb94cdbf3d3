import numpy as np
import pandas as pd
import pytest
from samples import configured, covered, noisy_line, quick_regressor

from canet import CaNetError
from canet.metrics.intervals import score
from canet.predictions.calibration import Pool
from canet.predictions.conformal import conformal_quantile


def test_a_whole_number_weight_equals_repeating_the_row_in_the_metrics():
    rng = np.random.default_rng(0)
    y, reach, coverage, crps = rng.standard_normal(200), *rng.random((3, 200))
    columns = {"y": y, "lower": -2 * reach, "upper": 2 * reach, "prediction": reach}
    rows, weight = (
        pd.DataFrame(columns | {"coverage": coverage, "crps": crps}),
        rng.integers(0, 5, 200),
    )
    repeated = score(rows.loc[rows.index.repeat(weight)], 0.9, 1)
    assert None not in repeated.values()
    assert score(rows.assign(weight=weight), 0.9, 1) == pytest.approx(repeated)


def test_a_whole_number_weight_equals_repeating_the_row_in_the_calibration():
    """Copies of a row are one unit, as a weighted row is."""
    rng = np.random.default_rng(0)
    values, weight = rng.standard_normal(60), rng.integers(1, 6, 60)
    weighted = Pool(values, values, weight, 60, False)
    repeated = Pool(values.repeat(weight), values.repeat(weight), None, 60, False)
    for level in (0.3, 0.8, 0.95):
        assert weighted.scale(level) == repeated.scale(level)
        assert weighted.density_odds(level) == pytest.approx(repeated.density_odds(level))
    assert weighted.scale(0.8) != conformal_quantile(values, 0.8)


def hidden_kinds(rows, seed):
    """No feature shows which half of the rows is higher and noisier."""
    rng = np.random.default_rng(seed)
    x, high = rng.random((rows, 1)), rng.random(rows) < 0.5
    return x, x[:, 0] + np.where(high, 3, 0) + np.where(high, 1, 0.1) * rng.normal(size=rows), high


@pytest.mark.parametrize("name", ["canet", "split_conformal"])
def test_the_rows_with_weight_set_the_centre_and_the_coverage(name):
    x, y, high = hidden_kinds(1600, 0)
    model = configured(name, epochs=5, level=0.8).fit(x, y, np.where(high, 1, 0.01))
    x, y, high = hidden_kinds(4000, 1)
    assert np.mean(model.predict(x) - x[:, 0]) == pytest.approx(3, abs=0.2)
    assert covered(model.predict_interval(x[high]), y[high]) == pytest.approx(0.8, abs=0.06)


def test_a_weight_column_is_no_feature_and_zero_leaves_a_row_out():
    features, y = noisy_line(150)
    weight = np.arange(150) % 3
    column = quick_regressor(trees=False, columns={"weight": "w"}).fit(features.assign(w=weight), y)
    kept = weight > 0
    plain = quick_regressor(trees=False).fit(features[kept], y[kept], weight[kept])
    assert column.predict_interval(features).equals(plain.predict_interval(features))
    assert list(column.validation_.index) == list(np.flatnonzero(kept))


@pytest.mark.parametrize(
    ("weight", "cause"),
    [
        ([-1] + [1] * 49, "negative in 1 rows"),
        ([np.nan] + [1] * 49, "blank in 1 rows"),
        ([0] * 50, "every weight .* is zero"),
        ([1] * 49, "sample_weight has shape"),
    ],
)
def test_bad_weights_are_refused(weight, cause):
    with pytest.raises(CaNetError, match=cause):
        quick_regressor().fit(*noisy_line(50), sample_weight=weight)
