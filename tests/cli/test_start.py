"""What a prediction imports. Its time is in benchmarks/timing.py."""

import subprocess
import sys

import pandas as pd
import pytest
from samples import houses

import canet

PREDICT = """
import sys
from canet.cli.main import main

main()
slow = {"lightgbm", "matplotlib", "torch", "xlsxwriter"}
print(sorted(slow & set(sys.modules)))
"""


@pytest.mark.slow
def test_a_prediction_imports_only_what_it_uses(house_model, canet_command):
    new = houses(60, seed=1)
    new.drop(columns="price").to_csv("new.csv", index=False)
    new.to_csv("known.csv", index=False)
    words = "task=predict", f"load={house_model}"
    command = [sys.executable, "-c", PREDICT, *words, "input=new.csv", "output=out.csv"]
    assert subprocess.check_output(command, text=True).splitlines()[-1] == "[]"
    scored = canet_command(*words, "input=known.csv", "output=scored.csv")
    assert "Scored on the 60 rows" in scored.out
    expected = canet.load(house_model).predict_interval(new)
    for name in ("out.csv", "scored.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(name)[list(expected)], expected)
