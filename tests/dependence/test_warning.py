"""The warning of a fit that was not told of units or of time."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from samples import quick_regressor

from canet.baselines.nnkcde import NNKCDE
from canet.data.sets.examples import houses
from canet.dependence import blocked
from canet.errors import CaNetWarning, DependenceWarning


def visits(units=80, each=8, offset=1.5, seed=0):
    rng = np.random.default_rng(seed)
    unit = rng.permutation(np.repeat(np.arange(units), each))
    X = pd.DataFrame({"dose": rng.normal(size=len(unit)), "mass": rng.normal(size=units)[unit]})
    y = X["dose"] + offset * rng.normal(size=units)[unit] + 0.5 * rng.normal(size=len(unit))
    return X.assign(patient=[f"P{number}" for number in unit]), y


def days(wander=0.3, n=600):
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=n), "x": rng.normal(size=n)})
    return X, X["x"] + wander * rng.normal(size=n).cumsum() + 0.5 * rng.normal(size=n)


def said(X, y, **columns):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        NNKCDE(max_neighbours=20, level=0.9, columns=columns).fit(X, y)
    return [str(each.message) for each in caught if each.category is DependenceWarning]


def covered(message):
    return int(re.search(r"a trial on [a-z ]+ covers (\d+)%", message)[1])


def test_units_are_named_in_one_line_with_the_way_out():
    (message,) = said(*visits())
    assert 'data.group=patient (in Python, columns={"group": "patient"})' in message
    assert covered(message) < 70 and "\n" not in message
    assert issubclass(DependenceWarning, CaNetWarning)
    assert said(*visits()) == [message]


def test_a_unit_may_be_a_number_with_any_name_or_be_left_out():
    X, y = visits()
    numbered = X.drop(columns="patient").assign(pig=X["patient"].str[1:].astype(int))
    assert "data.group=pig " in said(numbered, y)[0]
    assert "data.group=patient " in said(X, y, drop=["patient"])[0]
    assert """'data.group="lab rat"' """ in said(X.rename(columns={"patient": "lab rat"}), y)[0]


def test_small_units_are_found_in_a_sample_of_a_large_table(monkeypatch):
    monkeypatch.setattr(blocked, "_MOST_ROWS", 300)
    assert "data.group=patient " in said(*visits(units=1000, each=3))[0]


@pytest.mark.parametrize("name", ["date", "year", "week"])
def test_a_wandering_level_names_the_time(name):
    X, y = days()
    steps = np.arange(len(y)) // 10
    moments = {"date": X.pop("date").astype(str), "year": 1960 + steps, "week": steps}
    (message,) = said(X.assign(**{name: moments[name]}), y)
    assert f"data.time={name} " in message and covered(message) < 80


def test_columns_that_could_be_keys_are_quiet_if_errors_ignore_them():
    assert not said(*days(wander=0))
    for seed in range(3):
        assert not said(*visits(offset=0, seed=seed))


def test_ordinary_features_are_quiet_however_much_they_matter():
    rng, n = np.random.default_rng(0), 1200
    shares = 1 / np.arange(1, 61)
    area, make, town = rng.integers(8, size=n), rng.integers(30, size=n), rng.integers(60, size=n)
    country = rng.choice(60, n, p=shares / shares.sum())
    labels = {"area": area, "make": make, "country": country}
    X = pd.DataFrame({name: [f"v{code}" for code in codes] for name, codes in labels.items()})
    X = X.assign(rooms=town, year_built=rng.integers(1900, 2020, n))
    effects = sum(rng.normal(size=60)[codes] for codes in labels.values())
    assert not said(X, effects + X["rooms"] / 5 + X["year_built"] / 10 + rng.normal(size=n))


def test_copies_of_rows_are_no_units():
    X, y = visits(units=100, each=1)
    rows = np.repeat(np.arange(100), 4)
    assert not said(X.iloc[rows], y.iloc[rows])


def test_a_key_skips_the_check():
    assert not said(*visits(units=120), group="patient")
    assert not said(*days(), time="date")


def test_a_failed_check_does_not_cost_the_fit(monkeypatch):
    calls = []

    def fail(*arguments, **_):
        calls.append(arguments)
        raise MemoryError

    monkeypatch.setattr(blocked, "_predict", fail)
    assert not said(*visits())
    assert calls


def test_units_with_more_labels_than_indicators_are_still_warned_of():
    rng = np.random.default_rng(0)
    units, x = np.arange(1500) // 6, rng.standard_normal(1500)
    table = pd.DataFrame({"x": x, "patient": [f"p{unit}" for unit in units]})
    y = x + 2 * rng.standard_normal(250)[units] + 0.5 * rng.standard_normal(1500)
    with pytest.warns(CaNetWarning, match="cluster by 'patient'"):
        quick_regressor(epochs=1, effort="quick", calibration="split").fit(table, y)


def test_a_description_that_recurs_names_no_unit_but_a_name_in_words_may():
    table = houses(1_200, seed=0)
    assert not said(table.drop(columns="price"), table["price"])
    X, y = visits(units=125)
    words = ["Alder", "Birch", "Cedar", "Hazel", "Rowan"]
    names = [f"{a} {b}wood {c}field" for a in words for b in words for c in words]
    (message,) = said(X.assign(patient=[names[int(p[1:])] for p in X["patient"]]), y)
    assert "'patient'" in message
