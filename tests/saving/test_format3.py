"""Models that version 0.3.0 saved give the numbers that it gave."""

import runpy

import pandas as pd
import pytest
from released import clipped_as_released
from samples import ROOT

import canet
from canet.model.retired import CorrectedModel

FOLDER = ROOT / "tests" / "fixtures" / "format3"
EXPECTED = pd.read_csv(FOLDER / "expected.csv", index_col=["model", "row"])
answers = runpy.run_path(str(FOLDER.parent / "make_format3.py"))["answers"]


@pytest.mark.filterwarnings("ignore::canet.CaNetWarning")
@pytest.mark.parametrize("name", EXPECTED.index.unique("model"))
def test_a_model_gives_every_answer_that_it_gave_also_when_saved_again(name, tmp_path):
    released = canet.load(FOLDER / name)
    assert isinstance(released.state_, CorrectedModel) and released.batches_
    released.save(tmp_path)
    expected = EXPECTED.loc[name].dropna(axis=1, how="all").rename_axis(None)
    for model in (released, canet.load(tmp_path)):
        found = answers(model, pd.read_csv(FOLDER / "rows.csv"))
        pd.testing.assert_frame_equal(
            clipped_as_released(found, expected),
            expected,
            check_like=True,
            check_dtype=False,
            rtol=1e-5,
            atol=1e-6,
        )
