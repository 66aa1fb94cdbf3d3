"""The search for failing rows: its power and its false alarms, in simulation."""

import numpy as np
import pandas as pd
import pytest

from canet import CaNetError
from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules
from canet.evaluation.findings import diagnose
from canet.evaluation.variables import named_groups, table_variables

ROWS = 5_000
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "Store": RNG.choice([f"Shop {number}" for number in range(50)], ROWS),
        "temperature": RNG.uniform(-10, 40, ROWS).round(1),
        "age": RNG.integers(20, 70, ROWS),
        "plan": RNG.choice(["basic", "Gold", "plus", "team", "trial"], ROWS),
        "income": RNG.lognormal(size=ROWS),
    }
)
ENCODER = Encoder.fit(TABLE)


def findings(noise, audit=(), **more):
    """For intervals that hold 90% of standard normal noise."""
    centre = TABLE["income"]
    rows = pd.DataFrame({"prediction": centre, "lower": centre - 1.645, "upper": centre + 1.645})
    return diagnose(ENCODER, TABLE, rows.assign(y=centre + noise, **more), 0.9, audit)["findings"]


def normal(seed, size=ROWS):
    return np.random.default_rng([seed, 1]).standard_normal(size)


@pytest.mark.parametrize(
    ("faulty", "named"),
    [
        (TABLE["Store"] == "Shop 7", "Store is Shop 7"),
        (TABLE["temperature"] > 37.5, r"temperature above 37(\.\d)?"),
        (
            (TABLE["plan"] == "Gold") & (TABLE["age"] >= 60),
            "plan is Gold and age above 59|age above 59 and plan is Gold",
        ),
    ],
    ids=["category", "threshold", "pair"],
)
def test_a_group_with_four_times_the_noise_is_named_and_nothing_else(faulty, named):
    found = [findings(normal(seed) * np.where(faulty, 4, 1))["group"] for seed in range(10)]
    assert sum(len(groups) == 1 and groups.str.fullmatch(named).all() for groups in found) >= 9


@pytest.mark.slow
def test_sound_intervals_seldom_get_a_finding():
    assert sum(len(findings(normal(seed))) > 0 for seed in range(200)) <= 10


def test_a_units_shared_luck_is_no_finding():
    stores = pd.factorize(TABLE["Store"])[0]
    noises = [0.9 * normal(seed, 50)[stores] + 0.436 * normal(seed + 99) for seed in range(20)]
    assert sum(len(findings(noise, unit=stores)) > 0 for noise in noises) <= 1
    assert len(findings(noises[0]))  # Counted as rows, they look like one.


def test_a_level_that_is_missed_everywhere_blames_no_group():
    assert findings(2 * normal(0)).empty


def test_named_groups_are_always_reported():
    audited = findings(normal(0), ["plan", "plan=gold&age>=60"]).set_index("group")
    own = (TABLE["plan"] == "Gold") & (TABLE["age"] >= 60)
    assert len(audited) == 6
    expected = own.sum(), np.mean(np.abs(normal(0)[own]) <= 1.645)
    assert tuple(audited.loc["plan is Gold and age above 59", ["rows", "cp"]]) == expected
    assert findings(normal(0), ["plan=Platinum"])[["group", "rows"]].values.tolist() == [
        ["plan is Platinum", 0]
    ]
    with pytest.raises(CaNetError, match="did you mean 'plan'"):
        findings(normal(0), ["plna"])


@pytest.mark.parametrize(
    ("read", "said"),
    [(["Store"], "text, which also names the units"), ([], "left out: names the units")],
)
def test_a_text_that_names_the_units_is_audited_whether_or_not_its_words_help(read, said):
    encoder = Encoder.fit(TABLE, ColumnRules.parse({"texts": ["Store"]}))
    encoder = encoder.without_labels("Store").reading_texts(read, "that did not help")
    assert encoder.describe()["Store"] == said
    ((shop,),) = named_groups("Store=Shop 7", table_variables(TABLE, encoder))
    assert (shop.holds() == (TABLE["Store"] == "Shop 7")).all()
