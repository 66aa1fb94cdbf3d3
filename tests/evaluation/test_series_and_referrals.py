"""Series that fail, and the causes of referrals, on rows made by hand."""

import numpy as np
import pandas as pd
import pytest

from canet import Dataset
from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules
from canet.evaluation.evaluation import TableEvaluation
from canet.evaluation.findings import check_audit
from canet.experiments.scoring.referrals import referral_tables
from canet.experiments.scoring.series import by_series

BOUNDS = {"lower": -1.0, "upper": 1.0, "prediction": 0.0, "coverage": 0.9}


def shops(keys, audit=()):
    """Tea in shop 7 is missed by 1 in every second week, and all else in every twentieth."""
    levels = [range(60), range(1, 21), ["tea", "jam"]]
    table = pd.MultiIndex.from_product(levels, names=["week", "shop", "item"]).to_frame(False)
    if "item" not in keys:
        table = table[table.pop("item") == "tea"].reset_index(drop=True)
    bad = (table["shop"] == 7) & (table.get("item", "tea") == "tea")
    missed = (table["week"] + table["shop"]) % np.where(bad, 2, 20) == 0
    naive = {"naive_lower": -3.0, "naive_upper": 3.0, "naive_prediction": 0.0}
    rows = pd.DataFrame({"y": 2.0 * missed, "moment": table["week"]} | BOUNDS | naive)
    columns = {"time": "week", "horizon": 4, "series": keys}
    check_audit(table, columns, audit)
    encoder = Encoder.fit(table, ColumnRules.parse(columns))
    return TableEvaluation(rows, 0.9, features=table, encoder=encoder, audit=audit)


@pytest.mark.parametrize(("keys", "name"), [(["shop"], "7"), (["shop", "item"], "7, tea")])
def test_a_failing_series_is_found_and_leads_the_table(keys, name):
    evaluation = shops(keys, ["shop"])
    findings = evaluation.findings.set_index("kind")
    assert findings.loc[["found"], ["rows", "cp"]].to_numpy().tolist() == [[60, 0.5]]
    assert findings.loc["found", "by"] in ("", *keys) and len(findings.loc["audited"]) == 20
    contents, (line,) = by_series(evaluation)
    first = contents.tables["by_series"].iloc[0]
    # A width of 2, and half of the rows pay 2 / 0.1; the naive interval is 6 wide, and holds all.
    figures = first[["rows", "cp", "interval_score", "naive_interval_score", "score_ratio"]]
    assert first["series"] == name and figures.tolist() == pytest.approx([60, 0.5, 12, 6, 2])
    assert f"series is {name}, with 50% of 60 rows" in line and "1 falls short" in line


def test_referrals_are_traced_to_a_phrase_and_a_threshold():
    rng = np.random.default_rng(0)
    words = [f"word{n}" for n in range(60)]
    damaged, age = rng.random(500) < 0.15, rng.integers(100, size=500)
    notes = [
        " ".join([*rng.choice(words, 3), "water damage" if own else "", *rng.choice(words, 3)])
        for own in damaged
    ]
    table = pd.DataFrame({"note": notes, "age": age, "size": rng.random(500)})
    rows = pd.DataFrame({"y": 0.0, "accepted": ~damaged & (age <= 92)} | BOUNDS)
    data = Dataset("t", table, rows["y"], np.arange(0), np.arange(500))
    encoder = Encoder.fit(table, ColumnRules(texts=["note"]))
    groups = referral_tables(encoder, data, rows)["referrals"]
    assert groups.loc[groups["searched"], ["group", "rows", "referred"]].to_numpy().tolist() == [
        ["note has “water damage”", damaged.sum(), 1],
        ["age above 92", (age > 92).sum(), 1],
    ]
