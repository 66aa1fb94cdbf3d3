import numpy as np
import pandas as pd
import pytest
from samples import METHODS, configured, covered, noisy_line, quick_regressor

from canet.data.rows import Rows
from canet.data.schemes import ByUnit, Fold, FoldBudget, Folds, InTime, Scheme
from canet.data.sets.table import load_table
from canet.data.tables.copies import find_copies
from canet.data.tables.scaling import Scale
from canet.model.blend import choose_learners, fit_blend
from canet.model.cross_fitting import CrossFitting
from canet.model.features.category_means import CategoryMeans
from canet.model.learners.learner import Effort
from canet.model.recipe import Recipe
from canet.observer import Observer, Training


def doubled(rows):
    features, y = noisy_line(rows)
    return pd.concat([features] * 2, ignore_index=True), pd.concat([y] * 2, ignore_index=True)


def test_a_row_that_two_folds_hold_out_gives_two_cases():
    pairs = [Fold(np.arange(2), np.array([2, 3])), Fold(np.arange(3), np.array([3, 5]))]
    folds = Folds(pairs, serving=[1])
    assert folds.cases.tolist() == [2, 3, 3, 5]
    assert folds.pool([np.array([20, 30]), np.array([31, 51])]).tolist() == [[20, 30, 31, 51]]


def test_each_repeat_holds_each_unit_out_once_and_whole():
    group = np.random.default_rng(0).integers(0, 23, 200)
    folds = ByUnit(group).folds(FoldBudget(repeats=2), 0)
    assert folds.pool([fold.held_out for fold in folds.pairs]).tolist() == [list(range(200))] * 2
    assert not any(set(group[train]) & set(group[held_out]) for train, held_out in folds.pairs)


def test_a_large_table_fits_few_folds_unless_its_units_are_few():
    budget, rows = Recipe(1_000_000).folds, np.arange(1_000_000)
    ((_, held_out),) = Scheme(rows).folds(budget, 0).pairs
    assert len(held_out) == 50_000
    assert len(ByUnit(rows % 100).folds(budget, 0).cases) == 1_000_000


def test_backtests_hold_out_only_later_rows_and_the_last_fold_serves():
    time = np.random.default_rng(0).integers(0, 40, 400)
    *backtests, last = (folds := InTime(time).folds(FoldBudget(), 0)).pairs
    assert len(backtests) == 5
    assert all(time[train].max() < time[held_out].min() for train, held_out in backtests)
    assert (len(last.train), folds.serving) == (400, [5])


ROW = np.arange(480)
SCHEMES = {"at random": Scheme(ROW), "by unit": ByUnit(ROW // 8), "in time": InTime(ROW // 20)}


def cross_fitted(scheme, y, few_rows=True):
    """With category means, and a target that is skewed enough for its power to be in question."""
    codes = np.random.default_rng(1).integers(120, size=480)
    features = noisy_line(480)[0].to_numpy(np.float32)
    rows, recipe = (
        Rows(features, y, scheme, step_values=(codes,)),
        Recipe(480 if few_rows else 3000),
    )
    steps, folds = [CategoryMeans("code", np.zeros((121, 2)))], scheme.folds(recipe.folds, 0)
    effort = Effort(recipe, Training(0, {"max_epochs": 3}, Observer()))
    return CrossFitting(rows, folds, steps, Scale.fit(y)), effort


def skewed_outcomes():
    effects = np.random.default_rng(2).standard_normal(120)
    codes = np.random.default_rng(1).integers(120, size=480)
    return np.exp((noisy_line(480)[1].to_numpy() + effects[codes]) / 3)


@pytest.mark.slow
@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
def test_no_step_or_learner_sees_the_outcomes_that_it_is_scored_on(scheme):
    y = skewed_outcomes()
    # One row, one unit, or a moment; in time, all later outcomes change too.
    own = scheme.key == scheme.key[300]
    changed = scheme.key >= scheme.key[300] if isinstance(scheme, InTime) else own
    # Boosting's number of rounds is found once for all folds, so both fits share their learners.
    found, learners = [], choose_learners(cross_fitted(scheme, y)[1].recipe, True)
    for outcomes in (y, np.where(changed, -40 * y, y)):
        (fitting, effort), (other, long) = (cross_fitted(scheme, outcomes, few) for few in (1, 0))
        learned = [fitting.fit(each, effort) for each in learners]
        learned.append(other.fit(choose_learners(long.recipe, False)[0], long))
        centres = [fitting.scale.restore(each.out_of_fold.mean) for each in learned]
        found.append(np.vstack([fitting.cases.features[:, 3], *centres]))
    scored = own[fitting.folds.cases]
    assert len(found[0]) == 8 and scored.any()
    np.testing.assert_allclose(found[1][:, scored], found[0][:, scored], rtol=1e-5, atol=1e-5)
    # The changed outcomes do reach every one of them, for other rows.
    assert (np.abs(found[1] - found[0]).max(1) > 0.01).all()


@pytest.mark.slow
def test_in_time_the_blend_weighs_by_earlier_errors_only():
    y, scheme, centres = skewed_outcomes(), SCHEMES["in time"], []
    for outcomes in (y, y + 40 * (scheme.key >= 17)):
        fitting, effort = cross_fitted(scheme, outcomes)
        blended = fit_blend(choose_learners(effort.recipe, True), fitting, effort, None)[1]
        centres.append(fitting.scale.restore(blended.centre))
    earlier = scheme.key[fitting.folds.cases] < 18
    np.testing.assert_allclose(centres[1][earlier], centres[0][earlier], rtol=1e-5, atol=1e-5)
    assert np.abs(centres[1] - centres[0]).max() > 5


@pytest.mark.slow
def test_doubled_rows_keep_their_coverage():
    model = quick_regressor(epochs=5).fit(*doubled(300))
    features, y = noisy_line(3000, seed=1)
    assert covered(model.predict_interval(features), y) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("name", METHODS[1:])
def test_copies_are_held_out_together(name):
    held_out = set(configured(name, 1, level=0.8).fit(*doubled(100)).validation_.index)
    assert held_out and held_out == {(row + 100) % 200 for row in held_out}


def test_copies_stay_on_one_side_of_the_test_split_and_are_counted(tmp_path):
    features, y = doubled(100)
    features.assign(y=y, sale_id=np.arange(200) + 5000).to_csv(tmp_path / "t.csv", index=False)
    data = load_table(tmp_path / "t.csv", "y")
    assert len(data.test) == 40 and not set(data.test % 100) & set(data.train % 100)
    assert "100 rows repeat another" in data.notes[-1]
    data = load_table(tmp_path / "t.csv", "y", copies=False)
    assert set(data.test % 100) & set(data.train % 100)


def test_rows_that_are_equal_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.integers(0, 2, (2000, 3)))
    assert find_copies(features, rng.binomial(3, 0.5, 2000)) is None
