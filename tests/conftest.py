import os

# Before torch is imported: tests run side by side, and their children inherit this.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["WANDB_MODE"] = "offline"

import sys
from typing import NamedTuple

import pytest
from browser import CHROMIUM
from joblib.externals.loky import get_reusable_executor


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def canet_command(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in an empty folder."""
    from canet.cli.main import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")  # MLflow sets it, and it would outlast the test.

    def run(*words, succeeds=True):
        monkeypatch.setattr(sys, "argv", ["canet", *map(str, words)])
        try:
            main()
            status = 0
        except SystemExit as stop:
            status = stop.code
        outcome = Outcome(status, *capsys.readouterr())
        assert (status == 0) == succeeds, outcome.err
        return outcome

    yield run
    # joblib keeps its workers, and they would stay in this test's folder.
    get_reusable_executor(reuse=True).shutdown(kill_workers=True)


@pytest.fixture(scope="session")
def house_model(tmp_path_factory):
    """The folder of a default model trained on ``houses(300)``."""
    from samples import houses, quick_regressor

    table, folder = houses(300), tmp_path_factory.mktemp("houses") / "model"
    quick_regressor().fit(table.drop(columns="price"), table["price"]).save(folder)
    return folder


@pytest.fixture
def blank_figures(monkeypatch):
    """For tests that make many runs and read no figure, as drawing is most of a small run."""
    monkeypatch.setattr("canet.report.page._inline", lambda figure: "")


@pytest.fixture(params=[1280, 390])
def page(request):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)
        page, troubles = browser.new_page(viewport={"width": request.param, "height": 800}), []

        def check(url, trouble):
            # A running sweep's page learns of the end by finding this file gone.
            if "/progress.js?" not in url:
                troubles.append(trouble)

        page.on("console", lambda m: m.type == "error" and check(m.location["url"], m.text))
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on("request", lambda r: r.url.endswith("report.html") or check(r.url, r.url))
        yield page
        browser.close()
    assert troubles == []
