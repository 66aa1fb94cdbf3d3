"""Marked values are planted in a table, and looked for in what is saved."""

import warnings

import numpy as np
import pandas as pd
import pytest
from samples import configured, quick_regressor

import canet
from canet.data.tables.scaling import Scale
from canet.experiments.tasks.export import export_model
from canet.model.learners.process import GaussianProcess
from canet.model.learners.trees import Trees
from canet.saving.format import read_model

pytestmark = pytest.mark.filterwarnings("ignore::canet.CaNetWarning")
N_ROWS = 150


def marked_table():
    """No two outcomes are alike, so each is its own mark."""
    rng, rows = np.random.default_rng(5), np.arange(N_ROWS)
    table = pd.DataFrame(rng.normal(size=(N_ROWS, 3)), columns=["a", "b", "c"])
    table["ssn"] = [f"zqx{row}" for row in rows]
    table["mail"] = [f"zqx{row}@host.org" if row % 3 else f"desk{row % 2}" for row in rows]
    table["site"] = [f"zqx{row}" if row < 4 else "NS"[row % 2] for row in rows]
    return table, 50 + 4 * np.sin(2 * table["a"]) + 3 * table["b"] + 2 * rng.normal(size=N_ROWS)


TABLE, Y = marked_table()
COLUMNS = {"drop": ["ssn"], "categories": ["mail"]}
MODELS = {
    "cross": lambda: quick_regressor(columns=COLUMNS, by="site", level=0.9).fit(TABLE, Y),
    "split": lambda: quick_regressor(columns=COLUMNS, calibration="split", level=0.9).fit(
        TABLE, Y, sample_weight=1 + np.arange(N_ROWS) % 2
    ),
    "cqr": lambda: configured("cqr", columns=COLUMNS, level=0.9).fit(TABLE, Y),
    "assessor": lambda: canet.CoverageAssessor(columns=COLUMNS, trainer={"max_epochs": 2}).fit(
        TABLE, Y, 45 + 3 * TABLE["b"], 55 + 3 * TABLE["b"]
    ),
}


@pytest.fixture(scope="module", params=MODELS)
def saved(request, tmp_path_factory):
    model, folder = MODELS[request.param](), tmp_path_factory.mktemp("marked") / "model"
    model.save(folder)
    return model, folder


def parts(value):
    """Everything in a saved model's content, or in the records that are built from it."""
    yield value
    inner = getattr(value, "__dict__", value)
    if isinstance(inner, dict | list):
        for each in inner.values() if isinstance(inner, dict) else inner:
            yield from parts(each)


def share_found(marks, numbers):
    """To single precision."""
    numbers = np.unique(numbers[np.isfinite(numbers)].astype(np.float32))
    return np.isin(np.asarray(marks, np.float32), numbers).mean()


def test_no_dropped_cell_and_no_one_off_label_is_saved(saved):
    for path in saved[1].iterdir():
        assert b"zqx" not in path.read_bytes()
    assert b"desk1" in (saved[1] / "model.json").read_bytes()


def test_no_outcome_is_saved_in_any_scale_that_the_model_knows(saved):
    model, content = canet.load(saved[1]), list(parts(read_model(saved[1])[0]))
    numbers = np.concatenate([np.ravel(v) for v in content if isinstance(v, np.ndarray | float)])
    inner = np.sort(Y)[1:-1]  # The range is kept.
    scales = [Scale.identity(), *(each for each in parts(model) if isinstance(each, Scale))]
    for scale in scales:
        # Among so many numbers, one or two match by chance.
        assert share_found((inner - scale.mean) / scale.sd, numbers) < 0.02
    assert not hasattr(model, "validation_")
    assert (saved[0].validation_["y"] == Y[saved[0].validation_.index]).all()


def test_no_position_is_saved(saved):
    positions = np.sort(saved[0].validation_.index)
    for array in parts(read_model(saved[1])[0]):
        if isinstance(array, np.ndarray) and array.shape == positions.shape:
            assert not np.array_equal(np.sort(array), positions)


def test_no_row_is_saved(saved):
    model = canet.load(saved[1])
    with warnings.catch_warnings(action="ignore"):
        real = model.read(TABLE).features
    numeric = [model.schema_.encoder.inputs_of(name).start for name in "abc"]
    if model.typical_:
        assert not np.isin(model.typical_.features[:, numeric], real[:, numeric]).any()
    for trees in (each for each in parts(model) if isinstance(each, Trees)):
        leaves = (np.diff(trees.starts) + 1) // 2
        assert leaves.max() <= N_ROWS // 2


def test_saving_says_if_a_gaussian_process_holds_the_inputs(saved, tmp_path):
    with warnings.catch_warnings(record=True, action="always") as said:
        saved[0].save(tmp_path)
    holds = any(isinstance(each, GaussianProcess) for each in parts(saved[0].state_))
    assert any("Gaussian process holds" in str(each.message) for each in said) == holds


@pytest.mark.parametrize("saved", ["cross", "split"], indirect=True)
def test_the_loaded_model_answers_as_the_fitted_one(saved):
    fitted, loaded = saved[0], canet.load(saved[1])
    for asked in ({"level": 0.7}, {"side": "upper"}, {"within": 5, "accept": 0.7}):
        found, expected = (each.predict_interval(TABLE, **asked) for each in (loaded, fitted))
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
    shares, rows = loaded.explain(TABLE[:2]), loaded.predict_interval(TABLE[:2])
    np.testing.assert_allclose(shares.sum(axis=1), rows["upper"] - rows["lower"])


@pytest.mark.parametrize("saved", ["split"], indirect=True)
def test_stand_ins_miss_as_the_outcomes_did(saved):
    kept, exact = saved[0].state_, saved[0].exact_state_
    for level in (0.5, 0.8):
        shares = []
        for estimate in (kept.coverage, exact.coverage):
            upper = estimate.held_out.bounds(level, "upper")[1]
            shares.append(np.average(estimate.y <= upper, weights=estimate.weight))
        assert shares[0] == pytest.approx(shares[1], abs=0.02)
    # The test of a tolerance stays valid only if no error has become smaller.
    errors = [
        np.abs(each.y - each.distribution.mean)[np.argsort(each.distribution.mean)]
        for each in (kept.trial, exact.trial)
    ]
    assert (errors[1] <= errors[0]).all() and (errors[0] < 1.05 * errors[1]).all()


@pytest.mark.parametrize("saved", ["cross"], indirect=True)
def test_one_off_labels_are_reported_only_if_there_are_more_than_in_training(saved):
    encoder = saved[0].schema_.encoder
    assert "unseen" not in encoder.transform(TABLE)[1].counts
    assert encoder.transform(TABLE.assign(site="W"))[1].columns["unseen"] == {"site"}


@pytest.mark.slow
@pytest.mark.parametrize("saved", ["cross"], indirect=True)
def test_an_export_holds_no_more_than_the_saved_model(saved, tmp_path):
    pytest.importorskip("mlflow")
    said = " ".join(export_model(saved[1], tmp_path / "export", []))
    assert saved[0].disclosure() in said
    files = [path for path in (tmp_path / "export").rglob("*") if path.is_file()]
    assert not any(b"zqx" in path.read_bytes() for path in files if path.suffix != ".pyc")
    (arrays,) = (path for path in files if path.suffix == ".safetensors")
    assert arrays.read_bytes() == (saved[1] / arrays.name).read_bytes()
