import numpy as np
import pandas as pd
import pytest
from samples import houses

from canet import CaNetError
from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules


def test_encoding_by_hand():
    encoder = Encoder.fit(pd.DataFrame({"n": [1, 3, None, None], "c": ["b", "a", "A ", "b"]}))
    matrix, novelty = encoder.transform(pd.DataFrame({"C": ["B", "z"], "n": [3, None]}))
    assert matrix.tolist() == [[1, 0, 0, 1], [0, 1, 0, 0]]  # n, n is blank, c is a, c is b
    assert novelty.counts == {"unseen": 1}


def test_it_says_what_it_made_of_each_column():
    table = houses(60).assign(
        parcel_id=range(700, 760), street=[f"road {n}" for n in range(60)], one=1, nothing=None
    )
    rules = ColumnRules.parse({"drop": "price", "categories": ["garden"]})
    assert Encoder.fit(table, rules).describe() == {
        "area": "number",
        "town": "category, 3 values",
        "garden": "category, 2 values",
        "sold": "date",
        "price": "left out: dropped as asked",
        "parcel_id": "left out: looks like an identifier",
        "street": "left out: looks like an identifier",
        "one": "left out: constant",
        "nothing": "left out: empty",
    }
    kept = Encoder.fit(table, ColumnRules.parse({"numbers": ["parcel_id"]}))
    assert kept.describe()["parcel_id"] == "number"


def test_a_code_is_one_category_however_it_was_saved():
    rules = ColumnRules.parse({"categories": ["code"]})
    encoder = Encoder.fit(pd.DataFrame({"code": ["020", "020", "060", "060"]}), rules)
    matrix, novelty = encoder.transform(pd.DataFrame({"code": [20.0, 60.0]}))
    assert (matrix.tolist(), novelty.counts) == ([[1, 0], [0, 1]], {})


def test_rare_categories_are_pooled():
    table = pd.DataFrame({"c": [f"k{n}" for n in np.arange(900) % 300]})
    assert Encoder.fit(table).describe() == {"c": "category, 300 values, the 200 rarest pooled"}


def test_a_missing_column_is_named():
    with pytest.raises(CaNetError, match="lacks the column 'area'.*did you mean 'areas'"):
        Encoder.fit(houses(30)).transform(houses(5).rename(columns={"area": "areas"}))


def test_a_few_plain_rows_are_encoded_as_they_are_among_many():
    table = pd.DataFrame({"a": np.random.default_rng(0).random(2000), "b": np.arange(2000) % 7})
    encoder = Encoder.fit(table)
    table.loc[3, "a"], table.loc[5, "a"] = 99, np.nan
    whole = encoder.transform(table)[0]
    for rows, unusual in ((slice(3), {}), (slice(4), {"far": 1}), (slice(4, 6), {"blank": 1})):
        matrix, novelty = encoder.transform(table[rows])
        assert np.array_equal(matrix, whole[rows])
        assert novelty.counts == unusual
