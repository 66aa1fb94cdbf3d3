"""A wheel and a git URL, installed outside the checkout, each run the README's first example."""

import os
import shutil
import subprocess
import sys

import manual
import pandas as pd
import pytest
from samples import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_runs_the_first_example(source, tmp_path):
    if source == "wheel":
        build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
        subprocess.run(build, check=True)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists() and shutil.which("git"):
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    site, empty = tmp_path / "site", tmp_path / "empty"
    # Only CaNet is installed. Its dependencies are those of this environment.
    offline = "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"
    install = [sys.executable, "-m", "pip", "install", *offline, "--no-compile", "-t", site]
    subprocess.run([*install, package], check=True)
    empty.mkdir()
    path = os.pathsep.join([str(site / "bin"), os.environ["PATH"]])
    environment = os.environ | {"PYTHONPATH": str(site), "PATH": path}

    def shell(code):
        command = ["bash", "-e", "-c", code]
        return subprocess.check_output(command, cwd=empty, env=environment, text=True)

    assert shell("command -v canet").strip() == str(site / "bin" / "canet")
    assert str(site / "canet" / "conf") in shell("canet --info searchpath")
    _, first_example = manual.blocks(ROOT / "README.md")[0]
    shell(first_example)

    assert (empty / "outputs/prices/report.html").is_file()
    intervals = pd.read_csv(empty / "outputs/intervals.csv")
    assert len(intervals) == len(pd.read_csv(empty / "examples/new_houses.csv"))
    assert (intervals["lower"] < intervals["upper"]).all()
