"""The one evaluation, and its words, on rows made by hand."""

import numpy as np
import pandas as pd
import pytest

from canet.data.tables.encoding import Encoder
from canet.evaluation.evaluation import Evaluation, TableEvaluation
from canet.evaluation.words import coverage_in_words, skill_in_words
from canet.model.additions import Additions
from canet.report.headline import headline
from canet.report.next_step import next_step
from canet.report.tolerance_words import right_in_words

RUN = {"level": 0.9, "model": "canet", "warnings": [], "target": "y", "scored_on": "these"}
NO_FINDINGS = pd.DataFrame(columns=["kind", "rows", "cp", "cp_high"])


def scored(hits, misses, **columns):
    y = np.repeat([0.5, 2.0], [hits, misses])
    bounds = {"lower": -1.0, "upper": 1.0, "prediction": 0.0, "coverage": 0.9}
    return pd.DataFrame({"y": y} | bounds | columns)


def test_the_figures_are_those_worked_by_hand():
    evaluation = Evaluation(scored(90, 10), 0.9, target_sd=4)
    # Wilson's limits for 90 of 100; and ten misses by 1, each of which costs 2 / 0.1.
    assert evaluation.coverage[:3] == pytest.approx((0.9, 0.8256, 0.9448), abs=1e-4)
    expected = {"cp": 0.9, "iw": 2, "iw_std": 0.5, "interval_score": 4, "mae": 0.65, "ece1": 0}
    assert {name: evaluation.metrics[name] for name in expected} == pytest.approx(expected)
    assert evaluation.metrics is evaluation.metrics


@pytest.mark.parametrize(
    ("rows", "verdict", "words"),
    [
        (scored(85, 15), "holds", "agrees with"),
        (scored(84, 16), "short", "falls short of"),
        (scored(95, 5), "holds", "agrees with"),
        (scored(96, 4), "over", "exceeds"),
        (scored(84, 16, unit=np.arange(100) % 4), "unknown", "too few units"),
        (scored(4, 96, unit=np.arange(100) % 4), "short", "falls short of"),
        (scored(84, 16, weight=np.repeat([2, 1], [84, 16])), "holds", "by weight, which agrees"),
    ],
)
def test_the_headline_the_advice_and_the_accepted_rows_give_one_verdict(rows, verdict, words):
    evaluation, run = Evaluation(rows, 0.9), RUN | {"test_rows": 100}
    assert evaluation.verdict == verdict
    assert words in coverage_in_words(evaluation, "these")
    assert headline(evaluation, run, NO_FINDINGS)[0] == coverage_in_words(evaluation, "these")
    command = next_step(evaluation, run, NO_FINDINGS, Additions()).command
    assert ("model.calibration=split" in command) == (verdict == "short")
    (accepted,) = right_in_words(rows.assign(accepted=True), 0.9)
    assert words.removeprefix("by weight") in accepted


@pytest.mark.parametrize(
    ("rows", "verdict", "words"),
    [
        (scored(90, 10, coverage=np.nan), "absent", "gives no coverage estimate"),
        (scored(90, 10), "constant", "every row gets 90.0%"),
        (scored(96, 4, coverage=np.linspace(1, 0, 100)), "few outcomes", "so few misses"),
        (
            scored(90, 10, coverage=np.linspace(1, 0, 100), unit=np.arange(100) % 4),
            "few clusters",
            "so few units",
        ),
        (scored(90, 10, coverage=np.repeat([1, 0.1], [90, 10])), "better", "has skill"),
        (scored(90, 10, coverage=np.repeat([0.1, 1], [90, 10])), "worse", "do not rely"),
        (scored(90, 10, coverage=np.tile([0.89, 0.91], 50)), "unclear", "no clear skill"),
    ],
)
def test_the_skill_of_the_estimate(rows, verdict, words):
    evaluation = Evaluation(rows, 0.9)
    assert evaluation.skill.verdict == verdict and words in skill_in_words(evaluation)


def test_without_a_test_the_headline_gives_the_coverage_of_the_metrics():
    evaluation = Evaluation(scored(3, 1, weight=[1, 1, 1, 5]), 0.9)
    assert evaluation.metrics["cp"] == 3 / 8
    assert "held 37.5% of" in headline(evaluation, RUN | {"test_rows": 0}, NO_FINDINGS)[0]


def test_the_failing_rows_are_found_by_their_place_in_the_table():
    table = pd.DataFrame({"shop": ["c"] * 50 + ["a"] * 160 + ["b"] * 40})
    rows = scored(160, 40).set_axis(range(50, 250))
    evaluation = TableEvaluation(rows, 0.9, features=table, encoder=Encoder.fit(table))
    found = evaluation.findings[["group", "rows", "cp"]]
    assert found.to_numpy().tolist() == [["shop is b", 40, 0]]
    tables = evaluation.tables(table.index + 1000)
    assert tables["findings"] is evaluation.findings
    assert tables["worst_rows"]["(row)"].tolist() == list(range(1210, 1220))


@pytest.mark.parametrize(
    ("run", "advice", "needs_a_file"),
    [
        ({}, "Next, look ahead:", False),
        (
            {"tolerance": {"by_row": True}},
            "Next, fill in; new.csv stands for your file of them:",
            True,
        ),
    ],
)
def test_a_source_gives_its_own_sentences_and_advice(run, advice, needs_a_file):
    evaluation, run = Evaluation(scored(90, 10), 0.9), RUN | {"test_rows": 100} | run
    own = Additions(verdict=["It beats a guess."], use="fill in", use_without_a_file="look ahead")
    assert headline(evaluation, run, NO_FINDINGS, own.verdict)[1] == "It beats a guess."
    step = next_step(evaluation, run, NO_FINDINGS, own)
    assert step.advice == advice and ("input=" in step.command) == needs_a_file


def test_the_share_of_the_variation_is_of_widths_and_not_of_their_ranks():
    width = np.repeat([1.0, 2.0, 2.0, 50.0], [100, 98, 1, 1])
    table = pd.DataFrame({"shop": ["a"] * 100 + ["b"] * 100})
    rows = scored(200, 0, lower=0.0, upper=width)
    evaluation = TableEvaluation(rows, 0.9, features=table, encoder=Encoder.fit(table))
    (explained,) = evaluation.tables(table.index)["widths"]["explained"]
    # The sums of squares within the shops and in all, each over its degrees of freedom.
    assert explained == pytest.approx(1 - (2280.96 / 198) / (2390.48 / 199))


@pytest.mark.parametrize(
    ("factor", "spread", "why"),
    [(1.12, 1, "12% above"), (0.85, 1, "15% below"), (1, 2, "no longer fits these rows")],
)
def test_a_change_in_all_rows_is_not_blamed_on_the_group_that_shows_it_most(factor, spread, why):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"town": rng.choice(list("abcd"), 4000)})
    noise = np.where(table["town"] == "a", 5, 6)
    y = 100 * factor + spread * noise * rng.standard_normal(4000)
    reach = 1.645 * noise * np.where(table["town"] == "a", 0.5, 1)
    rows = pd.DataFrame({"y": y, "lower": 100 - reach, "upper": 100 + reach, "prediction": 100})
    evaluation = TableEvaluation(rows, 0.9, features=table, encoder=Encoder.fit(table))
    run = RUN | {"tested_model": "m", "settings": {"input": "may.csv"}}
    step = next_step(evaluation, run, evaluation.findings, Additions())
    assert why in step.advice and "refit on recent rows" in step.advice
    assert step.command == "canet task=update load=m input=may.csv"
