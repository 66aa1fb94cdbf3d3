import numpy as np
import pytest

from canet import CaNetError
from canet.predictions.conformal import conformal_quantile, rows_needed


@pytest.mark.parametrize(
    ("n", "level", "rank"),
    [(19, 0.95, 19), (39, 0.95, 38), (99, 0.55, 55), (99, 0.07, 7), (100, 0.9, 91), (9, 0.9, 9)],
)
def test_quantile_has_the_conformal_rank(n, level, rank):
    scores = np.random.default_rng(0).permutation(n) + 1.0
    assert conformal_quantile(scores, level) == rank


def test_too_few_rows_are_refused_with_the_number_needed():
    assert [rows_needed(level) for level in (0.5, 0.9, 0.95, 0.99)] == [1, 9, 19, 99]
    with pytest.raises(CaNetError, match="at least 19 calibration rows but there are 18"):
        conformal_quantile(np.ones(18), 0.95)


def test_each_of_n_plus_one_scores_left_out_gives_exactly_the_guarantee():
    scores = np.random.default_rng(0).standard_normal(50)
    held = [s <= conformal_quantile(np.delete(scores, i), 0.9) for i, s in enumerate(scores)]
    assert sum(held) == 45
