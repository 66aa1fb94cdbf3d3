"""``monitor`` on simulated tables."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import METHODS, ROOT, configured, covered, noisy_line, quick_regressor, sales

import canet
from canet import CaNetError
from canet.data.rows import Rows
from canet.data.schemes import scheme_of
from canet.data.tables.encoding import Encoder, Schema
from canet.data.tables.rules import ColumnRules
from canet.data.tables.scaling import Scale
from canet.monitoring.batches import KEPT_BATCHES, with_batch
from canet.monitoring.profile import Profile
from canet.monitoring.shift import find_shifts

pytestmark = pytest.mark.filterwarnings("ignore::canet.CaNetWarning")


def trips(rows, seed):
    """The noise grows with ``km``, and ``idle`` has no effect."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "km": rng.uniform(1, 30, rows),
            "load": rng.normal(50, 10, rows),
            "road": rng.choice(["town", "country", "motorway"], rows, p=[0.5, 0.3, 0.2]),
            "idle": rng.normal(0, 1, rows),
        }
    )
    mean = 2 * X["km"] + 0.4 * X["load"] + 9 * (X["road"] == "town")
    return X, mean + (0.5 + X["km"] / 6) * rng.standard_normal(rows)


@pytest.fixture(scope="module")
def model():
    return quick_regressor(epochs=3, level=0.9, effort="quick").fit(*trips(1200, 0))


def hows(model, rows):
    return {name: own["how"] for name, own in model.monitor(rows)["columns"].items()}


def finder(table, group=None, time=None):
    """The tests alone, which take every column for one that is relied on."""
    encoder = Encoder.fit(table, ColumnRules(group=group, time=time))

    def scheme(rows):
        keys = (rows[name].to_numpy().astype("int64") if name else None for name in (group, time))
        return scheme_of(len(rows), *keys)

    schema = Schema(encoder, True, "y", Scale.identity(), 1.0)
    rows = Rows(np.empty((len(table), 0)), np.zeros(len(table)), scheme(table))
    profile = Profile.fit(schema, table, np.arange(len(table)), rows)
    return lambda rows: {s.name: s.how for s in find_shifts(profile, encoder, rows, scheme(rows))}


@pytest.mark.parametrize(("trained", "rows"), [(150, 400), (2000, 400), (2000, 12)])
@pytest.mark.slow
def test_clean_batches_seldom_raise_an_alarm(trained, rows):
    finders = [finder(trips(trained, seed)[0]) for seed in range(10)]
    alarms = [bool(finders[seed % 10](trips(rows, 100 + seed)[0])) for seed in range(60)]
    assert np.mean(alarms) <= 0.05


@pytest.mark.parametrize(
    ("name", "how", "fault"),
    [
        ("road", "stuck value", lambda cells: "town"),
        ("load", "stuck value", lambda cells: cells.mask(cells.index % 3 == 0, 0)),
        ("km", "other units", lambda cells: 1000 * cells),
        ("km", "other units", lambda cells: 1.609 * cells),
        ("load", "other units", lambda cells: cells / 100),
        ("load", "more blanks", lambda cells: np.nan),
        ("road", "more blanks", lambda cells: cells.mask(cells.index % 4 == 0)),
        ("road", "new categories", lambda cells: cells.replace("town", "city")),
        ("km", "out of range", lambda cells: cells + 10),
        ("load", "moved distribution", lambda cells: cells + 5),
    ],
)
@pytest.mark.slow
def test_a_fault_is_named_in_nine_of_ten(model, name, how, fault):
    batches = [trips(400, seed)[0] for seed in range(1, 11)]
    found = [hows(model, rows.assign(**{name: fault(rows[name])})) for rows in batches]
    assert found.count({name: how}) >= 9


def test_columns_are_ranked_by_reliance_and_an_ignored_one_counts_less(model):
    rows = trips(400, 1)[0]
    result = model.monitor(rows.assign(idle=np.nan, load=50.0).drop(columns="km"))
    assert list(result["columns"]) == ["km", "load", "idle"]
    assert result["columns"]["km"]["how"] == "absent column"
    assert not result["expected_coverage_safe"] and "unsafe" in result["verdict"][1]
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    assert hows(model, rows.assign(idle=rows["idle"] + 0.5)) == {}
    blank = model.monitor(rows.assign(idle=np.nan))
    assert blank["shifted"] and blank["expected_coverage_safe"]


@pytest.mark.slow
def test_a_big_file_does_not_alarm_on_a_trifle():
    find, rows = finder(trips(40_000, 0)[0]), trips(20_000, 1)[0]
    assert find(rows.assign(load=rows["load"] + 1, km=rows["km"].mask(rows.index < 400))) == {}
    assert find(rows.assign(load=rows["load"] + 4)) == {"load": "moved distribution"}


@pytest.mark.parametrize("kept", ["km < 10", "km > 21"])
def test_the_expected_coverage_follows_the_mix_of_easy_and_hard_rows(model, kept):
    X, y = trips(12_000, 1)
    rows = X.query(kept)
    result, intervals = model.monitor(rows), model.predict_interval(rows)
    held = covered(intervals, y[rows.index])
    assert result["expected_coverage"] == pytest.approx(intervals["coverage"].mean())
    assert abs(result["expected_coverage"] - held) <= 0.03
    assert result["expected_coverage_low"] < held < result["expected_coverage_high"]
    assert hows(model, rows) == {"km": "moved distribution"} and result["expected_coverage_safe"]


def test_without_an_estimate_for_each_row_another_mix_is_unsafe():
    model = configured("split_conformal", level=0.9).fit(*noisy_line(800))
    rows = noisy_line(1200, seed=1)[0]
    clean, hard = model.monitor(rows), model.monitor(rows[rows["c"] > 0.3])
    assert clean["expected_coverage"] == 0.9 and clean["expected_coverage_safe"]
    assert list(hard["columns"]) == ["c"] and not hard["expected_coverage_safe"]


def patients(count, seed):
    rng = np.random.default_rng(seed)
    own = {"patient": np.arange(count), "age": rng.normal(50, 15, count)}
    own |= {"ward": rng.choice(list("abc"), count), "usual": rng.normal(0, 1, count)}
    rows = pd.DataFrame(own).iloc[np.repeat(np.arange(count), 40)].reset_index(drop=True)
    rows["seen"] = pd.Timestamp("2020") + pd.to_timedelta(400 * seed + rows.index // 7, unit="D")
    rows["month"] = rows["seen"].dt.month
    return rows.assign(pulse=70 + 5 * rows.pop("usual") + 5 * rng.standard_normal(len(rows)))


def test_a_few_units_are_no_alarm():
    table = patients(60, 0)
    find, batches = finder(table, group="patient"), [patients(1 + n % 5, n) for n in range(1, 21)]
    assert sum(bool(find(rows)) for rows in batches) <= 1
    assert "age" in finder(table.drop(columns="patient"))(batches[3])
    rows = patients(10, 1)
    assert find(rows.assign(pulse=rows["pulse"] / 60)) == {"pulse": "other units"}


def test_a_later_week_is_no_alarm():
    rng, day = np.random.default_rng(0), np.repeat(np.arange(560), 20)
    date = pd.Series(pd.Timestamp("2021-01-04") + pd.to_timedelta(day, unit="D"))
    columns = {"date": date, "month": date.dt.month_name(), "year": date.dt.year}
    columns |= {"invoice": 10.0 * np.arange(len(day)), "lot": [f"L{d // 30}" for d in day]}
    columns["heat"] = 10 * np.sin(day / 58) + rng.normal(12, 2, 560)[day]
    columns |= {"price": rng.lognormal(2, 0.4, len(day)), "till": rng.choice(list("ab"), len(day))}
    table = pd.DataFrame(columns)
    find = finder(table[day < 400], time="date")
    weeks = [table[day // 7 == week] for week in range(58, 80)]
    assert sum(bool(find(rows)) for rows in weeks) <= 1
    broken = weeks[-1].assign(till="a", price=100 * weeks[-1]["price"], heat=np.nan)
    assert find(broken) == {"till": "stuck value", "price": "other units", "heat": "more blanks"}


@pytest.mark.parametrize(("cycle", "days"), [(58, 1), (58, 11), (400, 11)])
def test_a_temperature_in_fahrenheit_is_a_shift_in_time(cycle, days):
    """With the long cycle, it has risen all through the training rows."""
    rng, day = np.random.default_rng(0), np.repeat(np.arange(420), 14)
    heat = 10 * np.sin(day / cycle) + rng.normal(12, 0.5, 420)[day]
    table = pd.DataFrame({"day": day, "heat": heat, "x": rng.random(len(day))})
    find, rows = finder(table[day < 400], time="day"), table[(day >= 400) & (day < 400 + days)]
    assert find(rows) == {}
    assert find(rows.assign(heat=32 + 1.8 * rows["heat"]))["heat"] in (
        "other units",
        "out of range",
    )


def notes(rows, seed, words="the roof door wall is new old very broken fine small large", most=12):
    rng = np.random.default_rng(seed)
    texts = [" ".join(rng.choice(words.split(), rng.integers(5, most))) for _ in range(rows)]
    return pd.DataFrame({"note": texts, "x": rng.random(rows)})


def test_texts_are_watched():
    find = finder(notes(600, 0))
    assert not any(find(notes(400, seed)) for seed in range(1, 6))
    assert find(notes(400, 1, "das dach tür wand ist neu alt sehr")) == {"note": "other words"}
    assert find(notes(400, 1, most=7)) == {"note": "moved distribution"}
    assert find(notes(400, 1).assign(note="see above")) == {"note": "stuck value"}
    assert find(notes(400, 1).assign(note="")) == {"note": "more blanks"}


def test_the_summary_and_the_history_are_saved_and_bounded(model, tmp_path):
    X, y = trips(200, 1)
    model.save(tmp_path / "first")
    loaded = canet.load(tmp_path / "first")
    assert loaded.monitor(X.assign(km=3)) == model.monitor(X.assign(km=3))
    assert loaded.batches_ == []
    held = covered(loaded.predict_interval(X), y)
    loaded.update(X, y).save(tmp_path / "second")
    (batch,) = batches = canet.load(tmp_path / "second").batches_
    assert (batch.rows, batch.coverage[0]) == (200, pytest.approx(held))
    for _ in range(KEPT_BATCHES + 4):
        batches = with_batch(batches, replace(batch, shifted=[["x", "more blanks"]] * 50))
    assert [each.number for each in batches] == list(range(6, KEPT_BATCHES + 6))
    assert len(batches[-1].shifted) == 5


def test_what_cannot_be_monitored_is_refused(model):
    old = ROOT / "tests/fixtures/format2"
    with pytest.raises(CaNetError, match="no summary of its training rows; fit it again"):
        canet.load(old / "rows").monitor(pd.read_csv(old / "rows.csv"))
    with pytest.raises(CaNetError, match="lacks the columns"):
        model.monitor(noisy_line(50)[0])
    with pytest.raises(CaNetError, match="no rows"):
        model.monitor(trips(0, 0)[0])
    assert "too few rows" in model.monitor(trips(3, 1)[0].assign(km=1e6))["verdict"][0]


@pytest.mark.slow
@pytest.mark.parametrize("name", METHODS)
def test_every_method_monitors_an_array(name):
    X, y = noisy_line(300)
    model, rows = configured(name).fit(X.to_numpy(), y), noisy_line(400, seed=1)[0].to_numpy()
    clean = model.monitor(rows)
    assert not clean["shifted"] and 0.8 < clean["expected_coverage"] <= 1
    assert hows(model, rows * [100, 1, 1]) == {"0": "other units"}


@pytest.mark.slow
def test_a_forecasters_coming_periods_are_no_alarm():
    table, columns = sales(), {"time": "week", "series": ["store", "item"], "horizon": 8}
    model = quick_regressor(effort="quick", columns=columns, by="region")
    model.fit(table.drop(columns="units"), table["units"])
    rows = sales(80, 88).drop(columns="units")
    assert hows(model, rows) == {}
    assert hows(model, rows.assign(visits=np.nan)) == {"visits": "more blanks"}
    later = sales(80, 100)  # more than one horizon
    model.update(later.drop(columns="units").assign(visits=np.nan), later["units"])
    assert model.batches_[0].shifted == [["visits", "more blanks"]]
