import os
import shutil
import subprocess
import sys

import pytest
from samples import ROOT, SHORT_PAPER

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_runs_in_an_empty_folder(source, tmp_path):
    if source == "wheel":
        build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
        subprocess.run(build, check=True)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists() and shutil.which("git"):
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    site, empty = tmp_path / "site", tmp_path / "empty"
    offline = "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "-t", site, package], check=True
    )
    empty.mkdir()

    def canet(*words):
        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [site / "bin" / "canet", *words]
        return subprocess.check_output(command, cwd=empty, env=environment, text=True)

    assert str(site / "canet" / "conf") in canet("--info", "searchpath")
    canet(*SHORT_PAPER)
    assert len(list(empty.glob("outputs/*/*/report.html"))) == 1
