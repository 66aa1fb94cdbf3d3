import numpy as np
import pytest

import canet
from canet.data.sets.simulated import NOISES, mean_and_spread, simulate


@pytest.mark.parametrize("noise", NOISES)
def test_the_exact_coverage_is_the_share_of_outcomes_in_any_interval(noise):
    data = simulate(4, 2, noise, rows=20, test_rows=200_000, shift=1.5)
    rng, y = np.random.default_rng(0), data.target.to_numpy()
    lower = data.centre + rng.normal(-1, 1.5, len(y))
    upper = lower + rng.uniform(-0.2, 4, len(y))
    lower[::10], upper[5::10] = -np.inf, np.inf
    exact, hit = data.exact_coverage(data.features, lower, upper), (lower <= y) & (y <= upper)
    for own in np.array_split(np.argsort(exact), 10):
        assert hit[own].mean() == pytest.approx(exact[own].mean(), abs=0.012)
    assert (y - data.centre).mean() == pytest.approx(0, abs=0.015)


@pytest.mark.parametrize("dimension", [1, 3, 40])
def test_the_spread_varies_as_much_in_any_dimension(dimension):
    spread = mean_and_spread(np.random.default_rng(0).standard_normal((20_000, dimension)))[1]
    assert np.log(spread).std() == pytest.approx(0.5, abs=0.02)


def test_a_key_changes_only_what_it_names():
    plain, changed = simulate(3), simulate(3, irrelevant=2, shift=2)
    train, test = plain.train, plain.test
    assert plain.target[train].equals(changed.target[train])
    assert plain.features.iloc[train].equals(changed.features.iloc[train, :3])
    moved = (changed.features.iloc[test, :3] - plain.features.iloc[test]).mean()
    assert np.linalg.norm(moved) == pytest.approx(2)
    assert simulate(3, split=1).digest() != plain.digest() == simulate(3).digest()


@pytest.mark.parametrize("key", [{"noise": "pink"}, {"dimension": 0}, {"rows": 2.5}])
def test_impossible_keys_are_refused(key):
    with pytest.raises(canet.CaNetError, match=f"data.{next(iter(key))} must be"):
        simulate(**key)
