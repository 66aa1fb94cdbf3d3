import functools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from samples import METHODS, configured, covered, noisy_line, width
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import canet

NEW, OUTCOMES = noisy_line(2000, seed=1)


@functools.cache
def fitted(name):
    return configured(name, epochs=6).fit(*noisy_line(800))


@pytest.mark.parametrize("name", METHODS)
def test_intervals_are_ordered_useful_and_saved_whole(name, tmp_path):
    intervals = fitted(name).predict_interval(NEW)
    lower, upper, prediction, coverage = intervals[
        ["lower", "upper", "prediction", "coverage"]
    ].T.values
    assert (lower <= upper).all()
    np.testing.assert_allclose(prediction, fitted(name).predict(NEW))
    if name in ("canet", "canet_paper", "two_stage"):
        assert ((coverage >= 0) & (coverage <= 1)).all()
    else:
        assert np.isnan(coverage).all()
    assert covered(intervals, OUTCOMES) > 0.89
    assert width(intervals) < 0.5 * np.ptp(OUTCOMES.quantile([0.025, 0.975]))
    pd.testing.assert_frame_equal(fitted(name).predict_interval(NEW[5:6]), intervals[5:6])

    fitted(name).save(tmp_path / "model")
    loaded = canet.load(tmp_path / "model").predict_interval(NEW)
    pd.testing.assert_frame_equal(loaded, intervals, check_exact=True)
    assert len(fitted(name).validation_)
    assert not hasattr(canet.load(tmp_path / "model"), "validation_")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["canet", "canet_paper", "qrf"])
def test_the_seed_decides_the_numbers(name):
    first, again, other = (
        configured(name, epochs=1, random_state=seed).fit(*noisy_line(100)).predict_interval(NEW)
        for seed in (3, 3, 4)
    )
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.slow
def test_a_new_process_predicts_the_same_without_hydra(tmp_path):
    NEW.to_parquet(tmp_path / "new.parquet")
    names = ["canet", "canet_paper"]
    for name in names:
        fitted(name).save(tmp_path / name)
    script = f"""
import sys, canet, pandas
for name in {names}:
    canet.load(name).predict_interval(pandas.read_parquet("new.parquet")).to_parquet(name + ".pq")
assert "hydra" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for name in names:
        assert pd.read_parquet(tmp_path / f"{name}.pq").equals(fitted(name).predict_interval(NEW))


def test_a_model_trained_for_one_level_refuses_another():
    with pytest.raises(canet.CaNetError, match="fitted for level 0.95"):
        fitted("canet_paper").predict_interval(NEW, level=0.8)


def test_a_collapsed_fit_is_an_error():
    with pytest.raises(canet.CaNetError, match="collapsed"):
        configured("canet_paper", epochs=5, lambda1=0.01).fit(*noisy_line(200))


def test_a_pipeline_gives_intervals_with_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(FunctionTransformer(), configured("nnkcde")).fit(*noisy_line(100))
        found = pipeline.predict(NEW[:5], return_interval=True)
    pd.testing.assert_frame_equal(found, pipeline[-1].predict_interval(NEW[:5]))
