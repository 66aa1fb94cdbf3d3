import numpy as np
import pytest
from samples import require_benchmark

from canet import CaNetDataModule, CaNetError
from canet.data.sets import synthetic
from canet.data.sets.catalog import load_dataset


@pytest.mark.parametrize("name", synthetic.GENERATORS)
def test_exact_coverage_agrees_with_simulation(name):
    x, lower, upper = np.array([[-1.5, 0.4, 2], [-0.5, 0.1, 0.2], [-0.2, 0.2, 0.9]])
    outcomes = synthetic.draw_outcomes(name, np.tile(x, 100_000), np.random.default_rng(0))
    outcomes = outcomes.reshape(-1, 3)
    simulated = ((lower <= outcomes) & (outcomes <= upper)).mean(0)
    assert synthetic.exact_coverage(name, x, lower, upper) == pytest.approx(simulated, abs=0.005)


@pytest.mark.parametrize(
    ("name", "shape", "mean", "sd"),
    [
        ("diabetes", (442, 10), 152.133, 77.006),
        ("boston", (506, 13), 22.533, 9.188),
        ("concrete", (1030, 8), 35.818, 16.698),
        ("energy", (768, 8), 22.307, 10.084),
        ("kin8nm", (8192, 8), 0.7143, 0.2636),
        ("plant", (9568, 4), 454.365, 17.066),
        ("protein", (45730, 9), 7.7485, 6.1182),
        ("wine", (1599, 11), 5.6360, 0.8073),
        ("yacht", (308, 6), 10.495, 15.136),
    ],
)
def test_each_set_has_its_known_figures_and_split(name, shape, mean, sd):
    require_benchmark(name)
    data = load_dataset(name, split=3)
    assert data.features.shape == shape
    assert (data.target.mean(), data.target.std(ddof=0)) == pytest.approx((mean, sd), rel=2e-4)
    order = np.random.default_rng(3).permutation(shape[0])
    assert np.array_equal(np.r_[data.train, data.test], order)
    assert len(data.train) == int(0.8 * shape[0])


def test_data_module_scales_on_training_rows():
    data, raw = CaNetDataModule.from_dataset("diabetes"), load_dataset("diabetes")
    seen = raw.target.iloc[raw.train]
    expected = (raw.target.iloc[raw.test] - seen.mean()) / seen.std(ddof=0)
    np.testing.assert_allclose(next(iter(data.test_dataloader())).y, expected, atol=1e-5)


def test_a_wrong_file_in_the_data_folder_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CANET_DATA_DIR", str(tmp_path))
    (tmp_path / "CASP.csv").write_text("a,b\n1,2\n")
    with pytest.raises(CaNetError, match="CASP.csv is not the published table"):
        load_dataset("protein")
