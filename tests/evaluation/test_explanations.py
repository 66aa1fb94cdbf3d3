"""Each column's share in a width or a prediction."""

import numpy as np
import pandas as pd
import pytest
from samples import METHODS, ROOT, configured, houses, noisy_line, quick_regressor, sales

import canet
from canet.evaluation.explanations import explain_rows, reasons
from canet.evaluation.shapley import shapley_values
from canet.evaluation.typical import draw
from canet.observer import Observer


def assert_adds_up(model, rows, level=None):
    found = model.predict_interval(rows, level)
    wanted = {"width": found["upper"] - found["lower"], "prediction": found["prediction"]}
    for what, values in wanted.items():
        shares = model.explain(rows, what, level)
        assert shares.index.equals(rows.index) and shares["typical"].nunique() == 1
        np.testing.assert_allclose(shares.sum(axis=1), values, rtol=1e-5, atol=1e-6)
    return shares


def test_shapley_values_of_a_function_worked_by_hand():
    def function(x):  # 2 a + b c, where c has two inputs and d is unused
        return 2 * x[:, 0] + x[:, 1] * (x[:, 2] + x[:, 3])

    background = np.array([[0.0, 0, 0, 0, 0], [2, 2, 1, 1, 7]])
    rows = np.array([[3.0, 4, 2, 3, 9], [2, 2, 1, 1, 7]])
    typical, shares = shapley_values(function, rows, background, np.array([0, 1, 2, 2, 3]))
    # From one background row, b gets its own change times the mean of c's two values.
    b, c = (4 * 2.5 + 2 * 3.5) / 2, (5 * 2 + 3 * 3) / 2
    assert typical == 4
    np.testing.assert_allclose(shares, [[4, b, c, 0], [2, 1, 1, 0]])


def test_sampled_orders_share_an_interaction_of_three_about_evenly():
    background, row = np.zeros((500, 3)), np.ones((1, 3))
    shares = shapley_values(lambda x: x.prod(1), row, background, np.arange(3))[1]
    np.testing.assert_allclose(shares, 1 / 3, atol=0.03)


def test_background_rows_are_drawn_by_weight():
    assert np.bincount(draw(np.array([1.0, 0, 3]))).tolist() == [100, 0, 300]


def test_shares_add_up_and_do_not_depend_on_the_other_rows(house_model):
    model, rows = canet.load(house_model), houses(6, seed=1).set_axis(list("uvwxyy"))
    shares = assert_adds_up(model, rows, level=0.8)
    assert list(shares) == ["typical", "area", "town", "garden", "sold"]
    assert shares.drop(columns="typical").abs().mean().idxmax() == "area"
    alone = model.explain(rows.iloc[[2], ::-1], "prediction", 0.8)
    np.testing.assert_allclose(alone, shares.iloc[[2]], atol=1e-3)
    assert model.explain(rows[:0]).shape == (0, 5)
    with pytest.raises(canet.CaNetError, match="width"):
        model.explain(rows, "coverage")


def test_long_work_shows_progress(house_model, monkeypatch, capsys):
    bar = Observer.bar
    monkeypatch.setattr(Observer, "bar", lambda *given, delay: bar(*given))
    model, rows = canet.load(house_model), houses(3)
    explain_rows(model, rows, model.read(rows), model.typical_[:1], "width", 0.9, progress=True)
    assert "explaining" in capsys.readouterr().err


def test_a_model_of_an_earlier_release_uses_the_rows_given():
    folder = ROOT / "tests/fixtures/second_release"
    model, rows = canet.load(folder / "models/time_updated"), pd.read_csv(folder / "rows.csv")
    with pytest.warns(canet.CaNetWarning, match="the rows given stand in"):
        assert_adds_up(model, pd.concat([rows] * 10, ignore_index=True)[:12])
    with pytest.raises(canet.CaNetError, match="at least 10 rows"):
        model.explain(rows[:1])


def test_reasons_are_the_largest_shares_in_words():
    rows = pd.DataFrame({"rain": [True, False, True], "km": [28.0, np.nan, 1], "note": "ab\n" * 50})
    shares = {"typical": 9.0, "km": [1.43, -300, 0], "rain": [11.21, 0, 0], "note": [0.5, 1200, 0]}
    assert reasons(pd.DataFrame(shares), rows).tolist() == [
        "rain = true: +11.2; km = 28: +1.4",
        f"note = {'ab ' * 12}a...: +1,200; km = (missing): -300",
        "as for a typical row",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in METHODS if name != "canet"])
def test_every_method_explains_itself_after_loading(name, tmp_path):
    X, y = noisy_line(200)
    model = configured(name, epochs=1).fit(X.to_numpy(), y)
    model.save(tmp_path / "model")
    rows = noisy_line(3, seed=1)[0]
    shares = assert_adds_up(canet.load(tmp_path / "model"), rows)
    pd.testing.assert_frame_equal(shares, model.explain(rows, "prediction"))


@pytest.mark.slow
def test_the_inputs_that_set_the_noise_lead_the_width():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(size=(2300, 4)), columns=["mean", "one", "two", "unused"])
    one, two = X["one"] > 0.75, X["two"] > 0.75
    y = 10 * X["mean"] + (0.5 + 2 * one + 2 * two) * rng.standard_normal(len(X))
    model = canet.CaNetRegressor(level=0.9, effort="quick").fit(X[:2000], y[:2000])
    shares = model.explain(X[2000:]).drop(columns="typical")
    noisy = (one ^ two)[2000:]
    assert (shares.idxmax(axis=1) == np.where(one, "one", "two")[2000:])[noisy].mean() >= 0.9
    sizes = shares.abs().mean()
    # Not nothing: the fitted widths do vary a little with every column.
    assert sizes["unused"] < 0.2 * sizes[["one", "two"]].min()
    sizes = model.explain(X[2000:2050], "prediction").drop(columns="typical").abs().mean()
    assert sizes["mean"] > 10 * sizes["unused"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::canet.CaNetWarning")
def test_texts_many_categories_groups_weights_and_updates(tmp_path):
    rng, table = np.random.default_rng(0), houses(700).rename(columns={"garden": "typical"})
    y, shop, grand = table.pop("price"), rng.integers(0, 110, 700), rng.random(700) < 0.5
    words = rng.choice([f"secret{number}" for number in range(40)], (700, 4))
    table["shop"] = [f"s{number}" for number in shop]
    table["note"] = [
        " ".join([*row, "grand" * int(on)]) for row, on in zip(words, grand, strict=True)
    ]
    y += 300 * grand + 100 * (shop % 2)
    columns = {"texts": ["note"], "categories": ["shop"]}
    model = quick_regressor(level=0.8, effort="quick", by=["town", "typical"], columns=columns)
    model.fit(table[:600], y[:600], sample_weight=rng.uniform(1, 2, 600))
    assert len(model.state_.steps) == 2
    model.update(table[600:680], y[600:680] + 30).save(tmp_path / "model")
    assert not any(b"secret" in file.read_bytes() for file in (tmp_path / "model").iterdir())
    shares = assert_adds_up(canet.load(tmp_path / "model"), table[680:])
    assert list(shares) == ["typical", "area", "town", "typical (column)", "sold", "shop", "note"]
    assert ((shares["note"] > 75) == grand[680:]).all()
    assert np.corrcoef(shares["shop"], shop[680:] % 2)[0, 1] > 0.7
    only = shares[["typical", "typical (column)"]]
    assert reasons(only, table[680:]).str.match("typical = (true|false): ").all()


@pytest.mark.slow
def test_a_series_history_is_one_column():
    table = sales()
    columns = {"time": "week", "series": ["store", "item"], "horizon": 4, "past": ["visits"]}
    model = quick_regressor(level=0.8, effort="quick", by="store", columns=columns | {"season": 4})
    rows = model.fit(table.drop(columns="units"), table["units"]).future_rows()
    shares = assert_adds_up(model, rows)
    assert list(shares) == ["typical", "store", "item", "week", "region", "visits", "history"]
    assert not shares[["item", "visits"]].any(axis=None)
    by_store = shares["history"].groupby(rows["store"]).mean()
    assert by_store[3] - by_store[1] == pytest.approx(80, abs=15)


def test_a_constant_width_has_no_reasons():
    X, y = noisy_line(200)
    shares = configured("split_conformal", epochs=1).fit(X, y).explain(X[:5])
    assert not shares.drop(columns="typical").to_numpy().any()
