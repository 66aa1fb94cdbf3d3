import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from samples import RELEASED_METHODS, ROOT, configured, noisy_line

import canet
import canet.nn.backbones
from canet.saving.format import RECORDS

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
print(sorted({"torch", "pytorch_lightning", "torchmetrics"} & set(sys.modules)))
"""


@pytest.mark.slow
def test_loading_predicting_and_updating_import_no_torch(tmp_path):
    command = [
        sys.executable,
        "-c",
        WITHOUT_TORCH,
        FIXTURES / "format1",
        *RELEASED_METHODS,
        "assessor",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout.endswith("\n[]\n"), done.stdout + done.stderr
    assert len(list(tmp_path.glob("*.tsv"))) == len(RELEASED_METHODS) + 1
    assert len(list(tmp_path.rglob("update.json"))) == len(RELEASED_METHODS)


def test_the_docs_list_each_record_with_its_keys():
    page = (ROOT / "docs" / "format.md").read_text("utf-8")
    documented = {
        name: re.findall(r"`(\w+)`", keys)
        for names, keys in re.findall(r"^\| (`.*?`) \| (.*?) \|", page, re.M)
        for name in re.findall(r"`(.*?)`", names)
    }
    ours = [name for name, (record, _) in RECORDS.items() if record.__module__.startswith("canet")]
    assert documented == {name: list(saved_fields(name)) for name in ours}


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
