import json
import shutil

import numpy as np
import pandas as pd
import pytest
from samples import RELEASED_METHODS, ROOT

import canet

FIXTURES = ROOT / "tests" / "fixtures" / "format1"


@pytest.mark.parametrize("kind", [*RELEASED_METHODS, "assessor"])
def test_format_1_still_opens_and_predicts_the_same(kind):
    rows = pd.read_csv(FIXTURES / "rows.csv")
    expected = pd.read_csv(FIXTURES / "expected.csv", index_col="kind").loc[kind]
    model = canet.load(FIXTURES / kind)
    if kind == "assessor":
        coverage = model.predict(rows, expected["lower"], expected["upper"])
        np.testing.assert_allclose(coverage, expected["coverage"], rtol=1e-3)
    else:
        np.testing.assert_allclose(model.predict_interval(rows), expected, rtol=1e-3)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "canet_paper", tmp_path / "model")


@pytest.mark.parametrize("suffix", ["json", "safetensors"])
@pytest.mark.parametrize("damage", ["cut", "changed", "removed"])
def test_damage_is_reported(folder, suffix, damage):
    (path,) = folder.glob(f"*.{suffix}")
    content = path.read_bytes()
    path.unlink()
    if damage != "removed":
        path.write_bytes(content[:-40] if damage == "cut" else content.replace(b"2", b"3"))
    with pytest.raises(canet.CaNetError, match="is damaged|is not a saved model"):
        canet.load(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    (path,) = folder.glob("*.json")
    path.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(canet.CaNetError, match="format version 99.*upgrade"):
        canet.load(folder)


def test_saving_replaces_a_model_but_nothing_else(folder):
    canet.load(FIXTURES / "nnkcde").save(folder)
    assert canet.load(folder).kind == "nnkcde"
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(canet.CaNetError, match="not a saved model"):
        canet.load(folder).save(folder)
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["model.json", "arrays.safetensors"])
def test_another_tools_file_is_not_taken_for_a_model(tmp_path, name):
    theirs = '{"format_version": 1, "model": {}}'
    (tmp_path / name).write_text(theirs)
    with pytest.raises(canet.CaNetError, match="not a saved model"):
        canet.load(FIXTURES / "nnkcde").save(tmp_path)
    assert (tmp_path / name).read_text() == theirs
