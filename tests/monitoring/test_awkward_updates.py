"""Updates on awkward streams: one distribution still answers, and a few rows cannot spoil it."""

import copy
import functools

import numpy as np
import pandas as pd
import pytest
from samples import configured, covered, noisy_line, quick_regressor, width

import canet

pytestmark = pytest.mark.filterwarnings("ignore::canet.CaNetWarning")


def rare_claims(rows, share, seed):
    """Half of the rows are near 105. The others are zero, but for ``share`` of them."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"steady": np.arange(rows) % 2 == 0, "x": rng.random(rows)})
    claims = (rng.random(rows) < share) * rng.uniform(20, 60, rows)
    return table, np.where(table["steady"], rng.normal(105, 4, rows), claims)


def counts(rows, share, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.random(rows), "z": rng.random(rows)})
    return table, (rng.random(rows) < share) * (1.0 + rng.poisson(3, rows))


def poisson(rows, rate, seed):
    table, _ = noisy_line(rows, seed)
    return table, np.random.default_rng(seed).poisson(30 * rate * np.exp(2 * table["a"])) * 1.0


@functools.cache
def _fitted(make, shape):
    model = quick_regressor(8, level=0.9, shape=shape, effort="quick")
    return model.fit(*make(800, 0.015 if make is rare_claims else 0.03, 0))


def fitted(make, shape="balanced"):
    return copy.deepcopy(_fitted(make, shape))


@pytest.fixture
def line():
    return configured("nnkcde", level=0.9).fit(*noisy_line(600))


def test_a_collapsed_interval_opens_and_its_misses_leave_the_sound_rows_alone():
    model, (table, y) = fitted(rare_claims, "even"), rare_claims(2000, 0.3, 9)
    before, steady = model.predict_interval(table), table["steady"]
    assert width(before[~steady]) == 0 and covered(before[~steady], y[~steady]) < 0.75
    after = (
        model.update(*rare_claims(100, 0.3, 1))
        .update(*rare_claims(100, 0.3, 2))
        .predict_interval(table)
    )
    assert width(after[steady]) < 1.5 * width(before[steady])
    assert covered(after[~steady], y[~steady]) > 0.88


def test_when_counts_become_common_every_answer_follows():
    model, (table, y) = fitted(counts), counts(2000, 0.35, 99)
    for seed in range(1, 11):
        model.update(*counts(100, 0.35, seed))
    upper = model.predict_interval(table, side="upper")["upper"]
    assert upper.equals(model.predict_quantiles(table, 0.9)["q0.9"])
    assert 0.88 < np.mean(y <= upper) < 0.97
    assert model.predict_probability(table, 0).mean() == pytest.approx(0.35, abs=0.07)
    assert model.predict(table).mean() == pytest.approx(y.mean(), rel=0.25)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "shape"), [(rare_claims, "even"), (counts, "balanced"), (poisson, "balanced")]
)
def test_after_any_updates_the_answers_are_finite_ordered_nested_and_agree(make, shape):
    rng, table = np.random.default_rng(0), make(60, 0.5, 0)[0]
    for stream in range(4):
        model = fitted(make, shape)
        for step in range(5):
            X, y = make(
                rng.choice([1, 7, 120]), rng.choice([0, 0.03, 0.5, 1]), 1 + 10 * stream + step
            )
            model.update(X, y * rng.choice([1, 1, 2, 1000]) + rng.choice([0, 0, 40]))
            narrow, usual, wide = (model.predict_interval(table, at) for at in (0.5, 0.9, 0.98))
            lower, upper = (
                [each[end] for each in (wide, usual, narrow)] for end in ("lower", "upper")
            )
            assert np.isfinite(wide).all(axis=None)
            assert (np.diff([*lower, *upper[::-1]], axis=0) >= 0).all()
            low, high = model.predict_quantiles(table, [0.2, 0.8]).to_numpy().T
            np.testing.assert_array_equal(
                model.predict_interval(table, 0.8, "upper")["upper"], high
            )
            bound = model.predict_interval(table, 0.8, "lower")["lower"]
            np.testing.assert_allclose(bound, low, rtol=1e-12)  # 1 - 0.8 is not quite 0.2
            assert (model.predict_probability(table, high) <= 0.2 + 1e-3).all()
            assert (model.predict_probability(table, high - 1e-3) >= 0.2 - 1e-3).all()


def test_rows_of_no_weight_are_skipped_and_heavy_rows_lead():
    (X, y), (new, outcomes) = noisy_line(600), noisy_line(400, 1)
    model = configured("qrf", level=0.9, trees=30, columns={"weight": "w"}).fit(X.assign(w=1), y)
    real = new.index % 2 == 0
    alone = copy.deepcopy(model).update(new[real].assign(w=1), outcomes[real])
    both = copy.deepcopy(model).update(new.assign(w=real * 1), outcomes.where(real, -99))
    assert both.predict_interval(new).equals(alone.predict_interval(new))
    model.update(
        new, outcomes + 5 * (new.index % 4 == 0), sample_weight=1 + 99 * (new.index % 4 == 0)
    )
    assert np.median(model.predict(new) - outcomes) > 3


def test_a_few_mistyped_outcomes_are_named_and_change_little(line):
    (X, y), before = noisy_line(20, 1), width(line.predict_interval(noisy_line(200, 9)[0]))
    y[[3, 9, 15]] = 2000  # Equal ones are more likely a marker.
    with pytest.raises(canet.CaNetError, match="the target is 2000 in 3 rows"):
        line.update(X, y)
    y[[3, 9, 15]] = 2000, 2100, 1900
    with pytest.warns(canet.CaNetWarning, match="3 outcomes .*2000 in row 4, 2100 in row 10"):
        line.update(X, y)
    for seed in range(2, 6):
        assert width(line.predict_interval(noisy_line(200, 9)[0])) < 1.6 * before
        line.update(*noisy_line(20, seed))


@pytest.mark.parametrize("earlier", [0, 3])
@pytest.mark.parametrize("wrong", [60, 20])
def test_a_correction_replaces_the_first_outcome(line, earlier, wrong, tmp_path):
    for seed in range(earlier):
        line.update(*noisy_line(60, 10 + seed))
    (X, y), new = noisy_line(60, 1), noisy_line(200, 9)[0]
    right = copy.deepcopy(line).update(X, y)
    line.update(X, y + 4 * (X.index < wrong)).save(tmp_path)
    assert line.updates_.drift.alarm
    with pytest.warns(canet.CaNetWarning, match=f"{wrong} of 60 rows .* which these replace"):
        mended = canet.load(tmp_path).update(X, y)
    assert mended.updates_.rows == right.updates_.rows and not mended.updates_.drift.ever_alarmed
    found, expected = (each.predict_interval(new)[["lower", "upper"]] for each in (mended, right))
    np.testing.assert_allclose(found, expected, atol=0.07 * width(expected))


def test_what_updates_keep_holds_no_outcome_of_a_collapsed_row():
    model, (table, y) = fitted(rare_claims, "even"), rare_claims(200, 0.5, 1)
    updates = model.update(table, y).updates_
    kept = np.append(updates.tracker.window, updates.adaptation.opened.errors)
    assert np.abs(kept[:, None] - y[y > 0]).min() > 1e-6


def test_older_rows_that_arrive_late_are_aged_by_their_time():
    X, y = noisy_line(1300)
    X["day"] = X.index // 10
    model = configured("qrf", level=0.9, trees=30, columns={"time": "day"}).fit(X[:600], y[:600])
    older = X[600:800], y[600:800] + np.random.default_rng(0).normal(0, 5, 200)
    in_order = copy.deepcopy(model).update(*older).update(X[800:1200], y[800:1200])
    late = model.update(X[800:1200], y[800:1200]).update(*older)
    # Taken for the latest, they would make the intervals several times as wide.
    widths = [width(each.predict_interval(X[1200:])) for each in (late, in_order)]
    assert widths[0] <= 1.15 * widths[1]


def test_fresh_rows_of_few_values_are_not_taken_for_earlier_ones():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers([6, 7, 2], size=(800, 3)), columns=["store", "weekday", "offer"])
    y = rng.poisson(3 + X["offer"])
    model = configured("nnkcde", level=0.9).fit(X[:500], y[:500])
    for start in range(500, 800, 5):
        model.update(X[start : start + 5], y[start : start + 5])
    assert model.updates_.rows == 300
