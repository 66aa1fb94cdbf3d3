"""Free text: which columns are read as such, what is gained, and what is kept."""

import functools
import uuid

import numpy as np
import pandas as pd
import pytest
from samples import configured, covered, quick_regressor, width

import canet
from canet import CaNetError
from canet.data.rows import Rows
from canet.data.schemes import scheme_of
from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules
from canet.model.features.step import choose_steps
from canet.model.features.text import TextReading, read_terms

pytestmark = pytest.mark.slow

SCRIPTS = {
    "Latin": ("abcdefghijklmnopqrstuvwxyz", " "),
    "Chinese": ("".join(map(chr, range(0x4E00, 0x4F00))), ""),
    "Thai": ("กขคงจฉชซญดตถทนบปผฝพฟมยรลวสหอะัาิีึืุู", ""),
    "Hindi": ("कखगघचछजझटठडढतथदधनपफबभमयरलवशािीुूेैो", " "),
    "codes": ("ABCDEFGHJKLMNPQRSTUVWXYZ", "-"),
}


def adverts(rows, seed=0, script="Latin", effect=3.0, length=6):
    """One word of each text adds ``effect`` to the price, if it is among the first five."""
    letters, space = SCRIPTS[script]
    words = np.random.default_rng(0).choice(list(letters), (80, 4))
    words, rng = np.array(["".join(word) for word in words]), np.random.default_rng(seed + 1)
    key, size = rng.integers(10, size=rows), rng.random(rows)
    chosen = rng.permuted(np.column_stack([key, rng.integers(10, 80, (rows, length))]), axis=1)
    X = pd.DataFrame({"size": size, "advert": [space.join(each) for each in words[chosen]]})
    return X, 2 * size + effect * (key < 5) + rng.normal(0, 0.3, rows)


@functools.cache
def fitted():
    return quick_regressor(level=0.9).fit(*adverts(700))


NEW, PRICES = adverts(1000, seed=1)
RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([f"INV-2024-{n:05}" for n in range(400)], "left out: looks like an identifier"),
        ([str(uuid.uuid5(uuid.NAMESPACE_OID, str(n))) for n in range(400)], "left out: looks"),
        (["".join(RNG.choice(list("abcxyz0189"), 9)) for _ in range(400)], "left out: looks"),
        ([f"store number {n % 150}" for n in range(400)], "category"),
        ([f"the {n % 7}th kind of many words" for n in range(400)], "category"),
        ([f"{RNG.choice(['XPS', 'Pro', 'GTX'])}{n}" for n in range(400)], "text"),
        *((adverts(400, script=script)[0]["advert"], "text") for script in SCRIPTS),
    ],
)
def test_texts_are_told_from_identifiers_and_categories(cells, kind):
    table = pd.DataFrame({"x": RNG.random(400), "column": cells})
    assert Encoder.fit(table).describe()["column"].startswith(kind)
    named = Encoder.fit(table, ColumnRules(texts=["column"]))
    assert named.describe()["column"].startswith("text")


@pytest.mark.parametrize("script", SCRIPTS)
def test_any_script_is_read(script):
    (X, y), (new, outcomes) = (adverts(600, seed, script) for seed in (0, 1))
    rows = Rows(X[["size"]].to_numpy(np.float32), y, scheme_of(600))
    terms = read_terms(X["advert"])
    step, out_of_fold = TextReading("advert").chosen(terms, rows).fit_transform(terms, rows)
    found = np.corrcoef(step.transform(read_terms(new["advert"]))[:, 1], outcomes - 2 * new["size"])
    assert found[0, 1] > 0.8
    assert np.corrcoef(out_of_fold[:, 1], y - 2 * X["size"])[0, 1] < found[0, 1] + 0.03


def test_a_telling_text_narrows_the_intervals_and_they_hold():
    rows = fitted().predict_interval(NEW)
    assert fitted().schema_.encoder.describe()["advert"] == "text"
    assert covered(rows, PRICES) > 0.87
    assert width(rows) < 2  # It is 1 at best, and 3.8 without the text.


def test_a_text_that_sets_the_noise_sets_the_width():
    (X, y), (new, outcomes) = (adverts(1500, seed) for seed in (0, 1))
    risky, later = y - 2 * X["size"] > 1.5, outcomes - 2 * new["size"] > 1.5
    y = X["size"] + np.where(risky, 3, 0.5) * np.random.default_rng(0).normal(size=1500)
    rows = quick_regressor(epochs=8, shape="even").fit(X, y).predict_interval(new)
    assert width(rows[later]) > 2 * width(rows[~later])


def test_random_words_are_left_out_and_change_nothing():
    X, y = adverts(300, effect=0)
    model, without = (quick_regressor().fit(table, y) for table in (X, X[["size"]]))
    assert "did not help" in model.schema_.encoder.describe()["advert"]
    assert model.predict_interval(X[["size"]]).equals(without.predict_interval(X))


def test_empty_unseen_and_absent_texts(recwarn):
    rows = pd.DataFrame({"size": 0.5, "advert": ["", None, "!?", "ünheard of 😀", "x" * 50_000]})
    found = fitted().predict_interval(rows)
    assert np.isfinite(found).all(axis=None)
    assert not recwarn
    with pytest.raises(CaNetError, match="lacks the column 'advert'"):
        fitted().predict_interval(rows[["size"]])


def test_a_named_text_is_needed_and_may_be_the_only_column():
    X, y = adverts(400)
    model = quick_regressor(columns={"texts": "advert"}).fit(X[["advert"]], y)
    assert np.abs(model.predict(NEW) - PRICES).mean() < 0.8  # It is 1.5 without the text.
    with pytest.raises(CaNetError, match="lacks the column 'advert'"):
        model.predict(NEW[["size"]])


def test_other_methods_say_that_they_leave_text_out():
    model = configured("qrf").fit(*adverts(300))
    assert "only CaNetRegressor reads" in model.schema_.encoder.describe()["advert"]


def test_a_saved_model_holds_no_text_and_a_row_does_not_depend_on_the_others(tmp_path):
    fitted().save(tmp_path / "model")
    word = NEW["advert"][0].split()[0].encode()
    assert word not in (tmp_path / "model" / "model.json").read_bytes()
    loaded = canet.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict(NEW[5:6]), fitted().predict(NEW)[5:6], rtol=1e-6)


@pytest.mark.parametrize("role", ["group", "time", "horizon"])
def test_text_is_read_under_every_scheme(role):
    X, y = adverts(1200)
    X = X.assign(key=np.arange(1200) // 12, shop=np.arange(1200) % 12)
    forecast = {"time": "key", "series": "shop", "horizon": 4}
    model = quick_regressor(columns=forecast if role == "horizon" else {role: "key"}, level=0.9)
    rows = model.fit(X[:1152], y[:1152]).predict_interval(X[1152:])
    assert np.abs(rows["prediction"] - y[1152:]).mean() < 0.8


@pytest.mark.parametrize(("effect", "read"), [(0, False), (3, True)])
def test_a_text_that_names_the_units_must_help_on_new_ones(effect, read):
    names, y = adverts(150, effect=effect)
    rng, unit = np.random.default_rng(5), np.arange(150).repeat(6)
    table = names.iloc[unit].reset_index(drop=True)
    y = (y + rng.normal(size=150))[unit] + rng.normal(0, 0.3, len(unit))
    encoder = Encoder.fit(table).without_labels("advert")
    rows = Rows(encoder.transform(table)[0], y, scheme_of(len(y)))
    steps, _ = choose_steps([TextReading], table, encoder, rows, np.arange(len(y)))
    assert bool(steps) == read
