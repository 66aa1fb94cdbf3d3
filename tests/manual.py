"""The code blocks of a Markdown page. As a script, it runs a page's blocks exactly as typed."""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

FENCE = re.compile(
    r"^(?P<indent> *)```(?P<language>.*)\n(?P<code>(?s:.*?))^(?P=indent)```$", re.MULTILINE
)
# The README's set-up needs a clone, and `make test` would run these tests from inside themselves.
SET_UP = ["make demo", "make test", "source .venv/bin/activate"]


def blocks(page):
    """The language and the code of each block that a reader is to type, in order."""
    found = [
        (fence["language"], re.sub(rf"(?m)^{fence['indent']}", "", fence["code"]))
        for fence in FENCE.finditer(page.read_text("utf-8"))
        if fence["language"] in ("bash", "python")
    ]
    return [(language, code) for language, code in found if not is_set_up(code)]


def is_set_up(code):
    return [line.split("#")[0].strip() for line in code.splitlines()] == SET_UP


def path_with_canet():
    return os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


def run_in_shell(code):
    """Stops at the first failure. A `cd` or an `export` lasts, as in the reader's terminal."""
    with tempfile.NamedTemporaryFile() as state:
        script = f"{code}\nenv -0 > {state.name}"
        subprocess.run(["bash", "-e", "-o", "pipefail", "-c", script], check=True)
        settings = os.fsdecode(state.read()).split("\0")[:-1]
    os.environ.update(setting.split("=", 1) for setting in settings)
    os.chdir(os.environ["PWD"])


def run_blocks(page, run_bash):
    names = {"__name__": "__main__"}
    for number, (language, code) in enumerate(blocks(page), start=1):
        print(f"Block {number} of {page.name}:\n{code}", flush=True)
        if language == "bash":
            run_bash(code)
        else:
            exec(compile(code, f"{page.name}, block {number}", "exec"), names)


if __name__ == "__main__":
    sys.path[0] = ""  # as at Python's prompt
    run_blocks(Path(sys.argv[1]), run_in_shell)
