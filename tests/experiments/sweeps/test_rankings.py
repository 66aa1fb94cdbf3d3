"""A sweep's best setting and its tests across tables, against values worked by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from canet.experiments.sweeps.choice import choose, with_misses
from canet.experiments.sweeps.comparison import compare, deciding
from canet.experiments.sweeps.ranking import holm, rankings, write_rankings
from canet.report.contests import entered, split_keys
from canet.report.rankings import tables_needed
from canet.report.recommendation import BestSetting, recommend

KEYS = ["data.name", "data.split", "model"]


def job(table, model, score, split=0, **more):
    facts = {"data": table, "target": "y", "target_sd": 1.0, "level": 0.9, "split": split}
    facts |= {"model": model, "generator": None, "train_rows": 80, "test_rows": 20, "missed": False}
    facts["choice_metric"] = "interval_score"
    line = {"data.name": table, "data.split": str(split), "model": model, "status": "failed"}
    line["folder"] = f"{table}-{model}-{split}"
    if score is None:
        return line | {"run.missed": False}
    figures = {"interval_score": score, "iw_std": score, "cp": 0.9, "ece1": 0.0, "status": "done"}
    figures |= {"val_interval_score": 1.0, "val_cp": 0.9}
    return line | figures | {f"run.{name}": value for name, value in facts.items()} | more


def sweep(lines, keys=KEYS):
    return entered(pd.DataFrame(lines), keys)


def across(scores):
    return [
        job(f"t{at}", model, score)
        for at, row in enumerate(scores)
        for model, score in zip("abc", row, strict=True)
    ]


def ranks_of(lines, metric="interval_score_std"):
    (ranking,) = rankings(sweep(lines))
    return ranking.ranks.set_index(["metric", "setting"]).loc[metric].sort_index()


def test_what_a_forecaster_reads_is_a_choice_and_its_horizon_a_problem():
    jobs = pd.DataFrame({"data.horizon": ["7", "14"], "data.holidays": ["GB", "null"]})
    assert split_keys(jobs, list(jobs)) == (["data.horizon"], ["data.holidays"])


def test_holms_correction():
    # Sorted, they are multiplied by 4, 3, 2 and 1, and may not fall.
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm(np.array([0.6, 0.7])).tolist() == [1, 1]


def test_the_tests_agree_with_hand_worked_values(tmp_path):
    # a is first on all eight tables. b beats c but for the two tables with the least gaps.
    gaps = [-0.1, -0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]
    (ranking,) = rankings(sweep(across([(1 - n / 100, 2, 2 + gap) for n, gap in enumerate(gaps)])))
    assert ranking.deciding["mean_rank"].tolist() == [1, 2.25, 2.75]
    statistic = 12 * 8 / (3 * 4) * (1 + 0.25**2 + 0.75**2)
    assert ranking.deciding["friedman_statistic"][0] == pytest.approx(statistic)
    assert ranking.deciding["friedman_p"][0] == pytest.approx(math.exp(-statistic / 2))
    # Five of the 256 sets of signs have a rank sum of at most 3: {}, {1}, {2}, {3} and {1, 2}.
    assert (256 * ranking.deciding_pairs["p_value"]).tolist() == pytest.approx([2, 2, 10])
    assert (256 * ranking.deciding_pairs["p_holm"]).tolist() == pytest.approx([6, 6, 10])
    assert ranking.ties() == [] and "3 of 3 pairs differ" in ranking.as_text()
    write_rankings([ranking], tmp_path)
    assert (tmp_path / "critical_difference.pdf").read_bytes().startswith(b"%PDF")
    assert r"model=b & 2.25 & 2.25 & 0 & 0.0234 \\" in (tmp_path / "ranks.tex").read_text()


def test_the_tests_agree_with_scipy():
    scores = np.random.default_rng(0).random((15, 3)).round(1) + np.array([1, 2, 2])
    (ranking,) = rankings(sweep(across(scores)))
    found = ranking.deciding["friedman_p"][0]
    assert found == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    for pair in ranking.deciding_pairs.itertuples():
        one, other = (scores[:, "abc".index(name[-1])] for name in (pair.setting, pair.other))
        assert pair.p_value == pytest.approx(stats.wilcoxon(one, other).pvalue)
    assert ranking.ties() == [(1, 2)]


@pytest.mark.parametrize("tables", [6, 7])
def test_too_few_tables_are_said_to_be_so(tables):
    assert [tables_needed(settings) for settings in (2, 3, 4)] == [6, 7, 8]
    (ranking,) = rankings(sweep(across(np.outer(np.arange(1, tables + 1), [1, 2, 3]))))
    cannot = (ranking.pairs["p_holm"] > 0.05).all()
    assert ("too few for any pairwise test" in ranking.as_text()) == cannot == (tables == 6)


def test_a_setting_that_misses_the_level_does_not_win_on_width():
    lines = [each | {"run.missed": each["model"] == "a"} for each in across([(1, 2, 3)] * 2)]
    assert ranks_of(lines, "iw_std")["mean_rank"].tolist() == [3, 1, 2]
    assert ranks_of(lines)["missed"].tolist() == [2, 0, 0]
    assert "model=a †" in rankings(sweep(lines))[0].as_text()


def test_a_failure_ranks_last_and_a_setting_that_did_not_run_is_named():
    lines = across([(1, 2, 3), (None, 2, 3)])
    assert ranks_of(lines)[["mean_rank", "failed"]].T.values.tolist() == [[2, 1.5, 2.5], [1, 0, 0]]
    (ranking,) = rankings(sweep(lines[:-1] + across([(0,) * 3] * 2 + [(None,) * 3])[-3:]))
    assert (ranking.settings_left_out, ranking.tables_left_out) == (["model=c"], ["data.name=t2"])


def test_a_job_run_again_with_new_code_costs_the_others_no_table():
    # a has a file of its own, and so always another code than b and c.
    lines = [
        job(table, model, score, split, code="#own" if model == "a" else "#old")
        for table in ("t0", "t1")
        for split in (0, 1)
        for score, model in enumerate("abc", 1)
    ]
    lines[0] |= {"code": "#new", "interval_score": 99}
    (ranking,) = rankings(sweep(lines, [*KEYS, "code"]))
    assert ranking.deciding[["setting", "tables", "mean_rank"]].values.tolist() == [
        ["model=a code=#own", 2, 1],
        ["model=b code=#old", 2, 2],
        ["model=c code=#old", 2, 3],
    ]
    assert (ranking.settings_left_out, ranking.tables_left_out) == (["model=a code=#new"], [])


def test_a_table_whose_settings_share_no_split_is_said_to_be_so():
    lines = [*across([(1, 2, 3)] * 3)[:-1], job("t2", "c", 3, split=1)]
    (ranking,) = rankings(sweep(lines))
    assert "y in t2 at level 0.9 (no split has results of every setting" in ranking.as_text()


def test_the_best_settings_command_is_that_of_a_single_run(tmp_path):
    jobs = sweep([job("t", "a", 1), job("t", "b", 2, val_interval_score=2)])
    choices = choose(tmp_path, jobs)
    words = "model=a report=False level=0.9 on_change=rerun jobs_per_gpu=2 objective=iw seed=1"
    origins = {folder: {"overrides": words.split()} for folder in jobs["folder"]}
    advice = recommend(*choices.values(), jobs, compare(jobs, choices), ["model"], origins)
    assert advice.command == "canet model=a level=0.9"


def test_keys_that_follow_the_table_or_the_model_are_no_part_of_a_name():
    lines = [
        line | {"data.drop": line["data.name"], "model.trees": line["model"], "within": within}
        for line in across([(1, 2, 3)] * 2)
        for within in ("1", "2")
    ]
    jobs = sweep(lines, [*KEYS, "data.drop", "model.trees", "within"])
    assert set(jobs["run.setting"]) == {"model=a", "model=b", "model=c"}
    assert jobs["run.task"][0] == "y in t0 at level 0.9 (within=1)"
    assert [each.deciding["tables"][0] for each in rankings(jobs)] == [2, 2]


def write_rows(folder, line, name, widths, misses=0, first=0):
    """The misses lie just outside, so that the score is about the width."""
    rows = pd.DataFrame({"row": first + np.arange(len(widths)), "y": 0.0, "lower": 0.0})
    rows.loc[: misses - 1, "y"] = -1e-9
    (folder / line["folder"]).mkdir(exist_ok=True)
    rows.assign(upper=widths).to_csv(folder / line["folder"] / name, index=False)


@pytest.mark.parametrize(("shared", "best"), [(20, "model=b"), (19, "model=a")])
def test_validation_scores_are_compared_on_shared_rows(tmp_path, shared, best):
    # The rows that a alone holds out are easy. c is the narrowest, but misses the level.
    lines = [job("t", "a", 0.1, val_interval_score=1.4), job("t", "b", 9, val_interval_score=2)]
    lines.append(job("t", "c", 0.1, val_interval_score=0.1))
    write_rows(tmp_path, lines[0], "validation.csv", [3] * 20 + [1] * 80)
    write_rows(tmp_path, lines[1], "validation.csv", [2] * shared)
    write_rows(tmp_path, lines[2], "validation.csv", [0.1] * 100, misses=20)
    (choice,) = choose(tmp_path, sweep(lines)).values()
    assert (choice.setting, choice.on_shared, choice.short) == (best, shared == 20, ["model=c"])


@pytest.mark.parametrize(("step", "missed"), [(0, False), (100, True)])
def test_a_test_row_is_evidence_of_a_miss_only_once(tmp_path, step, missed):
    # Wilson's upper limit for 85% is 90.7% on 100 rows, and 88.6% on 300.
    lines = [job("t", "a", 1, split) for split in range(3)]
    for split, line in enumerate(lines):
        write_rows(tmp_path, line, "predictions.csv", [1] * 100, misses=15, first=step * split)
    assert with_misses(tmp_path, sweep(lines))["run.missed"].tolist() == [missed] * 3


@pytest.mark.parametrize(
    ("others", "words"),
    [
        ([6], "too few to tell whether it is better than the next, model=b"),
        ([6, 6.1, 6.2], "it is better than the next, model=b"),
        ([4, 4.1, 4.2], "it is worse than the next, model=b"),
        ([6, 4, 7], "3 splits cannot tell it from the next, model=b"),
    ],
)
def test_the_best_is_set_against_the_next(tmp_path, others, words):
    lines = [job("t", "b", score, at, val_interval_score=2) for at, score in enumerate(others)]
    jobs = sweep(lines + [job("t", "a", 5, at) for at in range(len(others))])
    choices = choose(tmp_path, jobs)
    pairs = deciding(compare(jobs, choices))
    origins = {folder: {"overrides": []} for folder in jobs["folder"]}
    verdict = recommend(*choices.values(), jobs, pairs, ["model"], origins).verdict
    assert "the best setting is model=a." in verdict and words in verdict
    assert set(pairs["reference"]) == {"model=a"}


def test_a_comparison_counts_the_splits_that_were_paired():
    lines = [job("t", "a", score, split) for split, score in enumerate([1, 2, 3])]
    lines += [job("t", "b", score, split) for split, score in enumerate([2, 1, 6, 50])]
    done = sweep(lines)
    table = compare(done, {done["run.task"].iloc[0]: BestSetting("model=a")})
    other = table.query("metric == 'interval_score_std' and setting == 'model=b'").iloc[0]
    assert other[["splits", "mean", "difference"]].tolist() == [3, 3, 1]
