import json
import pkgutil
import subprocess
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from samples import RELEASED_METHODS, ROOT, configured, houses, noisy_line

import canet
from canet.predictions.support import Support
from canet.saving.format import (
    ARRAYS,
    FORMAT_VERSION,
    MANIFEST,
    RECORDS,
    TYPE_KEY,
    _digest,
    read_model,
    saved_keys,
    write_model,
)

FIXTURES = ROOT / "tests" / "fixtures"
WITHOUT_TORCH = """
import sys
import pandas as pd
import canet
from canet.cli.main import main

folder, *kinds = sys.argv[1:]
rows = pd.read_csv(f"{folder}/rows.csv")
rows.assign(lower=0, upper=300).to_csv("assessor.csv", index=False)
for kind in kinds:
    bounds = [[0] * len(rows), [300] * len(rows)] if kind == "assessor" else []
    assert len(canet.load(f"{folder}/{kind}").predict(rows, *bounds)) == len(rows)
    source = "assessor.csv" if bounds else f"{folder}/rows.csv"
    files = f"load={folder}/{kind}", f"input={source}", f"output={kind}.tsv"
    sys.argv[1:] = ["task=predict", *files]
    main()
    if not bounds:
        rows.assign(outcome=100).to_csv("outcomes.csv", index=False)
        sys.argv[1:] = ["task=update", files[0], "input=outcomes.csv", "data.target=outcome"]
        main()
"""
EVERY_ANSWER = """
import sys
import pandas as pd
import canet

tests, *pairs = sys.argv[1:]
sys.path.append(tests)
from samples import every_answer

for model, rows in zip(pairs[::2], pairs[1::2]):
    assert len(every_answer(canet.load(model), pd.read_csv(rows))) == 5
"""


def run_without_torch(folder, script, *arguments):
    script += 'print(sorted({"torch", "pytorch_lightning", "torchmetrics"} & set(sys.modules)))'
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.stdout.splitlines()[-1:] == ["[]"], done.stdout + done.stderr


@pytest.mark.slow
def test_loading_predicting_and_updating_import_no_torch(tmp_path):
    run_without_torch(tmp_path, WITHOUT_TORCH, FIXTURES / "format1", *RELEASED_METHODS, "assessor")
    assert len(list(tmp_path.glob("*.tsv"))) == len(RELEASED_METHODS) + 1
    assert len(list(tmp_path.rglob("update.json"))) == len(RELEASED_METHODS)


def test_models_of_formats_2_and_3_answer_without_torch(tmp_path, house_model):
    second = FIXTURES / "second_release"
    manifests = [*FIXTURES.glob("format2/*/model.json"), *second.glob("models/*/model.json")]
    assert len(manifests) == 9
    houses(5).to_csv(tmp_path / "houses.csv", index=False)
    pairs = [word for each in manifests for word in (each.parent, second / "rows.csv")]
    run_without_torch(tmp_path, EVERY_ANSWER, ROOT / "tests", *pairs, house_model, "houses.csv")


def test_each_record_has_the_keys_that_saved_models_rely_on():
    """A change here is a change of the format; docs/architecture.md says what that needs."""
    documented = json.loads((ROOT / "tests" / "saving" / "records.json").read_text("utf-8"))
    for module in pkgutil.walk_packages(canet.__path__, "canet."):
        import_module(module.name)
    ours = {name: each for name, each in RECORDS.items() if each.__module__.startswith("canet")}
    assert documented == {name: saved_keys(each) for name, each in ours.items()}


@pytest.mark.parametrize("name", ["$type", "$array", "$$x"])
def test_a_column_may_be_named_like_the_formats_own_keys(tmp_path, name):
    features, y = noisy_line(100)
    configured("nnkcde").fit(features.assign(**{name: 1}), y).save(tmp_path)
    assert canet.load(tmp_path).schema_.encoder.left_out == {name: "constant"}


@pytest.mark.filterwarnings("ignore::canet.CaNetWarning")
@pytest.mark.parametrize("name", ["rows", "units", "time", "cqr"])
def test_a_model_of_format_2_gives_the_answers_that_it_gave(name):
    folder = FIXTURES / "format2"
    model, rows = canet.load(folder / name), pd.read_csv(folder / "rows.csv")
    found = model.predict_interval(rows)
    if model.distributional:
        found = found.join(model.predict_quantiles(rows, 0.3))
    expected = pd.read_csv(folder / "expected.csv", index_col="model").loc[name, list(found)]
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def with_support(model, folder, **keys):
    """A copy of a saved model, whose record of the target's values has only these keys."""
    content, version = read_model(model)
    assert version == FORMAT_VERSION
    calibration = content["state"]["coverage"]["held_out"]["calibration"]
    calibration["support"] = {TYPE_KEY: "support"} | keys
    write_model(folder, content)
    # Saved as plain dicts, the records' names were escaped like a user's columns.
    manifest = json.loads((folder / MANIFEST).read_text("utf-8").replace('"$$type"', '"$type"'))
    manifest["sha256"] = _digest(manifest["model"], (folder / ARRAYS).read_bytes())
    (folder / MANIFEST).write_text(json.dumps(manifest))
    return folder


def test_a_missing_key_takes_its_default(house_model, tmp_path):
    model = canet.load(with_support(house_model, tmp_path, maximum=300.0))
    assert model.state_.calibration.support == Support(None, 300.0, whole=False)
    assert model.predict_interval(houses(50))["upper"].max() == 300


def test_an_unknown_key_is_refused_in_one_line(house_model, tmp_path, canet_command):
    houses(5).to_csv("new.csv", index=False)
    folder = with_support(house_model, tmp_path / "model", step=5)
    outcome = canet_command("task=predict", f"load={folder}", "input=new.csv", succeeds=False)
    (line,) = outcome.err.splitlines()
    assert line.endswith("has a 'support' with the unknown key 'step'; upgrade CaNet")
