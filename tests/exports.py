"""A table with every kind of column, and what an export of its model must answer."""

import numpy as np
import pandas as pd
from samples import houses

REQUESTS = (
    {},
    {"level": 0.6},
    {"side": "upper"},
    {"within": "10%", "accept": 0.7},
    {"within": "25"},
)


def listings(rows, seed=0):
    """The codes 007 and 7 differ, and so do 1.1 and 1.10."""
    rng, table = np.random.default_rng(seed), houses(rows, seed)
    codes, words = {"007": 0, "7": 90, "1.1": 30, "1.10": -60}, "old new big sunny quiet dark view"
    table["code"] = rng.choice(list(codes), rows)
    table["rooms"] = rng.integers(1, 7, rows)
    table["sold"] = table["sold"].dt.strftime("%Y-%m-%d")
    table["note"] = [" ".join(rng.choice(words.split(), 5)) for _ in range(rows)]
    table["price"] += table["code"].map(codes) + 50 * table["note"].str.contains("sunny")
    return table


def new_listings():
    """Each column is blank in one row, and the last row is all blank."""
    rows = listings(12, seed=1).drop(columns="price").astype({"garden": object})
    blank = np.eye(*rows.shape, dtype=bool)
    blank[-1] = True
    return rows.mask(blank)


def assert_same(found, expected, rtol=1e-9):
    """An export has the column ``accepted`` even where it was not asked for."""
    found = pd.DataFrame(found)
    if "accepted" in found and "accepted" not in expected:
        assert found.pop("accepted").isna().all()
    assert list(found) == list(expected)
    np.testing.assert_allclose(found.astype(float), expected.astype(float), rtol=rtol)
