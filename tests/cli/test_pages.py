"""Both pages in a real browser, at a laptop's width and a phone's."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import CUT_OFF, needs_browser
from samples import ROOT, SHORT_PAPER

MARKUP = "<b>店铺</b><img src=x onerror=alert(1)>"
TARGET = "销售额 </text><i>$x$"


def shops(rows):
    """Intervals of one width, which fail in one shop of twenty."""
    rng = np.random.default_rng(0)
    shop, x = rng.choice([f"Nr. {n} <u>北京</u>" for n in range(20)], rows), rng.random(rows)
    y = 5 * x + rng.standard_normal(rows) * np.where(shop == "Nr. 17 <u>北京</u>", 5, 1)
    return pd.DataFrame({MARKUP: shop, "a very long name " * 6: x, TARGET: y})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    shops(6000).to_csv(folder / "shops.csv", index=False)
    words = "data.path=shops.csv", f"data.target={TARGET}", "level=0.9", *SHORT_PAPER[1:]
    grid = "model=split_conformal", "model.width=8,16,-1", "seed=0,1", "data.split=0,1"
    command = [sys.executable, ROOT / "run.py", "-m", *words, *grid, "hydra.sweep.dir=sweep"]
    assert (
        b"4 of the jobs failed" in subprocess.run(command, cwd=folder, capture_output=True).stderr
    )
    return folder


@needs_browser
@pytest.mark.slow
def test_the_pages_can_be_read_and_explored(page, folder):
    page.goto((folder / "sweep/report.html").as_uri())
    page.wait_for_selector("body[data-drawn]")
    assert page.evaluate(CUT_OFF) == []
    assert page.locator(".chart.js-plotly-plot").count() == 6
    page.locator("details summary").first.click()
    assert "width must be" in page.locator("details pre").first.inner_text()

    points, rows = (
        page.locator("#explorer .scatterlayer .point"),
        page.locator("#jobs tbody tr:visible"),
    )
    assert (points.count(), rows.count()) == (8, 12)
    page.locator("#filters").get_by_label("model.width", exact=True).select_option(label="16")
    assert (points.count(), rows.count()) == (4, 4)
    page.locator("#jobs").get_by_role("button", name="Interval score").click()
    scores = [float(text) for text in rows.locator("td:nth-child(6)").all_inner_texts()]
    assert scores == sorted(scores)
    assert scores[0] < scores[-1]

    points.first.hover(force=True)
    assert "model.width=16" in page.locator("#explorer .hovertext").text_content()
    points.first.click(force=True)
    page.wait_for_url("**/*width%3D16*/report.html")
    assert f"{MARKUP} is Nr. 17 <u>北京</u>: " in page.locator(".headline").inner_text()
    assert page.locator("b, u, img, svg i").count() == 0
    assert "销售额" in page.locator("figure").first.text_content()
    assert page.evaluate(CUT_OFF) == []
    page.emulate_media(media="print")
    assert page.evaluate(
        "[...document.querySelectorAll('.scroll')].every(s => s.scrollHeight <= s.clientHeight + 1)"
    )
    page.emulate_media(media="screen")
    page.get_by_role("link", name="a sweep").click()
    page.locator("#jobs a").first.click()
    assert "by split_conformal" in page.title()


@pytest.mark.slow
def test_a_runs_page_is_small_and_its_links_lead_to_files(folder):
    for path in folder.glob("sweep/*/report.html"):
        assert path.stat().st_size < 500_000
        links = re.findall(r'href="(\.[^"]*)"', path.read_text("utf-8"))
        assert len(links) > 8
        assert all((path.parent / link).is_file() for link in links)


@pytest.mark.slow
def test_the_headline_names_a_failing_shop_and_its_command_mends_it(canet_command):
    shops(6000).set_axis(["shop", "x", "y"], axis=1).to_csv("shops.csv", index=False)
    words = "data.path=shops.csv", "data.target=y", "data.drop=[shop]", "level=0.9"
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
    for task in ("test", "update"):
        out = canet_command(
            f"task={task}", "load=run/model", "input=shops.csv", "audit=[x>0.5]"
        ).out
        assert "shop is Nr. 17" in out
        assert "Audited groups: 1" in out


@pytest.mark.slow
def test_each_target_gets_its_own_recommendation(canet_command):
    shops(300).set_axis(["shop", "x", "y"], axis=1).to_csv("shops.csv", index=False)
    words = (
        "-m",
        "data.path=shops.csv",
        "data.target=x,y",
        "model=qrf",
        "model.trees=20",
        "level=0.6",
    )
    out = canet_command(*words, "model.leaf_rows=20,40").out
    assert re.findall(r"For (\w) in shops.csv at level 0.6.* of 24 validation rows", out) == [
        "x",
        "y",
    ]


@pytest.mark.slow
def test_a_failing_range_that_is_no_category_points_to_the_shape_even(canet_command):
    rng = np.random.default_rng(0)
    x = rng.random(4000)
    y = rng.standard_normal(4000)
    pd.DataFrame({"x": x, "y": y}).to_csv("calm.csv", index=False)
    pd.DataFrame({"x": x, "y": y * np.where(x > 0.97, 3, 0.9)}).to_csv("wild.csv", index=False)
    words = "data.path=calm.csv", "data.target=y", "model.effort=quick", "model.trees=false"
    canet_command(*words, "trainer.max_epochs=1", "hydra.run.dir=run")
    out = canet_command("task=test", "load=run/model", "input=wild.csv", "hydra.run.dir=test").out
    assert "x above 0.97" in out
    assert "model.shape=even" in Path("test/report.html").read_text("utf-8")
