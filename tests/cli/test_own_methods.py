"""Any class as a model, and one fit at several levels."""

import json
import shutil
import sys
from collections import namedtuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import ROOT, SHORT_PAPER, noisy_line, sales
from scipy.stats import binomtest

import canet
from canet.estimators.own import OwnMethod

TABLE = "data.path=line.csv", "data.target=y"
SALES = "data.path=sales.csv", "data.target=units"
MINE = """
import numpy as np

class Quantiles:
    def __init__(self, trees=1.0):
        self.stretch = trees

    def fit(self, X, y):
        self.y = y

    def predict_interval(self, X, level):
        ends = self.stretch * np.quantile(self.y, [(1 - level) / 2, (1 + level) / 2])
        return np.full(len(X), ends[0]), np.full(len(X), ends[1])

class Broken(Quantiles):
    def fit(self, X, y):
        open("absent.txt")
"""


class Returning:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, X, y):
        pass

    def predict_interval(self, X, level):
        return self.answer(np.ones(len(X)))


class Told:
    def __init__(self, level, random_state, groups):
        self.built = level, random_state, groups

    def fit(self, X, y, sample_weight=None):
        self.fitted = X, y, sample_weight

    def predict_interval(self, X):
        return -np.ones(len(X)), np.ones(len(X))


class Unaware(Told):
    def __init__(self):
        pass


class Ignoring(Told):
    def predict_interval(self, X, level):
        return super().predict_interval(X)


class Refusing(Ignoring):
    def predict_interval(self, X, level):
        assert level == self.built[0]
        return super().predict_interval(X, level)


class Following(Told):
    def predict_interval(self, X, level):
        return np.full(len(X), -level), np.full(len(X), level)


def own(name, columns=None, **keys):
    spec = {"_target_": f"{__name__}.{name}"} | keys
    return OwnMethod(spec=spec, level=0.8, random_state=7, columns=columns)


def read_json(path):
    return json.loads(Path(path).read_bytes())


@pytest.fixture
def project(canet_command, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs/example", tmp_path, dirs_exist_ok=True)
    Path("own.py").write_text(MINE)
    features, y = noisy_line(300)
    features.assign(y=y, unit=features.index // 3, w=features.index % 4).to_csv(
        "line.csv", index=False
    )
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield canet_command
    for name in ("own", "mine", "wrapped"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (lambda one: (one, 3 * one), [1, 3, 2, np.nan]),
        (lambda one: (one, 3 * one, None, one / 2), [1, 3, 2, 0.5]),
        (lambda one: {"upper": 3 * one, "lower": one, "prediction": one}, [1, 3, 1, np.nan]),
        (lambda one: pd.DataFrame({"upper": 3 * one, "lower": one}), [1, 3, 2, np.nan]),
        (lambda one: namedtuple("Ends", "upper lower")(3 * one, one), [1, 3, 2, np.nan]),
    ],
)
def test_each_form_of_answer(answer, expected):
    X, y = noisy_line(30)
    rows = own("Returning", answer=answer).fit(X, y).predict_interval(X)
    np.testing.assert_array_equal(rows, np.tile(expected, (30, 1)))


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (lambda one: (one, -one), "lower above upper in 3 of 3 rows"),
        (lambda one: (one, one * np.nan), "NaN as upper"),
        (lambda one: (one, one * np.inf), "an infinity as upper"),
        (lambda one: (one[1:], one), r"lower of shape \(2,\) for 3 rows"),
        (lambda one: (one, one, one, 95 * one), "the coverage 95"),
        (lambda one: np.column_stack([one, one]), r"one array of shape \(3, 2\)"),
        (lambda one: {"low": one, "upper": one}, "no lower"),
        (lambda one: ("a", "b"), "lower as a str"),
        (lambda one: None, "None"),
    ],
)
def test_a_wrong_answer_names_the_class(answer, fault):
    with pytest.raises(canet.CaNetError, match=f"Returning.predict_interval returned {fault}"):
        own("Returning", answer=answer).fit(*noisy_line(30))


def test_it_is_told_what_it_takes_and_never_sees_the_validation_rows():
    rng, y = np.random.default_rng(0), 1000.0 + np.arange(60)
    X = pd.DataFrame({"z": y, "a": rng.normal(size=60), "unit": y // 3, "w": 1 + y % 2})
    model = own("Told", {"group": "unit", "weight": "w"}).fit(X, y)
    (level, seed, groups), (inputs, seen, weight) = vars(model.state_.method).values()
    assert (level, seed, inputs.shape[1]) == (0.8, 7, 2)
    assert sorted([*seen, *model.validation_["y"]]) == list(y)
    assert np.corrcoef(inputs[:, 0], seen)[0, 1] == pytest.approx(1)
    np.testing.assert_array_equal(pd.factorize(groups)[0], pd.factorize(seen // 3)[0])
    np.testing.assert_allclose(weight / weight.min(), 1 + seen % 2)


@pytest.mark.parametrize("name", ["sample_weight", "groups"])
def test_weights_and_units_that_it_does_not_take_are_refused(name):
    X, y = noisy_line(30)
    with pytest.raises(canet.CaNetError, match=f"Returning takes no {name}; give its fit"):
        own("Returning", answer=lambda one: (-one, one)).fit(X, y, **{name: 1 + X.index // 2})


def test_a_method_that_takes_no_level_is_refused():
    with pytest.raises(canet.CaNetError, match="Unaware takes no level"):
        own("Unaware").fit(*noisy_line(30))


@pytest.mark.parametrize("name", ["Told", "Ignoring", "Refusing"])
def test_a_method_that_is_built_for_one_level_gives_no_other(name):
    X, y = noisy_line(30)
    with pytest.raises(canet.CaNetError, match="fitted for level 0.8 and gives no other"):
        own(name).fit(X, y).predict_interval(X, 0.5)
    assert (own("Following").fit(X, y).predict_interval(X, 0.5)["upper"] == 0.5).all()


@pytest.mark.slow
def test_own_methods_in_a_sweep(project, blank_figures):
    Path("conf/model/own.yaml").write_text("_target_: own.Quantiles\n")
    Path("conf/model/broken.yaml").write_text("_target_: own.Broken\n")
    sweep = "--config-dir", "conf", "-m", "hydra.sweep.dir=sweep", *TABLE, "levels=[0.5]"
    sweep += ("report=false",)
    done = project(*sweep, "model=own,mapie,broken", succeeds=False)
    assert "own.Broken raised FileNotFoundError in fit" in done.err
    assert 'open("absent.txt")' in next(Path().glob("sweep/*/traceback.txt")).read_text()
    assert not list(Path().glob("sweep/*/model"))
    summary = pd.read_csv("sweep/summary.csv", index_col="model").drop("broken")
    assert (summary["status"] == "done").all() and summary["reason"].isna().all()
    assert summary.at["mapie", "cp"] > 0.85
    assert summary.at["mapie", "iw"] < summary.at["own", "iw"] / 2
    runs = {name: read_json(f"sweep/{job}/run.json") for name, job in summary["folder"].items()}
    assert [run["model"] for run in runs.values()] == ["wrapped.Mapie", "own.Quantiles"]
    assert "levels.csv leaves out 0.5" in " ".join(runs["mapie"]["warnings"])
    assert "There is no model/ folder" in runs["own"]["notes"][-1]
    assert "model=canet" in runs["own"]["next"]["command"]

    assert project(*sweep, "model=own,mapie").out.count("skipped") == 2
    Path("own.py").write_text(MINE.replace("1.0", "2.0"))
    del sys.modules["own"]
    assert "the code of own changed" in project(*sweep, "model=own", succeeds=False).err


@pytest.mark.slow
def test_levels_by_hand(project, blank_figures):
    words = *TABLE, "model._target_=own.Quantiles", "levels=[0.5,0.8,0.95]"
    project(*words, "hydra.run.dir=run")
    table, y = pd.read_csv("run/levels.csv"), pd.read_csv("run/predictions.csv")["y"]
    unseen = [pd.read_csv(f"run/{name}.csv")["row"] for name in ("predictions", "validation")]
    seen = pd.read_csv("line.csv")["y"].drop(pd.concat(unseen))
    assert table["level"].tolist() == [0.5, 0.8, 0.95]
    for line in table.itertuples():
        low, high = seen.quantile([(1 - line.level) / 2, (1 + line.level) / 2])
        held = binomtest(int(y.between(low, high).sum()), len(y))
        score = high - low + 2 / (1 - line.level) * (y - y.clip(low, high)).abs().mean()
        expected = held.statistic, *held.proportion_ci(method="wilson"), high - low, score
        found = line.cp, line.cp_low, line.cp_high, line.iw, line.interval_score
        assert found == pytest.approx(expected, abs=1e-4)
    assert "Does each level hold?" in Path("run/report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        (*TABLE, "data.group=unit", "data.weight=w"),
        (*SALES, "data.time=week", "data.horizon=4", "data.series=[store,item]"),
    ],
)
def test_a_further_level_is_scored_as_a_test_at_that_level_is(project, blank_figures, words):
    sales().drop(columns="visits").to_csv("sales.csv", index=False)
    words += ("report=false",)
    quick = "model.effort=quick", "trainer.max_epochs=1", "level=0.8"
    project(*words, *quick, "levels=[0.5,0.6]", "hydra.run.dir=run")
    project("task=test", "load=run/model", *words, "level=0.6", "levels=0.8", "hydra.run.dir=test")
    run, test = (pd.read_csv(f"{name}/levels.csv", index_col="level") for name in ("run", "test"))
    pd.testing.assert_frame_equal(run.drop(0.5), test, rtol=1e-6)
    metrics, names = read_json("test/metrics.json"), ["cp", "iw", "iw_std", "interval_score"]
    assert run.loc[0.6, names].tolist() == pytest.approx([metrics[name] for name in names])


@pytest.mark.slow
def test_learners_by_target(project, blank_figures):
    learners = "model.learners=[{_target_:sklearn.linear_model.HuberRegressor,epsilon:3}]"
    quick = "model.effort=quick", "trainer.max_epochs=1", "report=false"
    said = project(*TABLE, *quick, learners, "hydra.run.dir=run").out
    assert "HuberRegressor 0." in said and "There is no model/ folder" in said
    run = read_json("run/run.json")
    assert run["settings"]["model.learners"] == [
        {"_target_": "sklearn.linear_model.HuberRegressor", "epsilon": 3}
    ]
    assert "task=predict" not in run["next"]["command"]


@pytest.mark.slow
def test_seeds_with_a_backbone_are_saved_as_one_model(project, blank_figures):
    short = "model.members=2", "model.steps_per_epoch=5", "trainer.max_epochs=2"
    words = "--config-dir", "conf", "-m", "hydra.sweep.dir=sweep", *TABLE, "model=residual"
    project(*words, *short, "seed=0,1", "report=false")
    del sys.modules["mine"]
    project("task=report", "load=sweep")
    (line,) = pd.read_csv("sweep/ensembles.csv").itertuples()
    with pytest.raises(canet.CaNetError, match="allow=mine"):
        canet.load(f"sweep/{line.folder}")
    assert "mine" not in sys.modules
    a, b = (pd.read_csv(path, index_col="row") for path in Path().glob("sweep/*/predictions.csv"))
    model = canet.load(f"sweep/{line.folder}", allow=["mine"])
    rows = model.predict_interval(pd.read_csv("line.csv").loc[a.index])
    np.testing.assert_allclose(rows, ((a + b) / 2)[list(rows)], atol=1e-5)
    assert (rows["upper"] - rows["lower"]).mean() == pytest.approx(line.iw, rel=1e-5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([*SHORT_PAPER, "levels=[0.5,90]"], "each of levels must be a number between 0 and 1"),
        (["task=assess", "levels=[0.5]"], "task=assess takes no levels"),
        (["model.learners=[ridge]"], "each of model.learners needs a _target_"),
        (["model._target_=sklearn.svm.SVR"], "give it the method predict_interval(X, level)"),
        ([*TABLE, "model._target_=own.Quantiles", "+model.tres=2"], "did you mean 'trees'"),
    ],
)
def test_bad_input_gets_one_line(project, words, cause):
    (line,) = project(*words, succeeds=False).err.splitlines()
    assert cause in line
