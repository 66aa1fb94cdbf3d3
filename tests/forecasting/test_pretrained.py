"""A Chronos model beside the learners. The slow tests download the smallest one."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import canet
from canet import CaNetError, CaNetRegressor
from canet.data.inputs import Frame
from canet.forecasting import chronos_files, pretrained
from canet.forecasting.pretrained import INPUTS, Pretrained
from canet.forecasting.recipe import SeriesRecipe

NAME = "amazon/chronos-bolt-tiny"
COLUMNS = {"time": "month", "series": ["shop"], "horizon": 4}


def sales(periods=60):
    """Four shops, of which the last ends two months before the others."""
    shop, month = np.divmod(np.arange(4 * periods), periods)
    noise = np.random.default_rng(0).normal(size=len(shop))
    table = pd.DataFrame(
        {
            "shop": np.array(list("abcd"))[shop],
            "month": pd.date_range("1850-01", periods=periods, freq="MS")[month],
            "units": 10.0**shop * (20 + 5 * np.sin(month * np.pi / 6) + noise),
        }
    )
    return table.iloc[:-2]


def fit(table=None, **settings):
    table = sales() if table is None else table
    settings = {"pretrained": NAME, "columns": COLUMNS, "effort": "quick", "level": 0.9} | settings
    return CaNetRegressor(**settings).fit(table.drop(columns="units"), table["units"])


@pytest.fixture(scope="module")
def model():
    return fit()


@pytest.fixture
def runs(monkeypatch):
    """How many paths the pretrained model is given, each time that it is run."""
    counts, run = [], Pretrained._run

    def counted(self, pipeline, contexts, *others):
        counts.append(len(contexts))
        return run(self, pipeline, contexts, *others)

    monkeypatch.setattr(Pretrained, "_run", counted)
    pretrained._remembered.clear()
    return counts


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": {"time": "month"}}, "pretrained forecasts series; set .*horizon"),
        ({"pretrained": True}, "must be a hub name, such as amazon/chronos-2, or a folder"),
        ({"pretrained": ""}, "must be a hub name"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(CaNetError, match=message):
        fit(**settings)


def test_a_missing_package_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "chronos", None)
    with pytest.raises(CaNetError, match=r"pip install chronos-forecasting"):
        fit()


@pytest.mark.parametrize("folder", [".", "absent"])
def test_a_name_that_does_not_load_is_refused_in_one_line(tmp_path, folder):
    with pytest.raises(CaNetError, match="cannot load the pretrained model") as refusal:
        fit(pretrained=tmp_path / folder)
    assert "\n" not in str(refusal.value)


def test_each_row_gets_its_own_step_from_the_values_up_to_its_origin(monkeypatch):
    def onwards(self, contexts, length):
        return contexts[:, 0, -1, None, None] + np.arange(1, length + 1)[:, None] + [-1, 0, 3]

    monkeypatch.setattr(Pretrained, "_quantiles", onwards)
    places = np.array([[1, 10, 12], [0, 20, 21], [1, 10, 17], [0, 5, 6], [0, 1, 50]])
    frame, tested = (
        Frame(*np.tile([[4.0], [2.0], [0.0]], 5)),
        np.array([True, True, True, False, True]),
    )
    inputs = Pretrained("", "", 32, 16).inputs(
        lambda series, periods: (100.0 * series + periods)[None], places, frame, 4, tested
    )
    assert inputs[:, 0].tolist() == [54, 8.5, 56.5, 0, 0]
    assert np.allclose(np.exp(inputs[:3, 1:]), [0.5, 1.5], atol=0.03)
    assert not inputs[3].any()


@pytest.mark.slow
def test_it_has_a_share_in_the_intervals_which_are_calibrated(model):
    assert 0.05 < model.state_.density.pretrained_share < 0.95
    held = model.validation_.eval("lower <= y <= upper").mean()
    assert 0.82 <= held <= 0.97
    rows = model.future_rows()
    size = rows["shop"].map({"a": 1, "b": 10, "c": 100, "d": 1000})
    truth = 20 + 5 * np.sin((rows["month"].dt.month - 1) * np.pi / 6)
    assert np.abs(model.predict(rows) / size - truth).mean() < 1.5


@pytest.mark.slow
def test_the_spread_reads_its_inputs_and_the_learners_ignore_them(model):
    features = model.read(model.future_rows()).features
    blend, blanked = model.state_.blend, features.copy()
    blanked[:, -INPUTS:] = 0
    for name, predictor in zip(blend.names, blend.predictors, strict=True):
        same = np.allclose(*(predictor.predict(each).mean for each in (features, blanked)))
        assert same, name
    assert model.state_.density.pretrained == features.shape[1] - INPUTS


@pytest.mark.slow
def test_a_row_does_not_depend_on_the_others(model, runs):
    rows = model.future_rows()
    # Beyond its own series' horizon, and of a series that has no history.
    late = pd.DataFrame({"shop": ["d", "new"], "month": rows["month"].max()})
    rows = pd.concat([rows, late], ignore_index=True)
    with pytest.warns(canet.CaNetWarning):
        together = model.predict_interval(rows)
    assert np.isfinite(together).all(axis=None)
    for at in (1, 12, 16):
        pretrained._remembered.clear()
        alone = model.predict_interval(rows.iloc[[at]])
        pd.testing.assert_frame_equal(alone, together.iloc[[at]], rtol=1e-3)


@pytest.mark.slow
def test_repeated_calls_run_it_once_until_the_history_changes(model, runs, tmp_path):
    rows = model.future_rows()
    model.predict_interval(rows)
    model.predict(rows.iloc[::-1])
    assert sum(runs) == 5  # The late shop's last periods take a second, longer path.
    model.save(tmp_path / "model")
    updated = canet.load(tmp_path / "model", allow=[NAME])
    updated.update(rows.iloc[:1], [21.0])
    updated.predict(updated.future_rows())
    assert sum(runs) == 8  # The updated shop has a new path, and two more shops are now late.


@pytest.mark.slow
def test_a_long_table_bounds_the_paths_and_the_saved_history(runs):
    history = fit(sales(2100)).source_.history
    assert history.values.shape[2] == history.pretrained.context == 2048
    assert sum(runs) <= SeriesRecipe(8400, quick=True).pretrained_paths(512 // 16)


@pytest.mark.slow
def test_a_saved_model_has_the_name_and_loads_only_if_that_is_allowed(model, tmp_path):
    model.save(tmp_path / "model")
    saved = json.loads((tmp_path / "model" / "model.json").read_text())["model"]
    record = saved["source"]["history"]["pretrained"]
    assert record["name"] == NAME and len(record["revision"]) == 40
    assert (tmp_path / "model" / "arrays.safetensors").stat().st_size < 5e6
    for allow in ([], ["amazon"], ["amazon/chronos-2"]):
        with pytest.raises(CaNetError, match=f"add allow={NAME}"):
            canet.load(tmp_path / "model", allow)
    rows, loaded = model.future_rows(), canet.load(tmp_path / "model", NAME)
    expected = model.predict_interval(rows)
    pretrained._remembered.clear()
    pd.testing.assert_frame_equal(loaded.predict_interval(rows), expected, rtol=1e-3)


@pytest.mark.slow
def test_a_folder_is_read_quietly_and_must_not_change(model, tmp_path, capfd):
    from transformers.utils import logging

    own = model.source_.history.pretrained
    folder = shutil.copytree(chronos_files.locate(own.name, own.revision)[0], tmp_path / "weights")
    before = logging.get_verbosity(), logging.is_progress_bar_enabled(), torch.get_rng_state()
    fitted = fit(pretrained=folder)
    assert capfd.readouterr() == ("", "")
    assert (logging.get_verbosity(), logging.is_progress_bar_enabled()) == before[:2]
    assert torch.equal(torch.get_rng_state(), before[2])
    fitted.save(tmp_path / "model")
    (folder / "config.json").write_text((folder / "config.json").read_text() + "\n")
    chronos_files.load_pipeline.cache_clear()
    with pytest.raises(CaNetError, match="has changed since the fit"):
        canet.load(tmp_path / "model", [folder]).predict(fitted.future_rows())


@pytest.mark.slow
def test_the_command_needs_the_name_allowed(canet_command, tmp_path):
    sales().to_csv(tmp_path / "sales.csv", index=False)
    data = "data=table data.path=sales.csv data.target=units data.time=month data.series=[shop]"
    canet_command(*data.split(), "data.horizon=4", f"model.pretrained={NAME}", "model.effort=quick")
    load = f"load={next(tmp_path.rglob('model.json')).parent}"
    assert f"allow={NAME}" in str(canet_command("task=predict", load, succeeds=False))
    canet_command("task=predict", load, f"allow={NAME}")


@pytest.mark.slow
def test_a_forecast_without_it_imports_no_torch(tmp_path):
    fit(pretrained=None).save(tmp_path / "model")
    script = (
        "import sys, canet; model = canet.load(sys.argv[1]); model.predict(model.future_rows());"
        "assert not {'torch', 'chronos', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)


@pytest.mark.slow
def test_a_chronos_3_forecast_does_not_depend_on_its_batch(monkeypatch):
    from chronos.chronos3 import Chronos3Config, Chronos3Model, Chronos3Pipeline

    patches = dict.fromkeys(("input_patch_size", "input_patch_stride", "output_patch_size"), 16)
    settings = patches | {"context_length": 256, "quantiles": [n / 10 for n in range(1, 10)]}
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    torch.manual_seed(0)
    network = Chronos3Model(Chronos3Config(**sizes, chronos_config=settings)).eval()
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.2)
    monkeypatch.setattr(pretrained, "load_pipeline", lambda *_: Chronos3Pipeline(network))
    model = Pretrained("random weights", "", 32, 32)
    contexts = np.random.default_rng(0).normal(size=(5, 1, 32)).cumsum(2)
    together, alone = model._quantiles(contexts, 4), model._quantiles(contexts[:1], 4)
    assert np.isfinite(together).all() and np.ptp(alone) > 0.01
    np.testing.assert_allclose(together[:1], alone, atol=1e-4)
