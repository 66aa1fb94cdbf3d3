"""A quantile for each row, at that row's own share."""

import copy

import numpy as np
import pandas as pd
import pytest
from samples import houses

import canet
from canet import CaNetError, limits
from canet.data.tables.rules import ColumnRules
from canet.predictions.calibration import Calibration, Pool
from canet.predictions.shares import read_shares
from canet.predictions.support import Support

GRID = [0.02, 0.3, 0.5, 0.9]
ROWS = houses(40, seed=1).assign(share=np.tile(GRID, 10))


@pytest.fixture(scope="module")
def model(house_model):
    return canet.load(house_model)


@pytest.mark.filterwarnings("ignore::canet.CaNetWarning")
@pytest.mark.parametrize("updated", [False, True])
def test_each_row_gets_its_cell_of_the_whole_table(model, updated):
    if updated:
        later = houses(80, seed=2)
        model = copy.deepcopy(model).update(later, later["price"] + 30)
    expected = model.predict_quantiles(ROWS, GRID).to_numpy()[np.arange(40), np.arange(40) % 4]
    found = model.predict_quantiles(ROWS, ["share", 0.5])
    assert list(found) == ["q_share", "q0.5"]
    np.testing.assert_allclose(found["q_share"], expected)
    for own in ("share", ROWS["share"]):
        pd.testing.assert_frame_equal(model.predict_quantiles(ROWS, own), found[["q_share"]])


def test_exact_pools_round_each_share_away_from_the_median_in_its_own_stratum():
    ranks = np.arange(1.0, 20)  # The k-th of 19 stands at k / 20.
    pools = [Pool(ranks, ranks + shift, None, 19, exact=True) for shift in (0, 100)]
    shares, strata = np.array([0.12, 0.5, 0.88, 0.12, 0.88]), np.array([0, 0, 0, 1, 1])
    odds = Calibration(Support(), "balanced", 0.9, pools).density_odds(shares, strata)
    np.testing.assert_allclose(odds, [2, 10, 18, 102, 118], atol=1e-6)


def test_only_a_name_or_a_series_with_the_rows_index_gives_each_row_its_own(monkeypatch):
    def read(quantiles):
        return read_shares(quantiles, ROWS[5:7], ColumnRules())

    for kind in (list, np.array, pd.Series):
        assert read(kind([0.9, 0.1])) == {"q0.9": 0.9, "q0.1": 0.1}
    assert read(pd.Series([0.9, 0.1], [5, 6]))["q_share"].tolist() == [0.9, 0.1]
    monkeypatch.setattr(limits, "MAX_CELLS", 7)
    for wrong, message in (
        (np.array(GRID), "4 quantiles of 2 rows .* a Series with the index of X"),
        (pd.Series(np.full(201, 0.5)), "201 values whose index is not that of X"),
        ("area", "between 0 and 1, but 'area' holds"),
        ("shrae", "did you mean 'share'"),
    ):
        with pytest.raises(CaNetError, match=message):
            read(wrong)


def test_the_command_takes_a_column_and_a_blank_gives_a_blank(canet_command, house_model, model):
    ROWS.assign(share=ROWS["share"].mask(ROWS.index == 0)).to_csv("new.csv", index=False)
    words = f"load={house_model}", "input=new.csv", "output=out.csv", "quantiles=[0.5,share]"
    canet_command("task=predict", *words)
    expected = model.predict_quantiles(ROWS, "share")["q_share"]
    np.testing.assert_allclose(pd.read_csv("out.csv")["q_share"], [np.nan, *expected[1:]])
