"""task=monitor, the warning of task=predict, and the page of both monitoring and updates."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import CUT_OFF, needs_browser
from samples import ROOT, configured, houses, noisy_line
from shared_runs import run_in

import canet

MARKUP = "<b>店</b><img src=x onerror=alert(1)>"


def read(path):
    return json.loads(Path(path).read_bytes())


def write(name, rows, seed=1, **changes):
    houses(rows, seed).drop(columns="price").assign(**changes).to_csv(name, index=False)


def test_an_alarm_fails_if_asked_and_leaves_results(canet_command, blank_figures, house_model):
    before = (house_model / "model.json").read_bytes()
    write("clean.csv", 200)
    write("stuck.csv", 200, town="Graz")
    words = "task=monitor", "fail_on_alarm=true"
    out = canet_command(*words, f"load={house_model}", "input=clean.csv", "hydra.run.dir=a").out
    assert "No shift" in out
    chained = *words, "load=a/model", "input=stuck.csv", "hydra.run.dir=b"
    for _ in range(2):  # The second time, the folder is finished.
        outcome = canet_command(*chained, succeeds=False)
        assert outcome.status == 3 and "'town' is stuck at 'Graz' in 100%" in outcome.out
    model = canet.load(house_model)  # The command also saves it, and says what that gives away.
    expected = model.monitor(pd.read_csv("stuck.csv")) | {"warnings": [model.disclosure()]}
    assert read("b/monitor.json") == expected
    assert [each["source"] for each in read("b/batches.json")["batches"]] == [
        "clean.csv",
        "stuck.csv",
    ]
    assert (house_model / "model.json").read_bytes() == before
    canet.load("b/model").save("a/model")
    assert "other settings or data" in canet_command(*chained, succeeds=False).err


def test_a_prediction_warns_in_one_line(canet_command, house_model):
    words = "task=predict", f"load={house_model}", "input=new.csv"
    write("new.csv", 200, town="Graz")
    (line,) = canet_command(*words).err.splitlines()
    assert "shifted in 'town' (stuck value)" in line and "task=monitor" in line
    write("new.csv", 5, town="Graz")
    assert canet_command(*words).err == ""


@pytest.mark.slow
def test_refusals_and_older_models(canet_command, blank_figures, house_model):
    old = ROOT / "tests/fixtures/format1"
    write("new.csv", 50)
    for words, reason in (
        (["task=monitor", f"load={old / 'qrf'}"], "no summary of its training rows"),
        (["task=monitor", f"load={old / 'assessor'}"], "names an assessor"),
        (["task=monitor", f"load={house_model}", "output=x.csv"], "takes no output"),
        (["task=monitor", f"load={house_model}", "fail_on_alarm=2"], "must be one of"),
        (["task=predict", f"load={house_model}", "fail_on_alarm=true"], "takes no fail_on_alarm"),
    ):
        outcome = canet_command(*words, "input=new.csv", succeeds=False)
        (line,) = outcome.err.splitlines()
        assert reason in line and outcome.status == 1
    pd.read_csv(old / "rows.csv").assign(y=100).to_csv("old.csv", index=False)
    words = f"load={old / 'qrf'}", "input=old.csv", "data.target=y", "hydra.run.dir=next"
    assert "holds no summary" in canet_command("task=update", *words).out
    assert "holds no summary" in Path("next/report.html").read_text("utf-8")
    swept = "task=monitor", f"load={house_model}", "input=new.csv", "level=0.5,0.9"
    canet_command("-m", *swept, "hydra.sweep.dir=sweep")
    assert {read(path)["level"] for path in Path("sweep").glob("*/monitor.json")} == {0.5, 0.9}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::canet.CaNetWarning")
def test_chunks_change_nothing(canet_command, blank_figures, monkeypatch):
    def table(rows, seed):
        features, y = noisy_line(rows, seed)
        more = {"shop": features.index // 5, "w": features.index % 3, "day": houses(rows)["sold"]}
        return features.assign(**more), y

    columns = {"group": "shop", "weight": "w"}
    model = configured("split_conformal", level=0.8, columns=columns).fit(*table(1000, 0))
    model.save("model")
    rows = table(9000, 1)[0].drop(columns="day")
    rows.loc[6000:, "a"] = np.nan
    rows.to_csv("new.csv", index=False)
    whole = canet.data.tables.reading.TableFile.chunks
    monkeypatch.setattr(
        "canet.data.tables.reading.TableFile.chunks",
        lambda file: (c[at : at + 700] for c in whole(file) for at in range(0, len(c), 700)),
    )
    canet_command("task=monitor", "load=model", "input=new.csv", "hydra.run.dir=run")
    found, expected = read("run/monitor.json"), model.monitor(rows)
    assert (found["rows"], found["level"], set(found["columns"])) == (6000, 0.8, {"a", "day"})
    assert (found["verdict"], found["columns"]) == (expected["verdict"], expected["columns"])


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stream")

    def week(number, rows=300):
        """From the fifth week, the noise has grown. In the eighth, a feed is stuck."""
        features, y = noisy_line(rows, number)
        noise = (number >= 5) * np.random.default_rng(99 + number).standard_normal(rows)
        features = features.assign(b=0.5) if number == 8 else features
        return features.rename(columns={"b": MARKUP}), (y + noise).rename("y")

    model = configured("split_conformal", level=0.9).fit(*week(0, 1500))
    with pytest.warns(canet.CaNetWarning, match="Drift"):
        for number in range(1, 7):
            model.update(*week(number))
    model.save(folder / "model")
    for number in (7, 8):
        pd.concat(week(number), axis=1).to_csv(folder / f"week{number}.csv", index=False)
    words = "task=update", "load=model", "input=week7.csv", "hydra.run.dir=seven"
    assert run_in(folder, *words, "fail_on_alarm=true") == 3
    words = "task=monitor", "load=seven/model", "input=week8.csv", "hydra.run.dir=eight"
    assert run_in(folder, *words) == 0
    (folder / "eight/report.html").unlink()
    assert run_in(folder, "task=report", "load=eight") == 0
    return folder


@needs_browser
@pytest.mark.slow
def test_the_page_of_a_stream_that_drifts(stream, page):
    for folder, batches, advice in (("seven", 7, "Next, refit"), ("eight", 8, "check what fills")):
        page.goto((stream / folder / "report.html").as_uri())
        headline = page.locator(".headline").inner_text()
        assert "Drift began in batch 5" in headline and advice in headline
        assert "times as wide as fitted" in headline
        commands = page.locator(".command code").all_inner_texts()
        assert f"load={folder}/model" in commands[-1]
        assert ("data.target=y model=split_conformal level=0.9" in commands[0]) == (batches == 7)
        assert page.locator("tbody tr").count() == batches
        marked = page.locator("tbody tr.marked td:first-child").all_inner_texts()
        # The fourth fell short by chance. Updates made up for the drift in the sixth and seventh.
        assert marked == (["5", "4"] if batches == 7 else ["8", "5", "4"])
        drawn = page.locator("figure[aria-label='coverage by batch']").text_content()
        assert all(word in drawn for word in ("delivered", "expected", "drift began"))
        assert page.locator("figure[aria-label='width by batch'] svg").count() == 1
        assert page.evaluate(CUT_OFF) == []
    assert f"'{MARKUP}' is stuck at 0.5" in page.locator("section li").inner_text()
    assert page.locator("b, img").count() == 0
