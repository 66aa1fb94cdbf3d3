"""Fits from other libraries' tables, and under the caller's own global settings."""

import functools
import logging
import warnings
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import lightgbm
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
import torch
from samples import configured, houses, noisy_line, quick_regressor

import canet
from canet import CaNetError, CaNetWarning
from canet.model.recipe import Recipe
from canet.observer import Observer

FEATURES, Y = noisy_line(100)
TABLE = houses(80).assign(
    town=lambda rows: rows["town"].astype("category"),
    wait=pd.to_timedelta(np.arange(80) * 77, unit="s"),
)
PRICE = TABLE.pop("price")


def as_arrow(table):
    arrow = pa.Table.from_pandas(table).replace_schema_metadata()
    index = arrow.schema.get_field_index("sold")
    return arrow.set_column(index, "sold", arrow["sold"].cast(pa.date32()))


@pytest.mark.parametrize(
    "convert",
    [
        as_arrow,
        lambda table: polars.from_arrow(as_arrow(table)),
        lambda table: as_arrow(table).to_pandas(types_mapper=pd.ArrowDtype),
    ],
    ids=["arrow", "polars", "pandas on arrow"],
)
def test_other_tables_match_by_name_and_keep_their_types(convert):
    model = configured("nnkcde").fit(convert(TABLE), polars.Series("price", PRICE))
    kinds = ["number", "category", "boolean", "date", "time"]
    assert [model.schema_.encoder.column(name).kind for name in TABLE] == kinds
    expected = configured("nnkcde").fit(TABLE, PRICE).predict_interval(TABLE)
    assert model.predict_interval(convert(TABLE[TABLE.columns[::-1]])).equals(expected)


@functools.cache
def plain():
    return quick_regressor(epochs=1).fit(FEATURES, Y).predict_interval(FEATURES)


def test_numpy_numbers_and_an_index_as_settings(tmp_path):
    model = quick_regressor(
        epochs=np.int64(1),
        members=np.int32(2),
        random_state=np.int64(0),
        level=np.float64(0.95),
        columns={"numbers": FEATURES.columns[:1]},
    )
    model.fit(FEATURES, Y).save(tmp_path / "model")
    assert canet.load(tmp_path / "model").predict_interval(FEATURES).equals(plain())


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_a_fit_where_gradients_are_off(mode):
    with mode():
        intervals = quick_regressor(epochs=1).fit(FEATURES, Y).predict_interval(FEATURES)
    assert intervals.equals(plain())


def test_a_fit_where_the_default_type_is_double():
    expected = plain()
    torch.set_default_dtype(torch.float64)
    try:
        intervals = quick_regressor(epochs=1).fit(FEATURES, Y).predict_interval(FEATURES)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    np.testing.assert_allclose(intervals, expected, atol=1e-3)


@pytest.mark.parametrize("precision", ["bf16-true", "16-true"])
def test_half_precision_is_refused_before_the_data_is_read(precision):
    with pytest.raises(CaNetError, match="precision"):
        quick_regressor(trainer={"precision": precision}).fit(None, None)


def test_fits_in_threads_restore_logging_and_warning_filters():
    def state():
        return logging.getLogger("pytorch_lightning").level, list(warnings.filters)

    expected, before = plain(), state()
    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(lambda _: quick_regressor(epochs=1).fit(FEATURES, Y), range(3)))
    assert state() == before
    assert all(model.predict_interval(FEATURES).equals(expected) for model in models)


def test_stray_and_damaged_checkpoints_are_not_resumed_from(tmp_path, monkeypatch):
    def fit(**watched):
        model = configured("canet_paper", epochs=1).fit(FEATURES, Y, observer=Observer(**watched))
        return model.predict_interval(FEATURES)

    expected = fit(checkpoints=tmp_path / "own")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SLURM_NTASKS", "1")
    (tmp_path / "hpc_ckpt_1.ckpt").write_text("another job's")
    assert fit().equals(expected)
    (own,) = (tmp_path / "own").iterdir()
    whole = own.read_bytes()
    for damaged in (whole[:500], whole[:40_000] + bytes(2000) + whole[42_000:]):
        own.write_bytes(damaged)
        with pytest.warns(CaNetWarning, match="damaged, so its stage started afresh"):
            assert fit(checkpoints=own.parent).equals(expected)


def test_lightgbm_gets_one_thread_on_macos(monkeypatch):
    threads, update = [], lightgbm.Booster.update

    def watched(booster, **options):
        threads.append(booster.params["num_threads"])
        return update(booster, **options)

    monkeypatch.setattr(lightgbm.Booster, "update", watched)
    monkeypatch.setattr(Recipe, "threads", 2)
    monkeypatch.setattr("canet.model.learners.boosting.sys", SimpleNamespace(platform="darwin"))
    quick_regressor(epochs=1, effort="quick").fit(FEATURES, Y)
    assert set(threads) == {1}
