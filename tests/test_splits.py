import numpy as np
import pandas as pd
import pytest
from samples import METHODS, configured, covered, noisy_line, quick_regressor

from canet.datasets.table import load_table
from canet.model.learners.boosting import BoostingLearner
from canet.model.learners.forest import ForestLearner
from canet.model.learners.network import NetworkLearner
from canet.model.learners.process import ProcessLearner
from canet.model.learners.ridge import RidgeLearner
from canet.model.recipe import Recipe
from canet.monitor import Monitor, Training
from canet.schemes import Fold, Folds, Rows
from canet.tables.copies import find_copies
from canet.tables.scaling import Scale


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
    folds = cross_folds(Rows(np.empty((200, 0)), np.zeros(200), group=group), 2, 0)
    assert folds.pool([fold.held_out for fold in folds.pairs]).tolist() == [list(range(200))] * 2
    assert not any(set(group[train]) & set(group[held_out]) for train, held_out in folds.pairs)


@pytest.mark.parametrize(
    "learner",
    [ProcessLearner(), NetworkLearner(), ForestLearner(), BoostingLearner(), RidgeLearner()],
    ids=lambda each: each.name,
)
def test_a_learner_never_sees_rows_outside_its_folds(learner):
    features, y = (values.to_numpy(np.float32) for values in noisy_line(200))
    folds = Folds([Fold(np.arange(100), np.arange(100, 150))], serving=[0])

    def out_of_fold(y):
        training = Training(0, {"max_epochs": 2}, Monitor())
        problem = Problem(Rows(features, y), Scale.identity(), folds, Recipe(200), training)
        return learner.fit_folds(problem).out_of_fold.mean

    found = out_of_fold(y)
    assert np.corrcoef(found, y[100:150])[0, 1] > 0.9
    np.testing.assert_array_equal(out_of_fold(np.r_[y[:150], -y[150:]]), found)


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
