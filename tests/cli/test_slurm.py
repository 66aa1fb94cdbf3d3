"""A sweep on a real Slurm with one node, on loopback, whose two GPUs are stand-ins."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from processes import finish, start, wait_until
from samples import SHORT_PAPER

CONFIG = """
ClusterName=canet
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=32000 Gres=gpu:2
PartitionName=all Nodes={host} Default=YES State=UP
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def slurm(monkeypatch):
    present = all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch")))
    if not (present and os.geteuid() == 0) and "CANET_REQUIRE_SLURM" not in os.environ:
        pytest.skip("needs root, munge and Slurm's daemons")
    with contextlib.ExitStack() as stack:
        # A socket's path must be short, which pytest's folders are not.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        host, ports = socket.gethostname().partition(".")[0], (free_port(), free_port())
        (home / "slurm.conf").write_text(CONFIG.format(host=host, ports=ports, home=home))
        (home / "gres.conf").write_text("Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n")
        (home / "munge.key").write_bytes(os.urandom(64))
        monkeypatch.setenv("SLURM_CONF", str(home / "slurm.conf"))

        def daemon(*command):
            process = stack.enter_context(subprocess.Popen(command))
            stack.callback(process.terminate)

        files = [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed")]
        daemon("munged", "--foreground", "--force", f"--socket={home}/munge.socket", *files)
        wait_until((home / "munge.socket").exists, 20)
        daemon("slurmctld", "-D")
        daemon("slurmd", "-D")
        wait_until(lambda: "idle" in subprocess.getoutput("sinfo --noheader"), 60)
        yield


@pytest.mark.slow
def test_a_sweep_runs_on_slurm(slurm, tmp_path):
    launcher = "hydra/launcher=slurm", "hydra.launcher.gres=gpu:1", "hydra.sweep.dir=sweep"
    jobs = *SHORT_PAPER, "model.members=1", "report=false", "seed=0,1"
    _, err = finish(start(tmp_path, "-m", *launcher, *jobs))
    assert "Traceback" not in err
    assert pd.read_csv(tmp_path / "sweep/summary.csv")["status"].tolist() == ["done", "done"]
    assert pd.read_csv(tmp_path / "sweep/ensembles.csv")["jobs"].tolist() == [2]
    records = [json.loads(path.read_bytes()) for path in tmp_path.glob("sweep/*/job.json")]
    assert {record["device"] for record in records} == {"0", "1"}
