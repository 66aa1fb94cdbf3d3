"""With no key, each kind of row gets its own interval."""

import copy
import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from samples import covered, quick_regressor, width

import canet
from canet.data.inputs import KNOWN, LATER, NEW

NOISE, STORES = 0.3, 60


def stores(count, each, seed, first=0):
    """A store's effect has the spread 1, and stays the same whatever the seed."""
    rng, store = np.random.default_rng(seed), first + np.repeat(np.arange(count), each)
    effect = np.random.default_rng(99).normal(size=2_000)[store]
    X = pd.DataFrame({"store": [f"branch-{n}" for n in store], "x": rng.normal(size=len(store))})
    return X, X["x"] + effect + NOISE * rng.normal(size=len(store))


def kinds_of(model, rows):
    return model.read(rows).kind.tolist()


@pytest.fixture(scope="module")
def model():
    with warnings.catch_warnings(action="error", category=canet.CaNetWarning):
        return quick_regressor(level=0.9).fit(*stores(STORES, 8, 0))


def test_known_and_new_units_each_hold_the_level(model):
    # Of a normal error, 90% lies within 1.645 standard deviations.
    cases = (stores(STORES, 20, 1), NOISE), (stores(1_000, 1, 1, STORES), np.hypot(1, NOISE))
    for (X, y), sd in cases:
        rows = model.predict_interval(X)
        assert 0.85 < covered(rows, y) < 0.96
        assert rows["coverage"].mean() == pytest.approx(covered(rows, y), abs=0.06)
        assert 0.85 < width(rows) / (2 * 1.645 * sd) < 1.4


def test_a_row_s_kind_is_decided_from_the_row_alone(model):
    labels = ["branch-3", " BRANCH-3", "branch-777", None]
    rows = pd.DataFrame({"store": labels, "x": 0.5})
    assert kinds_of(model, rows) == [KNOWN, KNOWN, NEW, NEW]
    alone = pd.concat([model.predict_interval(rows[at : at + 1]) for at in range(4)])
    pd.testing.assert_frame_equal(model.predict_interval(rows), alone, rtol=1e-5)
    with pytest.raises(canet.CaNetError, match="'store'"):
        model.predict_interval(rows.drop(columns="store"))


def test_quantiles_and_tolerances_follow_the_kind(model):
    rows = pd.DataFrame({"store": ["branch-3", "branch-777"], "x": 0.5})
    known, new = np.diff(np.asarray(model.predict_quantiles(rows, [0.1, 0.9])))[:, 0]
    assert new > 2 * known
    known, new = model.predict_interval(rows, within=0.5)["coverage"]
    assert known > 0.75 and 0.2 < new < 0.5  # In truth, about 0.88 and 0.37.


def test_the_rows_of_a_new_unit_err_together_in_a_total(model):
    def total_width(count, each):
        return width(model.predict_totals(stores(count, each, 2, STORES)[0]))

    # In truth, the ratio is sqrt((25 ** 2 + 25 * 0.09) / (25 * 1.09)) = 4.8.
    assert 3 < total_width(1, 25) / total_width(25, 1) < 6


def test_a_new_store_is_the_reason_for_a_width(model):
    rows = pd.DataFrame({"store": ["branch-3", "branch-777"], "x": 0.5})
    reasons = model.explain(rows)
    assert reasons["a new store"].iloc[0] == 0
    gained = np.diff(model.predict_interval(rows).eval("upper - lower"))[0]
    assert reasons["a new store"].iloc[1] == pytest.approx(gained, rel=0.3)


def test_a_saved_model_knows_its_units_but_lists_none(model, tmp_path):
    with warnings.catch_warnings(action="ignore"):  # of the Gaussian process
        model.save(tmp_path / "model")
    for file in (tmp_path / "model").iterdir():
        assert b"branch" not in file.read_bytes()
    rows = stores(4, 2, 3, STORES - 2)[0]
    loaded = canet.load(tmp_path / "model")
    assert kinds_of(loaded, rows) == [KNOWN] * 4 + [NEW] * 4
    pd.testing.assert_frame_equal(loaded.predict_interval(rows), model.predict_interval(rows))


def test_an_update_with_both_kinds_finds_nothing_to_adapt(model, tmp_path):
    model.write(tmp_path / "model")
    updated = canet.load(tmp_path / "model")
    X, y = stores(2 * STORES, 2, 4)
    with warnings.catch_warnings(action="error", category=canet.CaNetWarning):
        updated.update(X, y)
    for own in (X[: 2 * STORES], X[2 * STORES :]):
        ratio = width(updated.predict_interval(own)) / width(model.predict_interval(own))
        assert ratio == pytest.approx(1, abs=0.15)


def test_an_update_still_knows_the_training_rows(model):
    with pytest.raises(canet.CaNetError, match="training rows"):
        copy.deepcopy(model).update(*stores(STORES, 8, 0))


def test_an_id_of_numbers_is_hashed_too_and_a_blank_one_is_new():
    X, y = stores(30, 8, 0)
    X["store"] = X["store"].str.removeprefix("branch-").astype(int) + 100
    model = quick_regressor(level=0.9, effort="quick").fit(X, y)
    assert [column.name for column in model.schema_.encoder.columns] == ["x"]
    rows = pd.DataFrame({"store": [np.nan, 103, 999], "x": 0.0})
    assert kinds_of(model, rows) == [NEW, KNOWN, NEW]


def test_with_the_key_a_known_unit_still_gets_what_is_known_of_it():
    model = quick_regressor(level=0.9, columns={"group": "store"}).fit(*stores(STORES, 8, 0))
    X, y = stores(STORES, 10, 1)
    known, unnamed = model.predict_interval(X), model.predict_interval(X[["x"]])
    assert width(known) < 0.5 * width(unnamed) and covered(known, y) > 0.85


def test_fixed_traits_tell_units_apart():
    def patients(count, each, seed, first=0):
        X, y = stores(count, each, seed, first)
        traits = np.random.default_rng(5).integers([20, 150, 50], [80, 200, 110], (2_000, 3))
        X[["age", "height", "weight"]] = traits[first + np.repeat(np.arange(count), each)]
        return X.drop(columns="store"), y

    model = quick_regressor(level=0.9).fit(*patients(STORES, 8, 0))
    assert set(model.source_.kinds.units.columns) == {"age", "height", "weight"}
    assert kinds_of(model, patients(2, 1, 1, STORES - 1)[0]) == [KNOWN, NEW]
    X, y = patients(1_000, 1, 1, STORES)
    assert 0.85 < covered(model.predict_interval(X), y) < 0.97


def test_later_rows_are_wider_and_a_new_unit_then_wider_still():
    X, y = stores(30, 16, 0)
    day = np.random.default_rng(1).integers(0, 120, len(X))
    X["sold"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    y += 0.2 * np.random.default_rng(2).normal(size=120).cumsum()[day]
    model = quick_regressor(level=0.9).fit(X, y)
    dates = pd.to_datetime(["2024-03-01", "2024-05-25"]).repeat(2)
    rows = pd.DataFrame({"store": ["branch-3", "branch-777"] * 2, "x": 0.0, "sold": dates})
    assert kinds_of(model, rows) == [KNOWN, NEW, LATER, NEW + LATER]
    known, new, later, both = model.predict_interval(rows).eval("upper - lower")
    assert later > 1.2 * known and both > new


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the table looks like a series")
def test_numbers_that_name_series_along_an_unnamed_time_are_no_quantity():
    X, y = stores(30, 16, 0)
    X = X.assign(outlet=np.arange(30).repeat(16), year=np.tile(2000 + np.arange(16), 30))
    X, y = X.drop(columns="store"), y + np.sin(X["year"])
    for columns, read in (({}, "left out: names the units"), ({"numbers": ["outlet"]}, "number")):
        model = quick_regressor(epochs=1, columns=columns).fit(X, y)
        assert model.schema_.encoder.describe()["outlet"] == read
        assert kinds_of(model, X[:2].assign(outlet=[3, 77], year=2020)) == [LATER, NEW + LATER]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:this model's Gaussian process")
def test_the_words_of_a_unit_s_name_tell_of_a_new_unit(tmp_path):
    rng = np.random.default_rng(0)
    ranks = {"junior": -3, "senior": 3}
    fields = ["river", "forest", "harbour", "castle", "garden", "valley", "market", "bridge"]
    jobs = ["clerk", "driver", "keeper", "officer", "planner", "warden", "surveyor", "porter"]
    titles = pd.DataFrame(itertools.product(ranks, fields, jobs))
    effect = titles[0].map(ranks).to_numpy() + rng.normal(size=len(titles))
    own = np.arange(len(titles)).repeat(5)
    X = pd.DataFrame({"title": titles.agg(" ".join, axis=1)[own], "x": rng.normal(size=len(own))})
    y = effect[own] + X["x"].to_numpy() + NOISE * rng.normal(size=len(own))
    quick_regressor(level=0.9).fit(X, y).save(tmp_path / "model")
    model = canet.load(tmp_path / "model")
    new = pd.DataFrame({"title": ["junior island nurse", "senior island nurse"], "x": 0.0})
    assert kinds_of(model, new) == [NEW, NEW]
    junior, senior = model.predict(new)
    assert junior < -1 and senior > 1
    assert model.source_.optional_columns == []
    assert model.explain(new, what="prediction")["title"].prod() < -1


def test_labels_that_say_nothing_of_the_errors_are_no_units():
    X, _ = stores(STORES, 8, 0)
    y = X["x"] + np.random.default_rng(1).normal(size=len(X))
    model = quick_regressor().fit(X, y)
    assert model.source_.kinds is None and not model.state_.routes


@pytest.mark.slow
def test_a_run_says_what_it_found_and_its_model_predicts_a_file(canet_command, blank_figures):
    X, y = stores(STORES, 8, 0)
    X.assign(y=y).to_csv("sales.csv", index=False)
    words = "data=table", "data.path=sales.csv", "data.target=y", "level=0.9", "model.effort=quick"
    outcome = canet_command(*words, "trainer.max_epochs=2", "hydra.run.dir=run")
    assert "60 units, told apart by 'store'" in outcome.out and "data.group" not in outcome.err
    kinds = pd.read_csv("run/kinds.csv", index_col="kind")
    assert kinds["iw"]["a new store"] > 2 * kinds["iw"]["a known store"]
    with open("run/report.html", encoding="utf-8") as page:
        assert "Each kind of row" in page.read()
    stores(2, 1, 1, STORES - 1)[0].to_csv("new.csv", index=False)
    canet_command("task=predict", "load=run/model", "input=new.csv", "output=out.csv")
    known, new = pd.read_csv("out.csv").eval("upper - lower")
    assert new > 2 * known
