"""What each dashboard stored, read back; and an outage, on loopback."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from processes import finish, start
from samples import SHORT_PAPER, SHORT_TUNE

RUN = "hydra.run.dir=run"


def read_json(path):
    return json.loads(Path(path).read_bytes())


@pytest.mark.slow
def test_tensorboard_has_the_curves_in_the_targets_units(canet_command):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    canet_command(*SHORT_PAPER, "data=diabetes", "logger=tensorboard", RUN)
    events, history = EventAccumulator("run/tensorboard").Reload(), pd.read_csv("run/history.csv")

    def logged(name):
        return [event.value for event in events.Scalars(name)]

    for name in ("val/ece1", "train/lr", "train/lambda3"):
        assert logged(name) == pytest.approx(history[name].tolist())
    assert logged("test/iw") == pytest.approx([read_json("run/metrics.json")["iw"]])
    assert logged("val/iw")[-1:] == pytest.approx(logged("validation/iw"), rel=1e-4)
    assert "figures/reliability" in events.Tags()["images"]


@pytest.mark.slow
def test_any_lightning_logger_gets_the_inner_stages_apart(canet_command):
    logger = "logger._target_=pytorch_lightning.loggers.CSVLogger"
    canet_command("data=diabetes", "trainer.max_epochs=2", logger, RUN)
    (file,) = Path("run").rglob("version_0/metrics.csv")
    logged = pd.read_csv(file)
    assert logged["stages/density/val/loss"].count() == logged["val/ece1"].count() == 2
    assert logged["val/iw"].mean() == pytest.approx(logged["validation/iw"].mean(), rel=0.25)


@pytest.mark.slow
def test_mlflow_has_the_tuned_settings_in_one_run_though_the_job_was_resumed(canet_command):
    words = (
        "task=tune",
        *SHORT_PAPER,
        "model.members=1",
        "logger=mlflow",
        "logger.tags=[trial]",
        RUN,
    )
    with mock.patch("canet.experiments.workspace.write_run_page", side_effect=OSError("no space")):
        canet_command(*words, succeeds=False)
    assert "missed" not in canet_command(*words).err
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{Path('run/mlflow.db').resolve()}")
    (run,) = client.search_runs([client.get_experiment_by_name("canet").experiment_id])
    trace = pd.read_csv("run/tuning.csv")
    assert float(run.data.params["model.lambda1"]) == trace.loc[trace["chosen"], "lambda1"].item()
    assert len(client.get_metric_history(run.info.run_id, "tuning/cp")) == len(trace)
    assert run.data.metrics["test/cp"] == read_json("run/metrics.json")["cp"]
    assert (run.info.status, "trial" in run.data.tags) == ("FINISHED", True)
    assert not client.search_logged_models([run.info.experiment_id])
    assert not list(Path("run").rglob("MLmodel"))


@pytest.mark.slow
def test_mlflows_telemetry_is_off_before_mlflow_is_imported(tmp_path):
    # The import is refused, so that a fault here could send nothing.
    code = """
import os, sys
from pathlib import Path

def stop(event, arguments):
    if event == "import" and arguments[0].partition(".")[0] == "mlflow":
        print(os.environ.get("MLFLOW_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)

os.environ.pop("MLFLOW_DISABLE_TELEMETRY", None)
sys.addaudithook(stop)
from canet.cli.main import main
main()
"""
    command = [sys.executable, "-c", code, *SHORT_PAPER, "logger=mlflow"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).split()[-1] == "true"


class StandIn(BaseHTTPRequestHandler):
    """Enough of W&B's server to start a run. It is down from the moment that ``fails`` says."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.down |= self.server.fails(self.path)
        if not self.server.down and b"upsertBucket" in body:
            self.server.upserts.append(json.loads(body)["variables"])
        run = {
            "id": "a",
            "name": "a",
            "displayName": "a",
            "project": {"id": "p", "name": "canet", "entity": {"id": "e", "name": "me"}},
        }
        data = {
            "viewer": {"id": "v", "entity": "me", "username": "me", "flags": "{}"},
            "upsertBucket": {"bucket": run},
            "model": {"bucket": None},
        }
        answer = json.dumps({"data": data}).encode()
        self.send_response(503 if self.server.down else 200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as own:
        own.down, own.upserts, own.url = False, [], f"http://127.0.0.1:{own.server_port}"
        threading.Thread(target=own.serve_forever, daemon=True).start()
        yield own
        own.shutdown()


def online(server, folder):
    return {
        "WANDB_MODE": "online",
        "WANDB_BASE_URL": server.url,
        "WANDB_API_KEY": "a" * 40,
        "HOME": str(folder),
        "NO_PROXY": "127.0.0.1",
    }


# In these, `finish` would give up on a job that waited for the server.
@pytest.mark.slow
@pytest.mark.parametrize("logger", ["wandb", "mlflow"])
def test_a_server_that_is_down_does_not_hold_the_job(server, tmp_path, logger):
    server.fails = lambda path: True
    words = *SHORT_PAPER, f"logger={logger}", "logger.timeout=3", RUN
    _, err = finish(
        start(tmp_path, *words, MLFLOW_TRACKING_URI=server.url, **online(server, tmp_path))
    )
    assert ("logged offline" if logger == "wandb" else "missed results") in err
    assert (tmp_path / "run/metrics.json").exists()


@pytest.mark.slow
def test_wandb_gets_tags_and_the_jobs_id_and_may_go_down_during_the_run(server, tmp_path):
    server.fails = lambda path: "file_stream" in path
    words = *SHORT_PAPER, "logger=wandb", "logger.timeout=8", "logger.tags=[trial]", RUN
    finish(start(tmp_path, *words, **online(server, tmp_path)))
    assert server.down
    assert server.upserts[0]["tags"] == ["trial"]
    assert server.upserts[0]["name"] == read_json(tmp_path / "run/job.json")["run_id"]


@pytest.mark.slow
def test_wandb_shows_the_tuned_lambdas(canet_command):
    import wandb

    with mock.patch.object(
        wandb.Run, "finish", autospec=True, side_effect=wandb.Run.finish
    ) as ended:
        canet_command("task=tune", *SHORT_TUNE, "model.members=1", "logger=wandb", RUN)
    run = read_json("run/run.json")
    assert (
        f"model.lambda1={ended.call_args[0][0].config['model']['lambda1']:g}"
        in run["tuned_overrides"]
    )
    (folder,) = Path("run/wandb").glob("offline-run-*")
    command = [sys.executable, "-m", "wandb", "leet", "history", folder, "--keys", "objective"]
    (row,) = json.loads(subprocess.check_output(command))["rows"]
    assert row["objective"] == pytest.approx(run["validation"]["interval_score"])
    assert list(folder.glob("files/media/table/tuning*"))
