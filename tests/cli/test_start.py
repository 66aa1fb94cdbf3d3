"""What a prediction imports. Its time is in benchmarks/timing.py."""

import subprocess
import sys

import pandas as pd
import pytest
from samples import houses

import canet
from canet.cli.deferring import defer_import

PREDICT = """
import sys
from canet.cli.main import main

main()
slow = {"lightgbm", "matplotlib", "scipy.stats.distributions", "torch", "xlsxwriter"}
print(sorted(slow & set(sys.modules)))
"""


def test_a_deferred_module_runs_once_and_at_its_first_use(tmp_path, monkeypatch):
    (tmp_path / "shelf").mkdir()
    (tmp_path / "shelf/__init__.py").write_text("runs = []")
    (tmp_path / "shelf/heavy.py").write_text("from shelf import runs\nruns.append(1)\nvalue = 7")
    monkeypatch.syspath_prepend(tmp_path)
    defer_import("shelf.heavy")
    import shelf.heavy
    from shelf import heavy

    assert shelf.runs == []
    assert heavy.value == heavy.value == shelf.heavy.value == 7
    assert shelf.runs == [1]
    del sys.modules["shelf"], sys.modules["shelf.heavy"]


@pytest.mark.slow
@pytest.mark.parametrize("scored", [False, True])
def test_a_prediction_imports_only_what_it_uses(house_model, tmp_path, scored):
    new = houses(60, seed=1)
    (new if scored else new.drop(columns="price")).to_csv(tmp_path / "new.csv", index=False)
    words = "task=predict", f"load={house_model}", "input=new.csv", "output=out.csv"
    said = subprocess.check_output([sys.executable, "-c", PREDICT, *words], cwd=tmp_path, text=True)
    if scored:  # The scores call on what was deferred.
        assert "Scored on the 60 rows" in said
    else:
        assert said.splitlines()[-1] == "[]"
    expected = canet.load(house_model).predict_interval(new)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv")[list(expected)], expected)
