import copy
import warnings

import numpy as np
import pandas as pd
import pytest
from samples import (
    RELEASED_METHODS,
    ROOT,
    configured,
    covered,
    houses,
    noisy_line,
    quick_regressor,
    width,
)
from sklearn.exceptions import NotFittedError

import canet
from canet import CaNetError, CaNetWarning
from canet.monitoring import updating


@pytest.fixture
def model():
    return configured("nnkcde", level=0.9).fit(*noisy_line(400))


def quietly(update, *arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CaNetWarning)
        return update(*arguments)


def test_a_bias_is_followed_at_every_level_saved_and_reset_by_a_fit(house_model, tmp_path):
    model, table = canet.load(house_model), houses(900, seed=1)
    X, y = table.drop(columns="price"), table["price"] + 60
    with pytest.warns(CaNetWarning, match="Drift.* row 1 of update 1. Refit"):
        assert model.update(X[:100], y[:100]) is model
    for start in range(100, 600, 50):
        quietly(model.update, X[start : start + 50], y[start : start + 50])
    narrow, wide = (model.predict_interval(X[600:], level) for level in (0.6, 0.95))
    assert covered(wide, y[600:]) > 0.92 and covered(narrow, y[600:]) < 0.85
    assert width(narrow) < width(wide) and (narrow["lower"] >= wide["lower"]).all()
    assert np.mean(model.predict(X[600:]) - y[600:]) == pytest.approx(0, abs=8)
    model.save(tmp_path)
    loaded = canet.load(tmp_path)
    for each in (model, loaded):
        with pytest.warns(CaNetWarning, match="Updates are making up for it"):
            each.update(X[600:], y[600:])
    pd.testing.assert_frame_equal(loaded.predict_interval(X), model.predict_interval(X))


def test_a_new_fit_forgets_the_updates(model):
    X, y = noisy_line(100, seed=1)
    before = model.predict_interval(X)
    assert not quietly(model.update, X, y + 5).predict_interval(X).equals(before)
    assert model.fit(*noisy_line(400)).predict_interval(X).equals(before)


@pytest.mark.parametrize("kind", RELEASED_METHODS)
def test_every_model_of_the_first_format_is_updated(kind):
    folder = ROOT / "tests/fixtures/format1"
    model, rows = canet.load(folder / kind), pd.read_csv(folder / "rows.csv")
    before = model.predict(rows)
    quietly(model.update, pd.concat([rows] * 8), np.tile(before, 8) + np.arange(100, 140))
    assert np.median(model.predict(rows) - before) == pytest.approx(120, abs=25)


def test_counts_stay_whole_and_non_negative():
    X, _ = noisy_line(400)
    y = np.random.default_rng(0).poisson(np.exp(1 + X["a"]))
    model = quick_regressor(trees=False, members=1).fit(X[:200], y[:200])
    bounds = quietly(model.update, X[200:], y[200:] // 3).predict_interval(X)[["lower", "upper"]]
    assert (rate := model.updates_.adaptation.rate) < 0.5
    with pytest.warns(CaNetWarning, match="which these replace"):
        model.update(X[205:206], y[205:206] // 3 + 1)
    assert model.updates_.adaptation.rate == pytest.approx(rate, abs=0.01)
    assert (bounds % 1 == 0).all(axis=None) and bounds.min(axis=None) == 0
    with pytest.warns(CaNetWarning) as caught:
        model.update(X[:1], [-1])
    assert any("1 outcomes lie outside" in str(each.message) for each in caught)


def test_rows_given_twice_are_skipped_or_refused(model):
    X, y = noisy_line(90, seed=1)
    model.update(X[:60], y[:60])
    with pytest.raises(CaNetError, match="all 20 rows were given"):
        model.update(X[:20][::-1], y[:20][::-1])
    with pytest.warns(CaNetWarning, match="20 of 50 rows were given"):
        model.update(X[40:], y[40:])
    assert (model.updates_.count, model.updates_.rows) == (2, 90)


def test_training_rows_are_skipped_or_refused(model):
    (X, y), (new, outcomes) = noisy_line(400), noisy_line(50, seed=1)
    with pytest.raises(CaNetError, match="all 30 rows are training rows"):
        model.update(X[::-1][:30], y[::-1][:30])
    alone = copy.deepcopy(model).update(new, outcomes)
    with pytest.warns(CaNetWarning, match="400 of 450 rows are training rows"):
        model.update(pd.concat([X, new]), pd.concat([y, outcomes]))
    assert model.predict_interval(new).equals(alone.predict_interval(new))


def test_the_default_model_knows_training_rows_with_text_and_categories():
    table = houses(300).assign(note=[f"a {'new' if n % 3 else 'old'} roof {n}" for n in range(300)])
    X, y = table.drop(columns="price"), table["price"] + 500 * (table.index % 3 == 0)
    model = quick_regressor(effort="quick", by="town", columns={"texts": ["note"]}).fit(X, y)
    assert model.state_.steps
    with pytest.raises(CaNetError, match="all 300 rows are training rows"):
        model.update(X, y)


@pytest.mark.parametrize(("role", "name"), [("group", "shop"), ("weight", "w")])
def test_rows_without_their_units_or_weights_are_refused(role, name):
    (X, y), (new, outcomes) = noisy_line(200), noisy_line(30, seed=1)
    model = configured("qrf", trees=5, columns={role: name}).fit(
        X.assign(**{name: 1 + X.index // 5}), y
    )
    for ask in (lambda: model.update(new, outcomes), lambda: model.monitor(new)):
        with pytest.raises(CaNetError, match=f"no column '{name}'"):
            ask()
    given = {"groups" if role == "group" else "sample_weight": 1 + new.index // 5}
    assert quietly(lambda: model.update(new, outcomes, **given)).updates_.rows == 30


def test_the_state_stops_growing(model, tmp_path, monkeypatch):
    monkeypatch.setattr(updating, "REMEMBERED_ROWS", 1000)
    sizes = []
    for seed in range(12):
        model.update(*noisy_line(250, seed + 1)).save(tmp_path)
        sizes.append((tmp_path / "arrays.safetensors").stat().st_size)
    assert sizes[0] < sizes[3] == sizes[-1]


def test_bad_input_leaves_the_model_as_it_was(model):
    X, y = noisy_line(5, seed=1)
    for arguments, cause in [
        ((X, y[:4]), "y has 4"),
        ((X, y.where(y.index > 0)), "missing"),
        ((X[:0], y[:0]), "at least one row"),
        ((X[["a"]], y), "lacks the columns"),
    ]:
        with pytest.raises(CaNetError, match=cause):
            model.update(*arguments)
    assert model.updates_ is None
    with pytest.raises(NotFittedError):
        configured("nnkcde").update(X, y)
