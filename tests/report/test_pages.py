"""What a run's page says about the rows that its intervals miss."""

import json
import re
import shlex
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import ROOT

from canet.evaluation.evaluation import Evaluation
from canet.report.forecast_figures import fan
from canet.report.run_page import write_run_page
from canet.report.tolerance_words import tolerance_lines

pytestmark = pytest.mark.usefixtures("blank_figures")
MARKUP = "<b>店铺</b><img src=x onerror=alert(1)>"
TARGET = "销售额 </text><i>$x$"


def shops(rows, seed=0):
    """Intervals of one width, which fail in one shop of twenty."""
    rng = np.random.default_rng(seed)
    shop, x = rng.choice([f"Nr. {n} <u>北京</u>" for n in range(20)], rows), rng.random(rows)
    y = 5 * x + rng.standard_normal(rows) * np.where(shop == "Nr. 17 <u>北京</u>", 5, 1)
    return pd.DataFrame({MARKUP: shop, "a very long name " * 6: x, TARGET: y})


@pytest.mark.slow
def test_the_headline_names_a_failing_shop_and_its_command_mends_it(canet_command):
    shops(6000).set_axis(["shop", "x", "y"], axis=1).to_csv("shops.csv", index=False)
    words = "data.path=shops.csv", "data.target=y", "data.drop=[shop]", "level=0.9"
    words += "model.effort=quick", "report=false", "audit=[shop=Nr. 3 <u>北京</u>]"
    out = canet_command(
        *words, "model.trees=false", "trainer.max_epochs=3", "hydra.run.dir=run"
    ).out
    order = (
        "agrees with",
        "shop is Nr. 17 <u>北京</u>: ",
        "mean width is",
        "coverage estimate",
        "Next,",
    )
    assert sorted(order, key=out.index) == list(order)
    (command,) = re.findall(r"^  canet (.*)", out, re.M)
    assert "model.by=[shop]" in command
    assert "No group of rows was found" in canet_command(*shlex.split(command)).out
    shops(3000, seed=1).set_axis(["shop", "x", "y"], axis=1).to_csv("later.csv", index=False)
    for task in ("test", "update"):
        words = f"task={task}", "load=run/model", "input=later.csv", "report=false"
        out = canet_command(*words, "audit=[x>0.5&shop=Nr. 3 <u>北京</u>]").out
        assert "shop is Nr. 17" in out
        assert "Audited groups: 1" in out


@pytest.mark.slow
def test_a_failing_range_that_is_no_category_points_to_the_shape_even(canet_command):
    rng = np.random.default_rng(0)
    x = rng.random(4000)
    y = rng.standard_normal(4000)
    pd.DataFrame({"x": x, "y": y}).to_csv("calm.csv", index=False)
    pd.DataFrame({"x": x, "y": y * np.where(x > 0.97, 3, 0.9)}).to_csv("wild.csv", index=False)
    words = "data.path=calm.csv", "data.target=y", "model.effort=quick", "model.trees=false"
    canet_command(*words, "trainer.max_epochs=1", "report=false", "hydra.run.dir=run")
    out = canet_command("task=test", "load=run/model", "input=wild.csv", "hydra.run.dir=test").out
    assert "x above 0.97" in out
    assert "model.shape=even" in Path("test/report.html").read_text("utf-8")


def test_a_page_shows_the_verdict_that_the_folder_holds(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/folders3/run", tmp_path / "run")
    facts = json.loads((folder / "run.json").read_bytes())
    facts |= {"verdict": ["As it was judged."], "next": {"advice": "As advised:", "command": "go"}}
    (folder / "run.json").write_text(json.dumps(facts))
    write_run_page(folder)
    page = (folder / "report.html").read_text("utf-8")
    assert all(text in page for text in ("As it was judged.", "As advised:", "<code>go</code>"))
    assert "the intervals held" not in page


def test_the_answer_to_a_tolerance_comes_first(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/folders3/run", tmp_path / "run")
    rows = pd.read_csv(folder / "predictions.csv").assign(accepted=True)
    asked = {"within": 5, "accept": 0.9, "by_row": False, "guaranteed": False}
    asked["lines"] = tolerance_lines(Evaluation(rows, 0.9), asked, "these rows")
    facts = json.loads((folder / "run.json").read_bytes())
    (folder / "run.json").write_text(json.dumps(facts | {"tolerance": asked}))
    write_run_page(folder)
    assert '"headline">\n<p>Accepted ' in (folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["WAREHOUSE MUMBAI " * 9 + "7", "北京" * 70 + "7", "x" * 47 + "7"])
def test_a_long_series_name_stays_inside_its_figure(name):
    rows = pd.DataFrame({"y": 1.0, "lower": 0, "upper": 2, "prediction": 1, "step": [1, 2]})
    with warnings.catch_warnings(action="ignore"):  # The font lacks some letters.
        figure = fan(rows, pd.Series([1, 2], name="week"), f"Worst: {name}", "y").draw()
        box = figure.texts[0].get_window_extent()
    assert box.x0 >= 0 and box.x1 <= figure.bbox.x1
    assert figure.get_suptitle().startswith("Worst:") and figure.get_suptitle().endswith("7")
