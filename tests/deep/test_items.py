import numpy as np
import pytest
import torch
from networks import Patches, patches
from torch.utils import data

from canet import CaNetError
from canet.data.items.loaders import item_table, labelled
from canet.data.sets.datamodule import load_datamodule
from canet.model.deep.folds import ensemble_gain

ROWS = patches(20, units=True)
X, Y, _ = ROWS.tensors


class Stream(data.IterableDataset):
    def __iter__(self):
        return iter(ROWS)


@pytest.mark.parametrize(
    ("loader", "positions"),
    [
        (ROWS, range(20)),
        (data.DataLoader(ROWS, 8, shuffle=True, drop_last=True), range(20)),
        (data.DataLoader(ROWS, 2, sampler=data.SubsetRandomSampler([9, 3, 4])), [3, 4, 9]),
        (data.DataLoader(ROWS, 2, sampler=data.WeightedRandomSampler([0, 5, 0, 1], 1)), [1, 3]),
        (data.DataLoader(ROWS, batch_sampler=[[7, 1], [2]]), [1, 2, 7]),
    ],
)
def test_a_loader_gives_its_own_rows_in_the_data_set_s_order(loader, positions):
    _, y, unit = labelled(item_table(loader))
    np.testing.assert_array_equal(y, Y[list(positions)])
    np.testing.assert_array_equal(unit, np.array(positions) // 4)


def test_a_loader_s_own_collation_is_used():
    def doubled(rows):
        x, y, _ = data.default_collate(rows)
        return x, 2 * y

    found = labelled(item_table(data.DataLoader(ROWS, 4, collate_fn=doubled)))
    np.testing.assert_array_equal(found.y, 2 * Y)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (data.DataLoader(Stream()), "Stream gives no row by its position, so it cannot be split"),
        (data.DataLoader(ROWS, batch_size=None), "give it a batch_size"),
        (data.TensorDataset(X), r"must be \(x, y\) or \(x, y, unit\).*it has no y"),
        (data.TensorDataset(X, Y, Y, Y), "it has 4 parts"),
        (data.TensorDataset(X, X), r"one number for each row, but 20 rows gave \(20, 1, 3, 3\)"),
        (data.StackDataset(["a text"] * 20, Y), "x holds a (list|tuple)"),
        ({"a": data.DataLoader(ROWS)}, "one DataLoader.*and not a dict"),
    ],
)
def test_rows_of_the_wrong_form_get_one_line(rows, message):
    with pytest.raises(CaNetError, match=message):
        labelled(item_table(rows))


def test_a_frozen_network_is_never_fitted_on_the_training_loader():
    for frozen, seed in ((False, 0), (True, 1)):
        found = load_datamodule(Patches(12), frozen=frozen)
        np.testing.assert_array_equal(found.target[found.train], patches(12, seed).tensors[1])
        np.testing.assert_array_equal(found.target[found.test], patches(12, 2).tensors[1])


def test_a_setup_that_splits_at_random_runs_once():
    class Splitting(Patches):
        def setup(self, stage):
            self.sets = data.random_split(patches(60), [20, 20, 20])

    for frozen in (False, True):
        assert load_datamodule(Splitting(), frozen=frozen).target.is_unique


def test_the_gain_of_an_ensemble_follows_from_two_members():
    shared, *own = torch.randn(3, 200_000, generator=torch.Generator().manual_seed(0)).numpy()
    # With equal bias and variance, five members have the squared error 1.2 where one has 2.
    assert ensemble_gain(shared + np.array(own), 5) == pytest.approx(0.6**0.5, abs=0.005)
    assert ensemble_gain(np.array([shared, shared]), 5) == 1
