"""Models and checkpoints that version 0.1.0 saved give the numbers that it gave."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import canet

RELEASED = Path(__file__).parents[1] / "fixtures" / "released"


@pytest.mark.parametrize("saved_again", [False, True], ids=["as_released", "saved_again"])
@pytest.mark.parametrize("name", ["small", "above_2500", "above_100000", "split", "counts"])
def test_a_default_model_predicts_the_same(name, saved_again, tmp_path):
    folder = RELEASED / "models" / name
    expected = json.loads((folder / "expected.json").read_bytes())
    model = canet.load(folder / "model")
    assert isinstance(model, canet.CaNetRegressor)
    if saved_again:
        model.save(tmp_path / "model")
        model = canet.load(tmp_path / "model")
    rows = pd.DataFrame(expected["rows"])
    found = {
        "at_fitted_level": model.predict_interval(rows),
        "at_other_level": model.predict_interval(rows, level=expected["other_level"]),
    }
    for level, intervals in found.items():
        np.testing.assert_allclose(intervals["prediction"], model.predict(rows))
        # That release moved the mean into the interval.
        intervals["prediction"] = intervals["prediction"].clip(
            intervals["lower"], intervals["upper"]
        )
        for column in ("lower", "upper", "prediction", "coverage"):
            tolerance = 1e-4 * (1 if column == "coverage" else expected["target_sd"])
            np.testing.assert_allclose(
                intervals[column],
                expected[level][column],
                0,
                tolerance,
                err_msg=f"{column} {level}",
            )


def test_a_lightning_checkpoint_gives_the_same_outputs():
    expected = json.loads((RELEASED / "checkpoint/expected.json").read_bytes())
    module = canet.CaNetModule.load_from_checkpoint(
        RELEASED / "checkpoint/module.ckpt", map_location="cpu"
    )
    outputs = module(torch.tensor(expected["features"]))
    torch.testing.assert_close(outputs, torch.tensor(expected["outputs"]), rtol=0, atol=1e-5)
