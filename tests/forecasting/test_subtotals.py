"""Series that are sums of others."""

import numpy as np
import pytest

from canet.forecasting.subtotals import counted_twice, find_sums


def sold(count, periods=40):
    return np.random.default_rng(0).gamma(4, 40, (count, periods))


def sums_in(outcomes, labels=None):
    labels = np.arange(len(outcomes))[:, None] if labels is None else np.array(labels)
    parts = find_sums(np.array(outcomes), labels, labels.shape[1]).toarray()
    return {at: np.flatnonzero(own).tolist() for at, own in enumerate(parts) if not own[at]}


def test_a_total_is_found_among_more_series_than_periods_with_a_part_that_has_ended():
    parts = sold(150)
    parts[3, 25:] = np.nan
    assert sums_in([*parts.round(1), np.nansum(parts, 0).round(1)]) == {150: list(range(150))}


def test_subtotals_are_found_with_no_labels_to_go_by():
    a, b, c, d = sold(4)
    found = sums_in([a + b + c + d, a, b, a + b, c, d, c + d])
    assert found == {0: [1, 2, 4, 5], 3: [1, 2], 6: [4, 5]}


def test_the_subtotal_of_a_single_shop_is_told_by_its_name():
    a, b, c = sold(3, periods=9)
    labels = [(0, 0), (0, 1), (0, 3), (1, 3), (1, 2), (2, 3)]
    assert sums_in([a, b, a + b, c, c, a + b + c], labels) == {2: [0, 1], 3: [4], 5: [0, 1, 4]}


@pytest.mark.parametrize(
    "outcomes",
    [
        sold(30),
        [sold(1)[0]] * 2,
        np.outer([5, 5, 10], np.ones(40)),
        np.random.default_rng(0).normal([[500], [500], [1000]], 1, (3, 40)),
        np.random.default_rng(0).poisson(0.05, (30, 100)) * 1.0,
    ],
)
def test_series_that_are_only_alike_are_no_sums(outcomes):
    assert not sums_in(outcomes)


def test_a_sum_counts_twice_only_beside_a_part_of_it():
    a, b, c, d = sold(4)
    outcomes = np.array([a, b, a + b, c, d, c + d, a + c, b + d, a + b + c + d])
    parts = find_sums(outcomes, np.column_stack(np.divmod(np.arange(9), 3)), 2)
    series = np.arange(10)  # The last is new.
    for cell, twice in (
        (series * 0, [2, 5, 6, 7, 8]),
        (series // 3, [2, 5, 8]),
        (series % 3, [6, 7, 8]),
        (series, []),
    ):
        assert np.flatnonzero(counted_twice(parts, series, cell)).tolist() == twice
