"""Every bash and Python block of the README and the docs, run page by page in a clean folder.

The README and the tutorials run exactly as typed. The other pages start with shorter example
tables, and their commands train for two epochs. A block that cannot run here is marked `console`.
"""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import keys_page
import manual
import pytest
import yaml
from samples import ROOT

from canet.data.sets.catalog import BENCHMARKS
from canet.data.sets.examples import example_tables

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
AS_TYPED = [page for page in PAGES if page.parent in (ROOT, ROOT / "docs/tutorials")]
SHORTENED = [page for page in PAGES if page not in AS_TYPED and manual.blocks(page)]
LANGUAGES = {"bash", "python", "console", "text", "yaml", "json", "csv", "math", "mermaid"}
SHORT = "trainer.max_epochs=2"


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


@pytest.fixture
def clean_folder(tmp_path, monkeypatch):
    """It holds only docs/example, which a page may copy from the reader's clone."""
    caches = shutil.ignore_patterns("__pycache__", "outputs")
    shutil.copytree(ROOT / "docs/example", tmp_path / "docs/example", ignore=caches)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    with mock.patch.dict(os.environ, PATH=manual.path_with_canet()):
        yield


def run_as_typed(page):
    return subprocess.run([sys.executable, manual.__file__, page], stdin=subprocess.DEVNULL)


@pytest.mark.slow
@pytest.mark.parametrize("page", AS_TYPED, ids=name_of)
def test_runs_as_typed(clean_folder, page):
    assert manual.blocks(page)
    assert run_as_typed(page).returncode == 0


def test_blocks_run_in_order_until_one_fails(clean_folder):
    Path("page.md").write_text(
        "```bash\nmkdir inner && cd inner\nexport WORD=kept\n```\n"
        "```console\n$ exit 1\n```\n"
        "```python\nimport os\n```\n"
        "1. In a list:\n   ```python\n   os.mkdir(os.environ['WORD'])\n   ```\n"
        "```bash\nfalse | cat\ntouch too_late\n```\n"
    )
    assert run_as_typed("page.md").returncode == 1
    assert os.listdir("inner") == ["kept"]


def write_short_examples():
    Path("examples").mkdir()
    for name, (_, table) in example_tables().items():
        short = table[table["store"] <= "S06"] if "store" in table else table.head(300)
        short.to_csv(Path("examples", name), index=False)


def plain_command(line):
    """The words of a `canet` command, or None for a line that needs a shell."""
    match = re.match(r"(?:canet|python run\.py)(\s.*|$)", line)
    unquoted = re.sub(r"""'[^']*'|"[^"$]*"|\s#.*""", "", line)
    if match and not re.search(r"[|&;<>$*`]", unquoted):
        return shlex.split(match[1], comments=True)
    return None


def first_job(words):
    """A sweep's first job stands for the sweep."""
    keys = dict(word.split("=", 1) for word in words if "=" in word)
    experiment = ROOT / f"conf/experiment/{keys.get('experiment')}.yaml"
    if experiment.exists():
        keys = yaml.safe_load(experiment.read_bytes())["hydra"]["sweeper"]["params"] | keys
    first = re.compile(r"\[.*?\]|\{.*\}|[^,]*")
    values = (first.match(re.sub(r"range\(\d+\)", "0", str(value)))[0] for value in keys.values())
    return [*(word for word in words if "=" not in word), *map("{}={}".format, keys, values)]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pytorch_lightning.utilities.warnings.PossibleUserWarning")
@pytest.mark.parametrize("page", SHORTENED, ids=name_of)
def test_runs_shortened(canet_command, clean_folder, blank_figures, page):
    def run_command(words):
        if words == ["task=examples"]:
            words = [*words, "output=whole_examples"]  # It would refuse to replace the short ones.
        words = first_job(words) if "-m" in words else words
        downloads = {f"data={name}" for name in BENCHMARKS} & set(words)
        assert not downloads, "a block that needs a download is marked console"
        fits = not any(word.startswith(("load=", "task=examples")) for word in words)
        assert canet_command(*words, *([SHORT] if fits else [])).out

    def run_bash(code):
        lines = code.replace("\\\n", " ").splitlines()
        for needs_shell, group in itertools.groupby(lines, lambda x: plain_command(x) is None):
            if needs_shell:
                shortened = (
                    f'canet() {{ command canet "$@" $([[ $* = *load=* ]] || echo {SHORT}); }}'
                )
                manual.run_in_shell("\n".join([shortened, *group]))
            else:
                for line in group:
                    run_command(plain_command(line))

    write_short_examples()
    manual.run_blocks(page, run_bash)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_block_is_passed_over(page):
    """A block marked `sh` or `py`, or not marked at all, would never be run."""
    text = page.read_text("utf-8")
    assert {fence["language"] for fence in manual.FENCE.finditer(text)} <= LANGUAGES
    assert not re.search(r"(?m)^[ >]*(```|~~~)", manual.FENCE.sub("", text))


def test_the_readme_begins_with_the_set_up():
    first = manual.FENCE.search((ROOT / "README.md").read_text("utf-8"))
    assert manual.is_set_up(first["code"])


def prose(page):
    return manual.FENCE.sub("", page.read_text("utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert not broken


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    return slugs + keys_page.anchors(prose(page))
