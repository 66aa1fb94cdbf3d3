"""Two CPU processes under DDP, on loopback, against one process with the same weights."""

import json
import os
import socket
import subprocess
import sys

import pytest
import two_processes
from torch.utils.data import DataLoader

import canet

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the loopback device is named lo"),
    pytest.mark.filterwarnings("ignore::pytorch_lightning.utilities.warnings.PossibleUserWarning"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ddp")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    loopback = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": "lo"}
    environment = os.environ | loopback | {"OMP_NUM_THREADS": "1"}
    command = [sys.executable, two_processes.__file__]
    subprocess.run(command, cwd=folder, env=environment, check=True, timeout=150)
    return folder


@pytest.fixture
def ranks(folder):
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in (0, 1)]


def test_the_processes_train_one_model(ranks):
    assert ranks[0] == ranks[1]
    untrained = two_processes.scores(canet.CaNetModule(2, members=3, lambda1=8), "example")
    assert ranks[0]["example"]["test/loss"] < 0.6 * untrained["test/loss"]


@pytest.mark.parametrize("case", two_processes.TESTS)
def test_they_log_the_test_metrics_of_one_process(folder, ranks, case):
    alone = two_processes.scores(canet.CaNetModule.load_from_checkpoint(folder / "ddp.ckpt"), case)
    assert len(alone) == 7
    assert ranks[0][case] == pytest.approx(alone, abs=1e-5)


def test_uneven_batches_and_a_loss_that_leaves_a_head_unused(folder, ranks):
    loss, loader = two_processes.Pinball(), DataLoader(two_processes.rows(30, 1), 30)
    module = canet.CaNetModule.load_from_checkpoint(folder / "uneven.ckpt", loss=loss)
    alone = two_processes.trainer().validate(module, loader, verbose=False)[0]
    assert {name: ranks[0]["uneven"][name] for name in alone} == pytest.approx(alone, abs=1e-5)


def test_metrics_do_not_depend_on_which_process_saw_the_rows(ranks):
    alone = two_processes.metrics(slice(None))
    assert ranks[0]["metrics"] == [pytest.approx(alone, abs=1e-7)] * len(two_processes.SPLITS)


def test_the_data_module_points_to_the_way(ranks):
    assert "your own DataLoaders" in ranks[0]["refusal"]
