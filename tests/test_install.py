"""A wheel and a git URL, installed outside the checkout, each run the README's first example."""

import os
import shlex
import shutil
import subprocess
import sys

import manual
import pandas as pd
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from samples import ROOT

SAVED = ROOT / "tests/fixtures/format1"


def first_example():
    """The README's commands up to the first that fits, which is cut to one job of one epoch."""
    code = "\n".join(code for kind, code in manual.blocks(ROOT / "README.md") if kind == "bash")
    for line in code.replace("\\\n", " ").splitlines():
        if line.startswith("canet task=examples"):
            yield line
        elif line.startswith("canet "):
            typed = shlex.split(line, comments=True)
            words = [word for word in typed if not word.startswith(("hydra/launcher=", "report="))]
            yield shlex.join([*map(first_value, words), "trainer.max_epochs=1"])
            return


def first_value(word):
    if (
        "=" in word
        and (parsed := OverridesParser.create().parse_override(word)).is_sweep_override()
    ):
        return f"{parsed.get_key_element()}={next(iter(parsed.sweep_string_iterator()))}"
    return word


@pytest.mark.slow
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
    shell("\n".join(first_example()))
    (run,) = empty.rglob("run.json")
    assert run.with_name("report.html").is_file()

    files = f"load={SAVED / 'nnkcde'}", f"input={SAVED / 'rows.csv'}", "output=intervals.csv"
    shell(shlex.join(["canet", "task=predict", *files]))
    intervals = pd.read_csv(empty / "intervals.csv")
    assert len(intervals) == len(pd.read_csv(SAVED / "rows.csv"))
    assert (intervals["lower"] < intervals["upper"]).all()
