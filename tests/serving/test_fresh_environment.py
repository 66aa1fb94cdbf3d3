"""An environment made from an export's requirements alone, and MLflow's server in it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from http.client import HTTPConnection

import pandas as pd
import pytest
from exports import REQUESTS, assert_same, new_listings
from processes import wait_until
from samples import ROOT

import canet
from canet.experiments.tasks.export import export_model

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::canet.CaNetWarning")]

PREDICT = """
import json, sys, mlflow.pyfunc
models = map(mlflow.pyfunc.load_model, sys.argv[1:])
print(json.dumps([
    [model.input_example.to_dict("list"), model.predict(model.input_example).to_dict("list")]
    for model in models
]))
"""


def post(port, body, kind="application/json", path="/invocations"):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        text = body if isinstance(body, str) else json.dumps(body)
        connection.request("POST", path, text.encode(), {"Content-Type": kind})
        response = connection.getresponse()
        return response.status, json.loads(response.read())
    finally:
        connection.close()


def check_every_method(python, folder, requirements):
    """So the requirements cover what any of them imports, however late."""
    fixtures = ROOT / "tests/fixtures"
    saved = sorted(
        file.parent
        for pattern in ("format1/*", "format2/cqr", "second_release/models/*")
        for file in fixtures.glob(f"{pattern}/model.json")
    )
    exports = [folder / f"export-{number}" for number in range(len(saved))]
    for source, export in zip(saved, exports, strict=True):
        export_model(source, export, [])
        assert (export / "requirements.txt").read_text() == requirements
    answers = subprocess.check_output([python, "-I", "-c", PREDICT, *exports], cwd=folder)
    for source, (rows, found) in zip(saved, json.loads(answers), strict=True):
        model, rows = canet.load(source), pd.DataFrame(rows)
        if isinstance(model, canet.CoverageAssessor):
            coverage = model.predict(rows, rows["lower"], rows["upper"])
            assert_same(found, pd.DataFrame({"coverage": coverage}))
        else:
            assert_same(found, model.predict_interval(rows))


def check_requests(port, model, export):
    rows = new_listings()
    records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    for asked in REQUESTS:
        status, found = post(port, {"dataframe_records": records, "params": asked})
        assert status == 200, found
        assert_same(found["predictions"], model.predict_interval(rows, **asked))
    good = records[-2]
    wrong = {"area": "large", "rooms": "many", "sold": "soon", "garden": "maybe"}
    malformed = [(name, good | {name: cell}) for name, cell in wrong.items()]
    malformed += [("rooms", good | {"rooms": {"a": 1}}), ("town", good | {"town": ["a", "b"]})]
    malformed.append(("town", {name: cell for name, cell in good.items() if name != "town"}))
    for name, record in malformed:
        status, found = post(port, {"dataframe_records": [record]})
        # Some of MLflow's messages repeat the request and the signature before the cause.
        cause = found["message"].rpartition("]'. Error: ")[2]
        named = [column for column in rows if re.search(rf"(column |'){column}\b", cause)]
        assert (status, named) == (400, [name]), found
    assert post(port, (export / "serving_input_example.json").read_text())[0] == 200
    found = post(port, rows.to_csv(index=False), "text/csv")[1]
    assert_same(found["predictions"], model.predict_interval(rows))
    found = post(port, {"dataframe_records": records[-1:]})[1]
    assert_same(found["predictions"], model.predict_interval(rows[-1:]))


def test_the_requirements_alone_predict_and_serve(listing_model, listing_export, tmp_path):
    """One test, so that the environment is built once however the tests are shared out."""
    requirements, programs = listing_export / "requirements.txt", tmp_path / "env/bin"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", programs.parent], check=True)
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", "-r", requirements], check=True)
    installed = subprocess.check_output([*pip, "freeze"], text=True)
    assert "mlflow" in installed
    assert not re.search("torch|lightning|hydra|wandb|canet", installed, re.IGNORECASE)
    check_every_method(programs / "python", tmp_path, requirements.read_text())

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    words = f"models serve --env-manager local -h 127.0.0.1 -p {port} -m".split()
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": ""}
    server = subprocess.Popen(
        [programs / "mlflow", *words, listing_export],
        cwd=tmp_path,
        env=environment,
        start_new_session=True,
    )

    def listens():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(listens)
        check_requests(port, listing_model, listing_export)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
