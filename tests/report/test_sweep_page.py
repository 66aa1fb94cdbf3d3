"""A sweep's dashboard and its jobs' pages in a real browser, at a laptop's width and a phone's."""

import itertools
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import CUT_OFF, needs_browser
from processes import SCRIPTED, finish, start, wait_until
from samples import ROOT, SHORT_TUNE

from canet.report.live_page import write_live_page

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
    words = "data.path=shops.csv", f"data.target={TARGET}", "level=0.9", *SHORT_TUNE[1:]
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
    assert page.locator(".chart.js-plotly-plot").count() == 5
    assert page.locator("#ece").is_hidden()
    page.locator("#failed summary").first.click()
    assert "width must be" in page.locator("details pre").first.inner_text()

    points, rows = (
        page.locator("#explorer .point"),
        page.locator("#jobs tbody tr:visible"),
    )
    assert (points.count(), rows.count()) == (8, 12)
    page.locator("#filters").get_by_label("model.width", exact=True).select_option(label="16")
    assert (points.count(), rows.count()) == (4, 4)
    page.locator("#jobs").get_by_role("button", name="Interval score").click()
    scores = [float(text) for text in rows.locator("td:nth-child(3)").all_inner_texts()]
    assert scores == sorted(scores)
    assert scores[0] < scores[-1]

    assert "model.width=16" in points.first.text_content()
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


def column(page, section, number):
    return page.locator(f"#{section} tbody tr:visible td:nth-child({number})").all_inner_texts()


def pick(page, key, value):
    page.locator("#filters").get_by_label(key, exact=True).select_option(label=value)


@needs_browser
def test_a_sweep_of_lambdas_begins_with_each_epochs_ece(page, tmp_path):
    jobs = [
        {
            "settings": {"model.lambda1": one, "model.lambda3": three, "seed": str(seed)},
            "ece": [0.4, (1 + 2 * seed) / 10, 0.02 * int(one)],
            "status": "done",
            "folder": f"{one}-{three}-{seed}",
            "cp": 0.9,
            "iw_std": 1,
        }
        for one, three, seed in itertools.product(("1", "2"), ("30", "300"), (0, 1))
    ]
    counts = {"done": 8, "running": 0, "failed": 0, "waiting": 0}
    progress = {"jobs": jobs, "counts": counts, "left": 0, "written": 0, "ended": True}
    write_live_page(tmp_path / "report.html", tmp_path, progress)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("section:has(.chart):visible").first.get_attribute("id") == "ece"
    assert page.locator("#ece select:visible").count() == 0
    assert page.evaluate(CUT_OFF) == []
    legend = page.locator("#ece .legend").inner_text().split()
    assert legend == ["lambda1=1", "lambda1=2", "lambda3=30", "lambda3=300"]
    curves = page.locator("#ece .curve")
    styles = [[c.get_attribute(a) for a in ("stroke", "stroke-dasharray")] for c in curves.all()]
    colours, dashes = zip(*styles, strict=True)
    assert colours[0] == colours[1] != colours[2] == colours[3]
    assert dashes[0] == dashes[2] != dashes[1] == dashes[3]

    def drawn(part):
        """The first setting's values, from their heights and those of two ticks."""
        zero, tick = (
            float(
                page.locator("#ece text[text-anchor=end]", has_text=name).first.get_attribute("y")
            )
            for name in ("0", "0.4")
        )
        points = page.locator(f"#ece .{part}").first.get_attribute("points").split()
        heights = np.array([float(point.split(",")[1]) for point in points]) + 4  # as a label's
        return 0.4 * (zero - heights) / (zero - tick)

    np.testing.assert_allclose(drawn("curve")[-3:], [0.4, 0.2, 0.02])
    np.testing.assert_allclose(drawn("band"), [0.4, 0.1, 0.02, 0.02, 0.3, 0.4])
    pick(page, "seed", "1")
    np.testing.assert_allclose(drawn("curve")[-3:], [0.4, 0.3, 0.02])
    pick(page, "model.lambda1", "2")
    assert curves.count() == 2


@needs_browser
@pytest.mark.slow
def test_everything_follows_the_filters_and_back_keeps_them(page, folder):
    page.goto((folder / "sweep/report.html").as_uri())
    page.wait_for_selector("body[data-drawn]")
    table = pd.read_csv(folder / "sweep/comparison.csv").query("metric == 'interval_score_std'")
    (best,) = set(table["reference"])
    (other,) = table[table["setting"] != best].itertuples()
    assert f"the best setting is {best}." in page.locator(".headline").inner_text()
    assert [name for name in column(page, "settings", 1) if "★" in name] == [f"★ {best}"]
    assert all(best in text for text in page.locator(".point.best").all_text_contents())
    limits = f"{other.difference:+.3f} [{other.low:+.3f}, {other.high:+.3f}]"
    assert sorted(column(page, "paired", 2)) == [limits, "reference"]
    assert [text[:5] for text in column(page, "settings", 3)] == [f"{m:.3f}" for m in table["mean"]]
    for section in ("settings", "jobs"):
        box = page.locator(f"#{section} th", has_text="Interval score, in sd").bounding_box()
        assert box["x"] + box["width"] <= page.viewport_size["width"]

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator(".headline").get_by_role("button", name="Copy").click()
    page.get_by_role("button", name="Copied").wait_for()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == page.locator(".headline code").inner_text() and best in copied

    page.locator("#jobs th button").first.click()
    widths = [re.search(r"width=(\S+)", name)[1] for name in column(page, "jobs", 1)]
    assert widths[:6] == ["-1", "-1", "8", "8", "16", "16"]

    pick(page, "data.split", "1")
    jobs = pd.read_csv(folder / "sweep/summary.csv").query("`data.split` == 1 and status == 'done'")
    means = jobs.assign(score=jobs.eval("interval_score * iw_std / iw")).groupby("model.width")
    scores = means["score"].mean().rename("model.width={}".format)
    assert column(page, "settings", 3) == [f"{score:.3f}" for score in scores]
    assert f"{scores[other.setting] - scores[best]:+.3f}" in column(page, "paired", 2)
    pick(page, "model.width", "16")

    def counts():
        parts = "#paired .point", "#explorer .point", "#failed details:visible"
        tables = (len(column(page, name, 1)) for name in ("settings", "paired", "seeds", "jobs"))
        return [*tables, *(page.locator(part).count() for part in parts)]

    assert counts() == [1, 1, 1, 2, 1, 2, 0]
    page.locator("#jobs a").first.click()
    page.wait_for_url("**/*width%3D16*/report.html")
    page.go_back()
    page.wait_for_selector("body[data-drawn]")
    assert counts() == [1, 1, 1, 2, 1, 2, 0]
    assert page.locator("#jobs th[aria-sort=ascending]").inner_text() == "Job"
    page.go_back()
    page.get_by_text("6 of 12 jobs are shown").wait_for()


@needs_browser
@pytest.mark.slow
@pytest.mark.parametrize("page", [1280], indirect=True)
def test_levels_are_drawn_and_a_job_without_a_page_gives_its_command(page, folder, canet_command):
    sweep = shutil.copytree(folder / "sweep", Path("sweep").resolve())
    for job in (path.parent for path in sweep.glob("*/metrics.json")):
        (job / "report.html").unlink()
        cp = [0.4, 0.7] if '"seed": "0"' in (job / "job.json").read_text("utf-8") else [0.6, 0.8]
        levels = pd.DataFrame({"level": [0.5, 0.9], "cp": cp, "cp_low": 0.3, "cp_high": 0.9})
        levels.assign(iw=1, iw_std=1, interval_score=1).to_csv(job / "levels.csv", index=False)
    canet_command("task=report", "load=sweep")
    page.goto((sweep / "report.html").as_uri())
    page.wait_for_selector("body[data-drawn]")
    delivered = "document.querySelector('#levels .chart').data.slice(1).map(line => line.y)"
    np.testing.assert_allclose(page.evaluate(delivered), [[0.5, 0.75]] * 2)
    pick(page, "seed", "0")
    np.testing.assert_allclose(page.evaluate(delivered), [[0.4, 0.7]] * 2)
    pick(page, "model.width", "16")
    colour = page.evaluate("document.querySelector('#levels .chart').data[1].line.color")
    assert colour == page.locator("#explorer .point").first.get_attribute("fill")
    assert page.locator("#jobs a").count() == 0
    canet_command(*shlex.split(page.locator("#jobs code").first.inner_text())[1:])
    assert len(list(sweep.glob("*/report.html"))) == 1


@needs_browser
@pytest.mark.slow
@pytest.mark.parametrize("page", [1100], indirect=True)
def test_long_names_wrap_and_the_paired_table_follows_its_problem(page, folder, canet_command):
    sweep = shutil.copytree(folder / "sweep", Path("sweep").resolve())
    for path in sweep.glob("*/run.json"):
        run = json.loads(path.read_bytes())
        path.write_text(json.dumps(run | {"data": f"{'a long name ' * 8}{run['split']}"}))
    canet_command("task=report", "load=sweep")
    page.goto((sweep / "report.html").as_uri())
    page.wait_for_selector("body[data-drawn]")
    assert page.locator("#settings .scroll").evaluate("s => s.scrollWidth <= s.clientWidth")
    problems = page.locator("#paired").get_by_label("Problem")
    for at in (0, 1):
        problems.select_option(index=at)
        names = [name.splitlines()[1] for name in column(page, "paired", 1)]
        assert [name.split() for name in names] == [problems.input_value().split()] * 2


@needs_browser
@pytest.mark.slow
@pytest.mark.parametrize("page", [390], indirect=True)
def test_the_page_follows_a_sweep_and_keeps_the_readers_place(page, tmp_path):
    words = "+model.waits={seed1:first,seed2:second}", "seed=-1,0,1,2", "hydra.sweep.dir=sweep"
    process, path = start(tmp_path, "-m", *SCRIPTED, *words), tmp_path / "sweep/report.html"
    try:
        wait_until(path.exists)
        page.goto(path.as_uri())
        page.get_by_text("1 finished, 1 running, 1 failed, 1 waiting.").wait_for(timeout=120_000)
        assert "left, at the pace so far" in page.locator("#outlook").inner_text()
        assert column(page, "jobs", 4) == ["failed", "done", "running", "waiting"]
        assert page.evaluate(CUT_OFF) == []
        stopped = shutil.copytree(path.parent, tmp_path / "stopped")
        for _ in range(2):
            page.locator("#jobs th button").first.click()
        page.locator("#failed summary").click()
        place = page.locator("#jobs").bounding_box()["y"]

        def is_kept():
            assert page.locator("#jobs").bounding_box()["y"] == pytest.approx(place, abs=40)
            assert column(page, "jobs", 1) == ["seed=2", "seed=1", "seed=0", "seed=-1"]
            return page.locator("#failed pre").is_visible()

        (tmp_path / "first").touch()
        page.get_by_text("2 finished, 1 running, 1 failed, 0 waiting.").wait_for(timeout=120_000)
        assert is_kept() and page.locator("#explorer .point").count() == 2
        (tmp_path / "second").touch()
        finish(process, status=1)
    finally:
        process.kill()
    page.wait_for_selector("body[data-drawn]")
    assert is_kept() and "3 of 4 jobs finished" in page.locator(".headline").inner_text()
    assert not (tmp_path / "sweep/progress.js").exists()

    # Nothing writes to the copy, just as after a kill.
    page.clock.set_fixed_time(page.evaluate("Date.now() / 1000") + 120)
    page.goto((stopped / "report.html").as_uri())
    page.get_by_text("it has probably stopped").wait_for()
    assert "running" not in column(page, "jobs", 4)


@needs_browser
@pytest.mark.parametrize("page", [1280], indirect=True)
def test_back_to_a_live_page_shows_the_finished_one(page, tmp_path):
    counts = {"done": 0, "running": 0, "failed": 0, "waiting": 1}
    jobs = [{"settings": {}, "status": "waiting"}]
    progress = {"jobs": jobs, "counts": counts, "left": None, "written": 0, "ended": False}
    write_live_page(path := tmp_path / "report.html", tmp_path, progress)
    # The browser's cache gives Back the live page once more, although it has been replaced.
    bodies = iter([path.read_text("utf-8")] * 2 + ["The sweep has finished."])
    page.route(path.as_uri(), lambda r: r.fulfill(body=next(bodies), content_type="text/html"))
    page.goto(path.as_uri())
    page.goto("about:blank")
    page.go_back(wait_until="commit")
    page.get_by_text("The sweep has finished.").wait_for()
    assert next(bodies, None) is None


@pytest.mark.slow
def test_a_runs_page_is_small_and_its_links_lead_to_files(folder):
    for path in folder.glob("sweep/*/report.html"):
        assert path.stat().st_size < 500_000
        links = re.findall(r'href="(\.[^"]*)"', path.read_text("utf-8"))
        assert len(links) > 8
        assert all((path.parent / link).is_file() for link in links)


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
    out = canet_command(*words, "report=false", "model.leaf_rows=20,40").out
    assert re.findall(
        r"For (\w) in shops.csv at level 0.6, the best .*\n.* share, 24 in a split", out
    ) == [
        "x",
        "y",
    ]
