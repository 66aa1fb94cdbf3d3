"""Parts of a fit that run side by side."""

import threading

import numpy as np
import pytest
import torch
from samples import noisy_line, quick_regressor
from threadpoolctl import threadpool_info, threadpool_limits

from canet.training.cores import side_by_side


def results(*arguments):
    with side_by_side(*arguments) as found:
        pass
    return found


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
    found = results(work, ["goes", "stays"], 4, lambda part: part == "stays")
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
        results(work, ["stays", "fails"], 4, lambda part: part == "stays")
    assert threads() == before


def test_another_thread_works_during_the_block(two_cores):
    meeting = threading.Barrier(2, timeout=60)
    with side_by_side(lambda part: part or meeting.wait(), [0, 7], 4, bool) as found:
        turn = meeting.wait()
    assert found == [1 - turn, 7]


def test_after_an_error_in_the_block_no_part_starts():
    started = []
    with pytest.raises(ZeroDivisionError), side_by_side(started.append, [1, 2], 1, bool):
        raise ZeroDivisionError
    assert not started


def test_the_costliest_part_starts_first_and_the_results_keep_their_order():
    started = []
    found = results(lambda part: started.append(part) or -part, [1, 3, 2], 1, lambda _: False, abs)
    assert started == [3, 2, 1] and found == [-1, -3, -2]


def test_one_at_once_keeps_all_cores(two_cores):
    assert results(lambda _: threads()[0], [0, 1], 1, lambda _: False) == [2, 2]


def test_a_part_may_have_parts_of_its_own(two_cores):
    def row(first):
        return results(lambda second: first * second, [1, 2], 4, lambda _: False)

    assert results(row, [1, 10], 4, lambda _: False) == [[1, 2], [10, 20]]


def test_the_blend_is_the_same_on_one_core_and_on_two(two_cores):
    features, y = noisy_line(100)

    def centres():
        model = quick_regressor(epochs=1, effort="quick").fit(features, y)
        assert "forest" in model.state_.blend.names
        return model.predict(features)

    on_two = centres()
    torch.set_num_threads(1)
    np.testing.assert_allclose(centres(), on_two, atol=1e-6)
