import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import norm, t

from canet.evaluation.evaluation import Evaluation
from canet.evaluation.words import coverage_in_words, skill_in_words
from canet.metrics.clusters import CLUSTER_COLUMNS, Clusters
from canet.metrics.groups import by_group
from canet.metrics.intervals import hits, score
from canet.metrics.verdict import Observed


def scored(y, **columns):
    reach = norm.ppf(0.95)
    return pd.DataFrame({"y": y, "lower": -reach, "upper": reach, "coverage": 0.9} | columns)


def test_the_variance_is_that_of_the_units_means():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((30, 1)) + rng.standard_normal((30, 8))
    worth = Clusters(np.repeat(np.arange(30), 8), "units").effective_rows(values.ravel())
    margin = t.ppf(0.975, 29) * values.mean(axis=1).std(ddof=1) / np.sqrt(30)
    assert norm.ppf(0.975) * values.std() / np.sqrt(worth) == pytest.approx(margin)


@pytest.mark.parametrize(("column", "memory"), [("unit", 0), ("moment", 0.7)])
def test_limits_hold_the_truth_where_counting_rows_does_not(column, memory):
    rng, index, held = np.random.default_rng(0), np.repeat(np.arange(100), 10), []
    for shared in lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_normal((200, 100))):
        hit = hits(scored(0.9 * shared[index] + np.sqrt(0.19) * rng.standard_normal(1000)))
        both = Clusters(index, CLUSTER_COLUMNS[column]), Clusters(np.arange(1000), "rows")
        held.append([o.low <= 0.9 <= o.high for o in (Observed.of(hit, c) for c in both)])
    clustered, naive = np.mean(held, axis=0)
    assert clustered > 0.9 and naive < 0.7


def test_one_bad_unit_is_no_finding_and_few_units_are_no_verdict():
    rows = scored(np.repeat([5, 0, 0, 0], 100), unit=np.repeat(np.arange(4), 100))
    kinds = {"kind": np.array(["all"] * 400)}
    assert by_group(rows.drop(columns="unit"), kinds, 0.9)["finding"].all()
    assert by_group(rows, kinds, 0.9)[["units", "finding"]].to_numpy().tolist() == [[4, False]]
    assert "too few units" in coverage_in_words(Evaluation(rows, 0.9), "these")


def test_noticing_that_the_level_is_missed_is_no_skill():
    rng = np.random.default_rng(0)
    rows = scored(3 * rng.standard_normal(2000), coverage=rng.uniform(0.6, 0.7, 2000))
    metrics = score(rows, 0.9, 1)
    assert metrics["brier_skill"] < 0 < metrics["brier_skill_level"]
    assert "has no skill" in skill_in_words(Evaluation(rows, 0.9))
