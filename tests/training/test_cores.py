"""Parts of a fit that run side by side."""

import threading

import numpy as np
import pytest
import torch
from samples import noisy_line, quick_regressor
from threadpoolctl import threadpool_info, threadpool_limits

from canet.training.cores import side_by_side


def threads():
    blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    return torch.get_num_threads(), blas


@pytest.fixture
def two_cores():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    with threadpool_limits(2, "blas"):
        yield
    torch.set_num_threads(before)


def test_two_parts_meet_with_a_core_each(two_cores):
    meeting, before = threading.Barrier(2, timeout=60), threads()

    def work(part):
        meeting.wait()
        return part, threading.current_thread() is caller, threads()[0]

    caller = threading.current_thread()
    found = side_by_side(work, ["goes", "stays"], 4, lambda part: part == "stays")
    assert found == [("goes", False, 1), ("stays", True, 1)]
    assert threads() == before


def test_another_threads_error_is_raised_and_the_cores_come_back(two_cores):
    failed, before = threading.Event(), threads()

    def work(part):
        if part == "fails":
            failed.set()
            raise ZeroDivisionError
        failed.wait(60)

    with pytest.raises(ZeroDivisionError):
        side_by_side(work, ["stays", "fails"], 4, lambda part: part == "stays")
    assert threads() == before


def test_one_at_once_keeps_all_cores(two_cores):
    assert side_by_side(lambda _: threads()[0], [0, 1], 1, lambda _: False) == [2, 2]


def test_a_part_may_have_parts_of_its_own(two_cores):
    def row(first):
        return side_by_side(lambda second: first * second, [1, 2], 4, lambda _: False)

    assert side_by_side(row, [1, 10], 4, lambda _: False) == [[1, 2], [10, 20]]


def test_the_blend_is_the_same_on_one_core_and_on_two(two_cores):
    features, y = noisy_line(100)

    def centres():
        model = quick_regressor(epochs=1, effort="quick").fit(features, y)
        assert "forest" in model.state_.blend.names
        return model.predict(features)

    on_two = centres()
    torch.set_num_threads(1)
    np.testing.assert_allclose(centres(), on_two, atol=1e-6)
