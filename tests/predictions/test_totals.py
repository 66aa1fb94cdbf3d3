"""Totals and draws, against generators whose truth is known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import canet
from canet.baselines.qrf import QuantileForest
from canet.errors import CaNetError, CaNetWarning
from canet.predictions import totals
from canet.predictions.intervals import Intervals
from canet.predictions.support import Support

LEVEL, HORIZON = 0.9, 6
COLUMNS = ["lower", "upper", "prediction", "coverage"]


def fit(X, y, columns=None, shape="even", **more):
    model = canet.CaNetRegressor(
        level=LEVEL, shape=shape, effort="quick", trees=False, columns=columns
    )
    return model.fit(X, y, **more)


def against_truth(totals, mean, sd):
    """The chance that the intervals hold normal totals, and their width over the ideal one."""
    lower, upper = totals["lower"].to_numpy(), totals["upper"].to_numpy()
    held = norm.cdf(upper, mean, sd) - norm.cdf(lower, mean, sd)
    return held.mean(), np.mean((upper - lower) / (2 * norm.ppf((1 + LEVEL) / 2) * sd))


def policies(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.random(n_rows), "region": rng.choice(list("abcd"), n_rows)})
    mean, sd = 10 + 3 * X["age"] + (X["region"] == "a"), 0.5 + X["age"]
    return X, mean + sd * rng.standard_normal(n_rows), mean, sd


@cache
def portfolio():
    return fit(*policies(2_000, 0)[:2])


def stores(common=0.0, regional=0.0, memory=0.0, n_series=24, n_periods=150, seed=0):
    """Each series is its level, shocks that it shares, and an autoregression of its own."""
    rng = np.random.default_rng(seed)
    own, regions = rng.standard_normal((n_series, n_periods)), np.arange(n_series) % 4
    for period in range(1, n_periods):
        own[:, period] += memory * own[:, period - 1]
    shocks = common * rng.standard_normal(n_periods)
    shocks = shocks + regional * rng.standard_normal((4, n_periods))[regions]
    levels = rng.uniform(30, 60, (n_series, 1))
    series, week = np.divmod(np.arange(own.size), n_periods)
    X = pd.DataFrame({"store": [f"s{each:04}" for each in series], "week": week})
    X["region"] = np.array(list("abcd"))[regions[series]]
    return X, (levels + shocks + own).ravel(), levels, own


def forecaster(X, y, horizon=HORIZON):
    return fit(X, y, {"time": "week", "series": ["store"], "horizon": horizon})


@cache
def fitted_stores(**settings):
    X, y, levels, own = stores(**settings)
    return forecaster(X, y), levels, own


def test_independent_rows():
    X, _, mean, sd = policies(2_000, 1)
    X["broker"] = np.arange(len(X)) % 40
    totals = portfolio().predict_totals(X, by="broker")
    assert list(totals) == ["broker", *COLUMNS]
    truth = mean.groupby(X["broker"]).sum(), (sd**2).groupby(X["broker"]).sum() ** 0.5
    held, width = against_truth(totals, *truth)
    assert held > 0.87 and width < 1.15
    assert totals["coverage"].mean() == pytest.approx(held, abs=0.03)
    assert np.allclose(totals["prediction"], np.bincount(X["broker"], portfolio().predict(X)))


def test_a_large_total_allows_for_the_models_own_error():
    X, _, mean, sd = policies(8_000, 2)
    totals = portfolio().predict_totals(X, by=["region"])
    noise = (sd**2).groupby(X["region"]).sum() ** 0.5
    held, width = against_truth(totals, mean.groupby(X["region"]).sum(), noise)
    # The model has seen a quarter as many rows, so its error has four times the noise's variance.
    assert held > 0.8 and width == pytest.approx(5**0.5, rel=0.2)


@pytest.mark.parametrize("level", [None, 0.5])
def test_a_total_of_one_row_is_its_interval(level):
    X = policies(30, 3)[0].assign(row=range(30))
    totals, rows = (
        portfolio().predict_totals(X, "row", level),
        portfolio().predict_interval(X, level),
    )
    pd.testing.assert_frame_equal(totals[COLUMNS], rows)


@pytest.mark.parametrize(("side", "other"), [("upper", "lower"), ("lower", "upper")])
def test_one_bound_of_a_total_alone_holds_the_level(side, other):
    X, _, mean, sd = policies(401, 1)
    X["broker"] = np.arange(len(X)) // 10  # The last has one row.
    totals = portfolio().predict_totals(X, "broker", side=side)
    truth = norm(mean.groupby(X["broker"]).sum(), (sd**2).groupby(X["broker"]).sum() ** 0.5)
    held = truth.cdf(totals["upper"]) - truth.cdf(totals["lower"])
    assert held.mean() == pytest.approx(LEVEL, abs=0.035)
    assert totals["coverage"].mean() == pytest.approx(LEVEL, abs=0.005)
    assert (totals[other] == (0 if side == "upper" else np.inf)).all()
    np.testing.assert_allclose(
        totals[side], portfolio().predict_totals(X, "broker", 0.8)[side], 1e-3
    )
    np.testing.assert_allclose(
        totals[COLUMNS][-1:], portfolio().predict_interval(X[-1:], side=side)
    )


def test_order_and_other_totals_do_not_matter():
    X = policies(400, 4)[0]
    totals = portfolio().predict_totals(X, "region")
    pd.testing.assert_frame_equal(totals, portfolio().predict_totals(X, "region"))
    noise = 0.03 * (totals["upper"] - totals["lower"]).min()
    shuffled = portfolio().predict_totals(X.sample(frac=1, random_state=0), "region")
    assert np.allclose(shuffled[COLUMNS], totals[COLUMNS], atol=noise)
    for by in (None, []):
        alone = portfolio().predict_totals(X[X["region"] == "a"], by)
        assert list(alone) == COLUMNS and np.allclose(alone, totals[COLUMNS][:1], atol=noise)


def test_blanks_are_a_group_and_no_rows_are_no_total():
    X = policies(6, 5)[0].assign(desk=["x", None, "y", np.nan, "x", None]).set_axis([7] * 6)
    totals = portfolio().predict_totals(X, "desk")
    assert totals["desk"].fillna("blank").tolist() == ["x", "y", "blank"]
    assert totals["prediction"][2] == pytest.approx(portfolio().predict(X)[1::2].sum())
    assert portfolio().predict_totals(X[:0], "desk").shape == (0, 5)


def test_refusals(tmp_path):
    X, y, *_ = policies(60, 6)
    with pytest.raises(CaNetError, match="did you mean 'region'"):
        portfolio().predict_totals(X, "regoin")
    with pytest.raises(CaNetError, match="'lower' of their own"):
        portfolio().predict_totals(X.assign(lower=1), "lower")
    with pytest.raises(CaNetError, match="level"):
        portfolio().predict_totals(X, level=90)
    forest = QuantileForest(trees=5, leaf_rows=5, feature_share=1.0).fit(X, y)
    with pytest.raises(CaNetError, match="intervals only; totals need"):
        forest.predict_totals(X)
    with pytest.raises(CaNetError, match="intervals only; draws need"):
        forest.sample(X, 5)
    portfolio().save(tmp_path / "model")
    loaded = canet.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict_totals(X), portfolio().predict_totals(X))
    loaded.state_ = replace(loaded.state_, copula=None)
    with pytest.raises(CaNetError, match="fit it again"):
        loaded.predict_totals(X)
    with pytest.raises(CaNetError, match="gave draws; fit it again"):
        loaded.sample(X, 5)


def test_draws_agree_with_the_quantiles_and_the_total():
    X = policies(50, 8)[0]
    draws = portfolio().sample(X, 4_000)
    assert draws.shape == (50, 4_000)
    for share in (0.05, 0.5, 0.9):
        below = draws <= portfolio().predict_quantiles(X, share).to_numpy()
        assert below.mean() == pytest.approx(share, abs=0.015)
    total = portfolio().predict_totals(X).iloc[0]
    shares = [(draws.sum(0) < total[end]).mean() for end in ("lower", "upper")]
    np.testing.assert_allclose(shares, [0.05, 0.95], atol=0.015)


def test_the_seed_decides_the_draws():
    X = policies(5, 9)[0]
    first, again, other = (portfolio().sample(X, 3, seed=seed) for seed in (0, 0, 1))
    assert (first == again).all() and (first != other).all()
    assert portfolio().sample(X[:0], 3).shape == (0, 3)
    assert portfolio().sample(X[:1], 1).shape == (1, 1)


@pytest.mark.parametrize(
    "wrong", [*({"draws": each} for each in (0, 2.5, "9", True, 10**12)), {"seed": -1}], ids=str
)
def test_a_wrong_count_or_seed_is_refused(wrong):
    with pytest.raises(CaNetError, match=f"^{next(iter(wrong))} must be a whole number .*$"):
        portfolio().sample(policies(5, 9)[0], **{"draws": 3} | wrong)


def test_totals_follow_an_update(tmp_path):
    portfolio().save(tmp_path / "model")
    model, (X, y, mean, sd) = canet.load(tmp_path / "model"), policies(1_500, 7)
    with pytest.warns(CaNetWarning):
        model.update(X, mean + 2 * (y - mean) + 1)
    X["broker"] = np.arange(len(X)) % 150
    totals = model.predict_totals(X, "broker")
    truth = (mean + 1).groupby(X["broker"]).sum(), 2 * (sd**2).groupby(X["broker"]).sum() ** 0.5
    held, width = against_truth(totals, *truth)
    # An update overshoots at first, and a total is to widen as its rows do.
    rows = against_truth(model.predict_interval(X), mean + 1, 2 * sd)[1]
    assert held > 0.85 and width == pytest.approx(rows, rel=0.1)
    assert totals["prediction"].sum() == pytest.approx(model.predict(X).sum())


@pytest.mark.slow
def test_weighted_counts_that_are_mostly_zero():
    from scipy.stats import poisson

    rng = np.random.default_rng(8)
    X = pd.DataFrame({"x": rng.random(2_000)})
    rate = 0.05 + 0.4 * X["x"]
    model = fit(X, rng.poisson(rate), shape="balanced", sample_weight=rng.uniform(0.5, 2, 2_000))
    for size in (3, 50):
        groups = np.arange(len(X)) // size
        totals, rates = model.predict_totals(X.assign(g=groups), "g"), np.bincount(groups, rate)
        bounds = totals[["lower", "upper"]]
        assert ((bounds % 1 == 0) & (bounds >= 0)).all(axis=None)
        held = poisson.cdf(totals["upper"], rates) - poisson.cdf(totals["lower"] - 1, rates)
        assert held.mean() > 0.88
        assert totals["coverage"].mean() == pytest.approx(held.mean(), abs=0.03)


@pytest.mark.slow
def test_rows_of_a_unit_share_their_errors():
    rng = np.random.default_rng(9)
    X = pd.DataFrame({"dose": rng.random(2_000), "patient": np.arange(2_000) // 8})
    y = 3 * X["dose"] + rng.standard_normal(250)[X["patient"]] + rng.standard_normal(2_000)
    model, new = fit(X, y, {"group": "patient"}), X[:160].assign(patient=lambda t: t.patient + 999)
    totals = model.predict_totals(new, "patient")
    held, width = against_truth(totals, 3 * new.groupby("patient")["dose"].sum(), 72**0.5)
    assert held > 0.86 and width < 1.15
    total = model.predict_totals(new)
    assert 0.9 < against_truth(total, 3 * new["dose"].sum(), (20 * 72) ** 0.5)[1] < 1.25
    pd.testing.assert_frame_equal(model.predict_totals(new[["dose"]], groups=new["patient"]), total)
    with pytest.raises(CaNetError, match="need each row's unit; add the column 'patient'"):
        model.predict_totals(new[["dose"]])
    assert len(model.predict_interval(new[["dose"]])) == len(new)
    draws = model.sample(new, 2_000)
    np.testing.assert_array_equal(model.sample(new[["dose"]], 2_000, groups=new["patient"]), draws)
    together = np.corrcoef(draws)
    np.testing.assert_allclose(
        [together[0, 1:8].mean(), together[0, 8:].mean()], [0.5, 0], atol=0.1
    )
    with pytest.raises(CaNetError, match="need each row's unit"):
        model.sample(new[["dose"]], 5)


@pytest.mark.slow
def test_rows_of_a_moment_share_their_errors():
    rng = np.random.default_rng(10)
    X = pd.DataFrame({"x": rng.random(3_100), "day": np.arange(3_100) // 10})
    y = 3 * X["x"] + rng.standard_normal(310)[X["day"]] + rng.standard_normal(3_100)
    model, new = fit(X[:3_000], y[:3_000], {"time": "day"}), X[3_000:]
    totals = model.predict_totals(new, "day")
    held, width = against_truth(totals, 3 * new.groupby("day")["x"].sum(), 110**0.5)
    assert held > 0.86 and width < 1.25


@pytest.mark.slow
@pytest.mark.parametrize("common", [0.0, 1.0])
def test_the_total_over_series(common):
    model, levels, _ = fitted_stores(common=common)
    totals = model.predict_totals(model.future_rows(), "week")
    held, width = against_truth(totals, levels.sum(), np.hypot(24 * common, 24**0.5))
    assert held > 0.86 and width < 1.25


@pytest.mark.slow
def test_series_of_a_region_share_their_errors():
    model, levels, _ = fitted_stores(regional=1.0)
    totals = model.predict_totals(model.future_rows(), ["region", "week"])
    mean = levels.reshape(-1, 4).sum(0).repeat(HORIZON)
    held, width = against_truth(totals, mean, 42**0.5)
    assert held > 0.86 and width < 1.25


@pytest.mark.slow
def test_the_total_over_steps():
    model, levels, own = fitted_stores(memory=0.8)
    totals, powers = model.predict_totals(model.future_rows(), "store"), 0.8 ** np.arange(HORIZON)
    mean = HORIZON * levels[:, 0] + own[:, -1] * 0.8 * powers.sum()
    held, width = against_truth(totals, mean, np.linalg.norm(powers.cumsum()))
    assert held > 0.86 and width < 1.25


@pytest.mark.slow
def test_a_new_series_joins_a_total_and_a_saved_forecaster_agrees(tmp_path):
    model = fitted_stores(common=1.0)[0]
    rows = model.future_rows()
    model.save(tmp_path / "model")
    totals = canet.load(tmp_path / "model").predict_totals(rows, "region")
    pd.testing.assert_frame_equal(totals, model.predict_totals(rows, "region"))
    with pytest.warns(CaNetWarning):
        more = model.predict_totals(pd.concat([rows, rows[:HORIZON].assign(store="new")]), "region")
    assert (more["upper"] - more["lower"])[0] > (totals["upper"] - totals["lower"])[0]


def test_wild_tails_do_not_collapse_a_total():
    """Each row is uniform from 0 to 4, but for one chance in a thousand of a million."""
    shares = norm.cdf(totals._SCORES)
    table = np.tile(np.where(shares > 0.999, 1e6, 4 * shares) - 2, (6, 1)).astype(np.float32)
    two = np.full(6, 2.0)
    alone = Intervals(0.1 * two, 1.9 * two, two, np.full(6, 0.9))
    rows = totals._Marginals(Support(0.0), alone.prediction, two, table, np.ones(6), alone)
    independent = totals.Copula([], np.zeros((1, 1)))
    found = independent._sums(rows, totals.Ties(np.zeros((6, 1))), np.array([6]), 0.9)
    reach = 1.645 * np.sqrt(6 * 4**2 / 12)
    np.testing.assert_allclose([*found.lower, *found.upper], [12 - reach, 12 + reach], atol=0.5)
