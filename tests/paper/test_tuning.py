"""Algorithm 1's search, on a response with a known answer."""

import numpy as np
import pandas as pd
import pytest
from samples import configured, covered, noisy_line
from scipy.special import ndtr

from canet import CaNetError
from canet.data.rows import Rows
from canet.data.schemes import ByUnit, scheme_of
from canet.observer import Observer, Training
from canet.paper.tuning import Lambdas, Trials, search, search_lambda1
from canet.training.network import Network

START = Lambdas(5.0, 1e-5, 1000.0)


def normal_noise(most=1.0, bias=0.0):
    """For unit normal noise, the loss is least where the density falls to 1 / lambda1."""

    def run(candidates, thorough):
        table = pd.DataFrame(candidates)
        reach = np.sqrt(2 * np.log(table["lambda1"] / np.sqrt(2 * np.pi)).clip(1e-3))
        cp = (2 * ndtr(reach) - 1).clip(upper=most)
        # Soft sigmoids bias the estimate, and sharp ones cost width.
        return table.assign(
            cp=cp,
            iw=2 * reach * (1 + table["lambda3"] / 1000),
            ac=cp - 0.2 / table["lambda3"] - bias,
        )

    return run


@pytest.mark.parametrize("level", [0.8, 0.9, 0.95, 0.99])
def test_it_reaches_the_level_with_the_narrowest_calibrated_sharpness(level):
    tuning = search(normal_noise(), START, level, epsilon=0.01)
    (chosen,) = tuning.trace[tuning.trace["chosen"]].itertuples()
    assert level <= chosen.cp <= level + 0.01
    assert tuning.settings == {"lambda1": chosen.lambda1, "lambda2": 1e-5, "lambda3": 30}
    assert tuning.unmet == []


def test_it_says_which_condition_is_unmet_and_by_how_much():
    short, gap = search(normal_noise(most=0.9, bias=0.05), START, 0.95, epsilon=0.01).unmet
    assert "0.050 short of the level" in short
    assert "0.040 over epsilon" in gap


def test_it_moves_on_when_the_level_is_just_below_a_value_it_has_tried():
    def steep(candidates, thorough):
        table = pd.DataFrame(candidates)
        # Whole ensembles cover a little more than the pairs of the first steps.
        cp = (0.8 + 0.01 * thorough + 0.6 * np.log(table["lambda1"] / 1.24)).clip(0, 1)
        return table.assign(cp=cp, iw=table["lambda1"], ac=cp)

    trace = search(steep, Lambdas(1.24 / 0.35, 1e-5, 30), 0.8, epsilon=0.01).trace
    assert trace.query("step == 'lambda1'")["lambda1"].is_unique
    assert 0.8 <= trace.query("chosen")["cp"].item() <= 0.805


@pytest.mark.parametrize("level", [0.5, 0.8, 0.99])
@pytest.mark.parametrize("noise", [0.001, 0.3, 5000])
def test_lambda1_alone_reaches_the_level_whatever_the_scale_of_the_noise(level, noise):
    def run(candidates, thorough):
        in_sd = [each._replace(lambda1=each.lambda1 / noise) for each in candidates]
        return normal_noise()(in_sd, thorough).assign(lambda1=[c.lambda1 for c in candidates])

    tuning = search_lambda1(run, 0.0, 300, level)
    assert level <= tuning.cp <= level + 0.025
    assert tuning.trace[["lambda2", "lambda3"]].drop_duplicates().values.tolist() == [[0, 300]]


@pytest.mark.parametrize(
    ("scheme", "weight", "expected"),
    [
        (scheme_of(40), None, 0.75),
        (scheme_of(40), np.repeat([1.0, 3.0], [30, 10]), 0.5),
        (ByUnit(np.r_[np.arange(30) // 3, 10:20]), None, 0.5),
    ],
)
def test_trials_count_rows_by_their_weights_and_units(monkeypatch, scheme, weight, expected):
    def untrained(*_, members, **settings):  # Its intervals are [-2, 2].
        return Network("relu", [np.zeros((members, 1, 4))], [np.zeros((members, 1, 4))])

    monkeypatch.setattr("canet.training.fitting.fit_network", untrained)
    rows = Rows(np.zeros((40, 1)), np.repeat([0.0, 5.0], [30, 10]), scheme, weight)
    trials = Trials(None, rows, Training(0, None, Observer()), lambda **_: {"members": 1})
    assert trials([START], False)["cp"].item() == pytest.approx(expected)


SMALL = {"lambda1": None, "members": 1, "width": 8, "lr": 0.03, "epochs": 1, "steps_per_epoch": 150}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "level"), [("canet_paper", 0.7), ("two_stage", 0.9)])
def test_a_fit_without_lambda1_follows_its_level(name, level):
    # One tiny network with sharp sigmoids would follow the processor's rounding too.
    steady = SMALL | {"members": 2, "width": 32, "lr": 0.01, "lambda3": 30}
    model = configured(name, level=level, **steady).fit(*noisy_line(1500))
    new, y = noisy_line(5000, seed=1)
    assert covered(model.predict_interval(new), y) == pytest.approx(level, abs=0.04)
    assert model.lambda1 is None
    assert f"lambda1={model.resolved_settings(1500)['lambda1']}" in model.describe()[0]


def test_a_level_that_no_lambda1_reaches_stops_the_fit(monkeypatch):
    monkeypatch.setattr(Trials, "__call__", lambda _, *asked: normal_noise(most=0.8)(*asked))
    with pytest.raises(CaNetError, match="at most 80.0% of held-out rows; use CaNetRegressor"):
        configured("canet_paper", lambda1=None).fit(*noisy_line(200))
