"""Ranks count effective rows or units, and what is called exact is exact."""

import math
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from samples import covered, noisy_line, quick_regressor
from scipy.special import expit

from canet import CaNetError
from canet.data.rows import Rows
from canet.data.schemes import ByUnit, scheme_of
from canet.model.calibration.pools import make_pools
from canet.model.recipe import Recipe
from canet.predictions.calibration import Pool
from canet.predictions.mixture import Mixture
from canet.predictions.nested import NestedIntervals
from canet.predictions.support import Support

pytestmark = pytest.mark.filterwarnings("ignore::canet.CaNetWarning")


def quick(**settings):
    return quick_regressor(3, **{"level": 0.9, "effort": "quick", "trees": False} | settings)


def clinics(sizes, seed, spread=1.0):
    rng, unit = np.random.default_rng(seed), np.arange(len(sizes)).repeat(sizes)
    table = pd.DataFrame({"x": rng.random(len(unit))})
    levels = spread * rng.standard_normal(len(sizes))
    return table, table["x"] + levels[unit] + 0.2 * rng.standard_normal(len(unit)), unit


def test_one_large_unit_does_not_set_the_width_for_all():
    table, y, unit = clinics([5] * 100 + [2000], 0, np.r_[np.ones(100), 0])
    new, outcomes, _ = clinics([1] * 4000, 1)
    intervals = quick().fit(table, y, groups=unit).predict_interval(new)
    assert covered(intervals, outcomes) == pytest.approx(0.9, abs=0.05)


def test_weights_that_differ_between_units_count_under_split():
    heavy = np.arange(2000) % 5 == 0
    table, y, unit = clinics([2] * 2000, 0, 1 + 3 * heavy)
    model = quick(calibration="split").fit(table, y, (1 + 19 * heavy)[unit], groups=unit)
    new, outcomes, _ = clinics([1] * 2000, 1, 1 + 3 * heavy)
    intervals = model.predict_interval(new)
    hit = outcomes.between(intervals["lower"], intervals["upper"])
    assert np.average(hit, weights=1 + 19 * heavy) == pytest.approx(0.9, abs=0.06)


def standard_pools(rows, n_strata=0):
    ones = np.ones((1, len(rows)))
    nested = NestedIntervals(0 * ones[0], ones, ones, 0 * ones[0])
    return make_pools(rows, Mixture(ones, 0 * ones, ones), nested, Support(), n_strata, exact=True)


def test_a_group_within_units_is_calibrated_on_its_rows_and_not_on_the_units_that_touch_it():
    """Noisy units have most of the group's rows, and the others have one each."""
    rng, (unit, visit) = np.random.default_rng(0), np.divmod(np.arange(30_000), 10)
    noisy = unit % 5 == 0
    y, inside = rng.normal(0, 1 + 4 * noisy), noisy | (visit == 0)
    rows = Rows(np.empty((len(y), 0)), y, ByUnit(unit), stratum=2 - inside)
    assert np.mean(np.abs(y[inside]) <= standard_pools(rows, 2)[1].scale(0.9)) == pytest.approx(
        0.9, abs=0.01
    )


def test_uneven_weights_count_as_fewer_rows():
    rng, held = np.random.default_rng(0), []
    for _ in range(400):
        rows = Rows(
            np.empty((150, 0)), rng.uniform(-1, 1, 150), scheme_of(150), rng.lognormal(0, 1.2, 150)
        )
        if (pool := standard_pools(rows)[0]).units >= 19:
            held.append(pool.scale(0.95))  # The scores are uniform, so this is the coverage.
    assert np.mean(held) == pytest.approx(0.955, abs=0.012)


@pytest.mark.parametrize("calibration", ["cross", "split"])
def test_weights_that_leave_too_few_rows_are_refused(calibration):
    heavy = np.flatnonzero(scheme_of(600).validation(0.2))[0]
    with pytest.raises(CaNetError, match="as counted under their weights. but there are 1"):
        quick(calibration=calibration).fit(*noisy_line(600), 1 + 9999 * (np.arange(600) == heavy))


def test_large_units_are_thinned_and_none_is_lost():
    table, y, unit = clinics([30] * 100, 0)
    with mock.patch.object(Recipe, "most_calibration_rows", 200):
        pool = (
            quick(calibration="split", level=0.95)
            .fit(table, y, groups=unit)
            .state_.calibration.pools[0]
        )
    assert (pool.units, len(pool.scores)) == (20, 200)


@pytest.mark.parametrize("level", [0.2, 0.5, 0.85])
@pytest.mark.parametrize("side", [1, -1])
def test_one_sided_bounds_are_exact_at_any_level(level, side):
    rng, held = np.random.default_rng(0), []
    for _ in range(1500):
        ranks = rng.logistic(size=12)
        odds = Pool(ranks, ranks, None, 12, True).density_odds(
            level if side > 0 else 1 - level, side
        )
        held.append(expit(side * odds))
    assert np.mean(held) == pytest.approx(math.ceil(13 * level) / 13, abs=0.01)


def test_whole_units_give_the_level_to_a_random_row_of_a_new_unit():
    rng, held = np.random.default_rng(0), []
    for _ in range(600):
        sizes = rng.choice([1, 30], 20)  # Small units are the noisy ones.
        unit = np.arange(20).repeat(sizes)
        y = (rng.random(20) * np.where(sizes == 1, 1, 0.1))[unit]
        reach = standard_pools(Rows(np.empty((len(y), 0)), y, ByUnit(unit)))[0].scale(0.9)
        held.append((min(reach, 1) + min(reach / 0.1, 1)) / 2)
    assert np.mean(held) == pytest.approx(19 / 21, abs=0.01)


def test_a_small_groups_quantile_is_its_one_sided_bound():
    table, y = noisy_line(300)
    table["site"] = np.where(table.index < 15, "small", "large")
    model = quick(by="site").fit(table, y)
    upper = model.predict_interval(table[:15], 0.95, "upper")["upper"]
    np.testing.assert_array_equal(model.predict_quantiles(table[:15], 0.95)["q0.95"], upper)
