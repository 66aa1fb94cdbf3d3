"""Shapley values by sampled permutations (Štrumbelj and Kononenko, 2014), walked both ways."""

from collections.abc import Callable

import numpy as np

_ROWS_AT_ONCE, _CELLS_AT_ONCE = 16_000, 8_000_000


def shapley_values(
    function: Callable[[np.ndarray], np.ndarray],
    rows: np.ndarray,
    background: np.ndarray,
    owners: np.ndarray,
    advance: Callable[[int], object] = lambda rows: None,
) -> tuple[float, np.ndarray]:
    """The background's mean value, and ``(rows, players)`` shares of each row's distance from it.

    ``owners`` numbers each input's player, from 0. Each background row becomes the row one player
    at a time, in a random order and in its reverse, which is exact for interactions of two. All
    rows get the same orders, so none depends on the others.
    """
    n_players, rng = int(owners.max()) + 1, np.random.default_rng(0)
    turns = np.array([rng.permutation(n_players) for _ in background])
    turns = np.stack([turns, n_players - 1 - turns], 1).reshape(-1, n_players)
    starts, start_values = (np.repeat(each, 2, 0) for each in (background, function(background)))
    orders, input_turns = np.argsort(turns), turns[:, owners]
    membership = (owners[:, None] == np.arange(n_players)).astype(np.float32)
    at_once = max(min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // len(owners)), 1)
    size, shares = max(at_once // turns.size, 1), np.empty((len(rows), n_players))
    for first in range(0, len(rows), size):
        own = rows[first : first + size]
        # (rows, walks, turns). A player that is the same in both rows needs no prediction.
        differs = (own[:, None] != starts).astype(np.float32) @ membership > 0
        moves = np.take_along_axis(differs, orders[None], 2)
        arrived = moves.cumsum(2) == moves.sum(2, keepdims=True)
        values = np.where(arrived, function(own)[:, None, None], 0.0)
        places = np.argwhere(moves & ~arrived)
        for part in range(0, len(places), at_once):
            row, walk, turn = places[part : part + at_once].T
            mixed = np.where(input_turns[walk] <= turn[:, None], own[row], starts[walk])
            values[row, walk, turn] = function(mixed)
        before, gains = start_values, np.empty_like(values)
        for step in range(n_players):
            after = np.where(moves[..., step], values[..., step], before)
            gains[..., step], before = after - before, after
        shares[first : first + size] = np.take_along_axis(gains, turns[None], 2).mean(1)
        advance(len(own))
    return float(start_values.mean()), shares
