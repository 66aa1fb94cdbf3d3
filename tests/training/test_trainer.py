import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch.utils.data import DataLoader

from canet import CaNetDataModule, CaNetModule, CaNetWarning
from canet.observer import Observer
from canet.training.trainer import train

STORED = Path(__file__).parents[1] / "fixtures/released/checkpoint/module.ckpt"


def weights(observer, precision="32-true"):
    module = CaNetModule(1, members=2, width=8)
    data = CaNetDataModule.from_dataset("synthetic2", members=2)
    train(module, data, {"max_epochs": 1, "precision": precision}, observer)
    return module.state_dict()


def test_a_stage_starts_afresh_from_a_checkpoint_of_version_0_1_0(tmp_path):
    shutil.copy(STORED, tmp_path / "intervals.ckpt")
    with pytest.warns(CaNetWarning, match="other layers, so its stage started afresh"):
        found = weights(Observer(checkpoints=tmp_path))
    torch.testing.assert_close(found, weights(Observer()), rtol=0, atol=0)


def test_fits_in_threads_leave_torch_as_it_was():
    before = dict(vars(DataLoader))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: weights(Observer(), "64-true"), range(4)))
    torch.testing.assert_close(found[1:], found[:1] * 3, rtol=0, atol=0)
    assert torch.get_default_dtype() == torch.float32
    assert DataLoader.__init__ is before["__init__"]
    assert DataLoader.__setattr__ is before["__setattr__"]
