"""The table of test rows on a run's page, and the files behind it."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import CUT_OFF, needs_browser
from shared_runs import run_in

from canet.experiments.scoring import row_details
from canet.report.page import Section, write_page

HOSTILE = "</script><img src=x onerror=alert(1)><b>店"
SHOP = "=<u>shop</u>"
RUN = "data.path=t.csv", "data.target=y", "level=0.9", "hydra.run.dir=run"
FOREST = *RUN, "model=qrf", "model.trees=10", "model.leaf_rows=20"


def deliveries(rows=400):
    rng = np.random.default_rng(0)
    shop, km = rng.choice([HOSTILE, "=1+1", "007"], rows), rng.uniform(1, 120, rows).round(1)
    y = rng.standard_normal(rows) * np.where(shop == HOSTILE, 30, 2)
    return pd.DataFrame({SHOP: shop, "km": km, "y": y})


def listed():
    text = Path("run/report.html").read_text("utf-8")
    return json.loads(re.search(r'id="rows-data">(.*?)</script>', text)[1])


@pytest.mark.usefixtures("blank_figures")
def test_the_rows_and_their_reasons_are_saved_as_inert_text(canet_command):
    (table := deliveries()).to_csv("t.csv", index=False)
    canet_command(*FOREST)
    details = pd.read_csv("run/row_details.csv", dtype={f"'{SHOP}": str}).set_index("(row)")
    predictions = pd.read_csv("run/predictions.csv").set_index("row")
    np.testing.assert_allclose(details["(upper)"][predictions.index], predictions["upper"])
    np.testing.assert_allclose(details["km"], table["km"][details.index])
    assert set(details[f"'{SHOP}"]) == {HOSTILE, "'=1+1", "007"}
    noisy = details["(why)"][details[f"'{SHOP}"] == HOSTILE]
    assert noisy.str.match(rf"'{SHOP} = </script>.*?: \+").all()
    assert pd.read_csv("run/shares.csv")["column"].tolist() == [f"'{SHOP}", "km"]
    assert {row[8] for row in listed()["rows"]} == {HOSTILE, "=1+1", "007"}
    text = Path("run/report.html").read_text("utf-8")
    assert "not causes" in text and "<img" not in text and "<u>" not in text

    canet_command("task=report", "load=run")
    assert Path("run/report.html").read_text("utf-8") == text


@pytest.mark.usefixtures("blank_figures")
def test_reasons_are_given_for_a_number_of_rows_that_the_table_sets(canet_command, monkeypatch):
    deliveries(200).to_csv("t.csv", index=False)
    predictions_for_a_row = 8 * len(deliveries().columns)
    monkeypatch.setattr(row_details, "_PREDICTIONS", 15 * predictions_for_a_row)
    canet_command(*FOREST)
    assert [row[7] is not None for row in listed()["rows"]] == [True] * 15 + [False] * 25


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
def test_a_forecasters_rows_are_explained_with_the_history_that_they_had(
    canet_command, monkeypatch
):
    rng, weeks = np.random.default_rng(0), pd.date_range("2020-01-06", periods=60, freq="7D")
    table = pd.DataFrame({"week": np.tile(weeks, 4), "shop": np.repeat(list("abcd"), 60)})
    table.assign(y=rng.normal(size=(4, 60)).cumsum(1).ravel()).to_csv("t.csv", index=False)
    widths, explained = [], row_details.explain_rows

    def summed(*arguments):
        widths.append((shares := explained(*arguments)).sum(axis=1))
        return shares

    monkeypatch.setattr(row_details, "explain_rows", summed)
    keys = "data.time=week", "data.series=[shop]", "data.horizon=4", "model.effort=quick"
    canet_command(*RUN, *keys, "trainer.max_epochs=1")
    rows = pd.read_csv("run/predictions.csv").set_index("row")
    assert rows["step"].tolist() == [1, 2, 3, 4] * 12  # three horizons
    np.testing.assert_allclose(pd.concat(widths)[rows.index], rows["upper"] - rows["lower"], 1e-4)
    assert "history" in set(pd.read_csv("run/shares.csv")["column"])


@pytest.mark.slow
def test_many_long_rows_leave_the_page_under_a_megabyte(canet_command):
    rng = np.random.default_rng(0)
    labels = [f"{n} " + "<北京>" * 22 for n in range(3)]
    table = pd.DataFrame({f"column {n}": rng.choice(labels, 3000) for n in range(12)})
    table["note"] = [" ".join(f"w{n}" for n in rng.integers(500, size=9)) for _ in range(3000)]
    table.assign(y=rng.standard_normal(3000)).to_csv("t.csv", index=False)
    out = canet_command(*FOREST, "data.test_share=0.8", "data.texts=[note]").out
    assert re.search(r"note: .*text", out)
    assert Path("run/report.html").stat().st_size < 1_000_000
    assert len(listed()["rows"]) > 50
    assert "of the 2,400 test rows" in Path("run/report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deliveries")
    deliveries().to_csv(folder / "t.csv", index=False)
    assert run_in(folder, *FOREST) == 0
    return folder / "run"


@needs_browser
@pytest.mark.slow
def test_rows_can_be_searched_sorted_and_chosen(run, page):
    rows = pd.read_csv(run / "predictions.csv").set_index("row").join(deliveries()[[SHOP, "km"]])
    page.goto((run / "report.html").as_uri())
    count, chosen = page.locator("#rows-count"), page.locator("#rows-chosen")

    page.locator("#rows-table").get_by_role("button", name="km").press("Enter")
    shown = page.locator("#rows-table td:last-child").all_inner_texts()
    assert list(map(float, shown)) == sorted(rows["km"])[:12]
    for query, wanted in {"km >= 100": rows["km"] >= 100, "ONERROR": rows[SHOP] == HOSTILE}.items():
        page.get_by_label("Search").fill(query)
        assert count.inner_text().endswith(f" of {wanted.sum()} rows")

    page.locator("#rows-table td button").first.press("Enter")
    page.keyboard.press("ArrowDown")
    second = rows[wanted].sort_values("km", kind="stable").iloc[1]
    assert chosen.locator("h3").inner_text() == f"Row {second.name}"
    outcome = re.search(r"The outcome, (\S+), is", chosen.inner_text())[1]
    assert float(outcome) == pytest.approx(second["y"], abs=0.051)
    assert chosen.locator("li").first.inner_text().startswith(f"{SHOP} = </script><img")
    assert page.locator("b, u, img").count() == 0
    assert page.evaluate(CUT_OFF) == []
    page.get_by_label("Search").fill("nowhere")
    assert count.inner_text() == "No row matches."


@needs_browser
@pytest.mark.slow
@pytest.mark.parametrize("page", [390], indirect=True)
def test_the_search_reads_the_tables_own_names_and_values(page, tmp_path):
    people = [
        (45_000, "male", "true", "2024-01-31", 18, "salt and pepper"),
        (30_000, "female", "false", "2024-02-01", 180, "北京店"),
        (1_200.5, "female", "true", "2025-03-05", 1.8, None),
    ]
    rows = [[n, y, 0, 40_000, 9, 0.9, None, None, *own] for n, (y, *own) in enumerate(people)]
    columns = ["Sex", "smoker", "seen", "age>x", "note"]
    browsed = {"target": "charges", "columns": columns, "rows": rows, "unexplained": ""}
    write_page(tmp_path / "report.html", "page.html", sections=[Section("", browsed=browsed)])
    page.goto((tmp_path / "report.html").as_uri())

    def search(query):
        page.get_by_label("Search").fill(query)
        found = "".join(page.locator("#rows-table td button").all_inner_texts())
        return found, page.locator("#rows-hint").text_content()

    for query, found in {
        "smoker = yes": "02",
        "SMOKER==No": "1",
        "charges > 30000": "0",
        "charges >= $30,000": "01",
        "outcome = 1200.5": "2",
        "male": "0",
        "female yes": "2",
        "sex != 'male'": "12",
        "smoker = yes and charges < 2e3": "2",
        "female & age>x > 2": "1",
        "seen >= 2024-02": "12",
        "note = salt and pepper": "0",
        "18": "0",
        "北京": "1",
        "charges > 1e9": "",
    }.items():
        assert search(query) == (found, ""), query
    for query, hint in {
        "charges > lots": "cannot be read",
        "sex = m": "male, female",
        "bmi > 30": "Sex, smoker",
        "fem": "whole words",
    }.items():
        found, shown = search(query)
        assert not found and hint in shown, query
