"""The examples of the README and the docs, run page by page in an empty folder."""

import re
import shlex

import pytest
import yaml
from samples import ROOT, houses, noisy_line, require_benchmark, sales

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NEEDS_HARDWARE = {"trainer=gpu", "hydra/launcher=slurm"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "bash")).replace("\\\n", " ").splitlines()
    found = (re.match(r"(?:canet|python run\.py)\b(.*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]


def first_job(words):
    """A sweep's first job stands for the sweep."""
    keys = dict(word.split("=", 1) for word in words if "=" in word)
    if "experiment" in keys:
        config = yaml.safe_load((ROOT / f"conf/experiment/{keys['experiment']}.yaml").read_bytes())
        keys = config["hydra"]["sweeper"]["params"] | keys
    firsts = {key: re.sub(r"range\(\d+\)", "0", value).split(",")[0] for key, value in keys.items()}
    return ["-m", *(f"{key}={value}" for key, value in firsts.items())]


def pages_with(find):
    return [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.name != "README.md"))
        for page in PAGES
        if find(page)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("page", pages_with(commands))
def test_commands(canet_command, blank_figures, page):
    houses(200).to_csv("houses.csv", index=False)
    houses(5, seed=1).drop(columns="price").to_csv("new.csv", index=False)
    houses(60, seed=2).to_csv("last_week.csv", index=False)
    houses(60, seed=3).to_csv("this_week.csv", index=False)
    sales().drop(columns="visits").to_csv("sales.csv", index=False)
    features, y = noisy_line(200)
    features.assign(patient=features.index // 4, dose=y).to_csv("visits.csv", index=False)
    forecasts = features.assign(lower=3 * features["a"] - 1, upper=3 * features["a"] + 1)
    forecasts.assign(y=y).to_csv("forecasts.csv", index=False)
    forecasts.assign(y=y, confidence=0.9).to_csv("theirs.csv", index=False)
    forecasts.to_csv("new_forecasts.csv", index=False)
    for command in commands(page):
        words = first_job(command) if "-m" in command else command
        for word in words:
            require_benchmark(word.removeprefix("data="))
        if NEEDS_HARDWARE & set(words):
            words = ["--cfg", "all", *words[1:]]
        assert canet_command(*words, "trainer.max_epochs=2").out


@pytest.mark.filterwarnings("ignore::pytorch_lightning.utilities.warnings.PossibleUserWarning")
@pytest.mark.parametrize("page", pages_with(lambda page: blocks(page, "python")))
def test_python(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {"__name__": __name__})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
