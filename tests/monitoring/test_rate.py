"""The ratio of outcomes to means, against values worked by hand."""

import numpy as np
import pytest

from canet.monitoring.rate import Rate


def after(rate, numbers, y):
    ones = np.ones(len(numbers))
    return rate.after(numbers, y * ones, ones, ones, sd=1.0)


def test_rows_that_are_taken_back_leave_the_ratio_as_if_they_had_not_come():
    tripled = after(Rate(), np.arange(100), 3)
    assert tripled.ratio == pytest.approx(1 + (200 - 1.5**2 * 400 / 200) / 100)
    mistyped = after(tripled, np.arange(100, 400), 30)
    assert mistyped.ratio > 20
    assert mistyped.without(np.arange(100, 400)).ratio == tripled.ratio
    assert mistyped.without(np.arange(400)).ratio == 1
