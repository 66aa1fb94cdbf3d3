"""How errors grow with the time since the last training row."""

import numpy as np
import pytest

from canet.data.rows import Rows
from canet.data.schemes import scheme_of
from canet.model.errors.horizon import fit_horizon


def test_a_row_of_the_last_year_is_no_surer_than_the_nearest_that_was_tested():
    ahead = np.tile([1.0, 2, 3], 200)
    y = np.sqrt(1 + 4 * ahead) * np.tile([1, -1], 300)
    cases = Rows(ahead[:, None], y, scheme_of(len(y)))
    horizon, _ = fit_horizon(cases, np.zeros(len(y)), 0, ahead, last=2020)
    years = np.array([[2010.0], [2020], [2021], [2023]])
    assert horizon.of(years) ** 2 == pytest.approx([5, 5, 5, 13])
