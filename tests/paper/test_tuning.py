"""Algorithm 1's search, on a response with a known answer."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from canet.paper.tuning import Lambdas, search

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
