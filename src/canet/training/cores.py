"""Shares the cores among the parts of a fit, which are each too small to use several well."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits

from canet.training.isolation import isolated

Part = TypeVar("Part")
Result = TypeVar("Result")

# Numbers of threads are set for the whole process, so one fit at a time may share them out.
_sharing = threading.Lock()


@contextmanager
def side_by_side(
    work: Callable[[Part], Result],
    parts: Sequence[Part],
    at_once: int,
    stays: Callable[[Part], bool],
    cost: Callable[[Part], float] = lambda part: 0,
) -> Iterator[list[Result]]:
    """``work`` on each part, of which the list holds the results once the block has ended.

    Other threads start at once. The calling one joins them after the block, and it alone takes the
    parts that ``stays`` picks. The rest start costliest first, so that the threads end together.
    """
    results: dict[int, Result] = {}
    in_order: list[Result] = []
    staying = deque(at for at, part in enumerate(parts) if stays(part))
    by_cost = sorted(range(len(parts)), key=lambda at: -cost(parts[at]))
    waiting = deque(at for at in by_cost if at not in staying)

    def work_through(queue: deque[int]) -> None:
        try:
            while (at := _next(queue)) is not None:
                results[at] = work(parts[at])
        except BaseException:
            waiting.clear()
            raise

    with _lanes(min(len(parts), at_once)) as lanes, isolated(), ThreadPoolExecutor(lanes) as pool:
        others = [pool.submit(work_through, waiting) for _ in range(lanes - 1)]
        try:
            yield in_order
            work_through(staying)
            work_through(waiting)
        finally:
            waiting.clear()
        for other in others:
            other.result()
    in_order += [results[at] for at in range(len(parts))]


def _next(queue: deque[int]) -> int | None:
    with suppress(IndexError):  # Another thread may take the last one at any time.
        return queue.popleft()
    return None


@contextmanager
def _lanes(wanted: int) -> Iterator[int]:
    """How many parts may run at once. Meanwhile, torch and BLAS get the cores of one."""
    cores = torch.get_num_threads()
    lanes = min(wanted, cores)
    if lanes < 2 or not _sharing.acquire(blocking=False):
        yield 1
        return
    try:
        torch.set_num_threads(cores // lanes)
        with threadpool_limits(cores // lanes, "blas"):
            yield lanes
    finally:
        torch.set_num_threads(cores)
        _sharing.release()
