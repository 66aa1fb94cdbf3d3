from dataclasses import replace

import numpy as np
import pytest
import torch

from canet import CaNetDataModule, CaNetModule
from canet.data.schemes import scheme_of
from canet.data.sets.catalog import load_dataset
from canet.observer import Observer
from canet.paper.datamodule import DatasetModule
from canet.training.trainer import build_trainer, train

DIABETES = load_dataset("diabetes")


@pytest.mark.filterwarnings("ignore")
def test_a_trainer_loads_the_data_once_and_trains_as_from_dataset_does():
    loads = []

    def load():
        loads.append(DIABETES)
        return DIABETES

    data, weights = DatasetModule(load), []
    assert not loads
    for each in (data, CaNetDataModule.from_dataset("diabetes")):
        module = CaNetModule(10, width=8)
        train(module, each, {"max_epochs": 2}, Observer())
        weights.append(module.state_dict())
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert build_trainer(None).predict(module, datamodule=data)[0].shape == (3, len(DIABETES.test))
    assert len(loads) == 1


def test_setup_gives_the_split_as_tables():
    data = DatasetModule(lambda: DIABETES)
    data.setup("fit")
    assert data.train.features.index.tolist() == DIABETES.train.tolist()
    assert data.test.target.equals(DIABETES.target.iloc[DIABETES.test])


def test_a_built_in_set_is_validated_on_the_usual_tenth():
    y = DIABETES.target.to_numpy()[DIABETES.train]
    expected = ((y - y.mean()) / y.std())[scheme_of(len(y)).validation()]
    (batch,) = CaNetDataModule.from_dataset("diabetes").val_dataloader()
    np.testing.assert_allclose(batch.y, expected, atol=1e-5)


def test_a_tables_latest_rows_validate_and_its_weights_are_no_input():
    order = np.arange(len(DIABETES.target))
    table = replace(DIABETES, train=order[:400], test=order[400:], time=order, weight=1.0 + order)
    (batch,) = DatasetModule(table.with_roles).val_dataloader()
    assert batch.features.shape == (40, 11)  # the time is one
    np.testing.assert_allclose(batch.weight, np.arange(361, 401) / 200.5, rtol=1e-6)


def test_known_values_follow_their_rows_in_training_and_in_validation():
    numbers = np.arange(10.0)
    folds = [(np.arange(5), np.arange(5, 10)), (np.arange(3, 10), np.arange(3))]
    data = CaNetDataModule(numbers[:, None], numbers, members=2, folds=folds, known={"a": -numbers})
    for batch in (*data.train_dataloader(), *data.val_dataloader()):
        own = batch.by_member()
        assert torch.equal(own.y, own.features[..., 0])
        assert torch.equal(own.known["a"], -own.y)
    assert own.weight.tolist() == [[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]]
    assert batch.mean_of_members(batch.features.mT).tolist() == [[0, 1, 2, 5, 6, 7, 8, 9]]
