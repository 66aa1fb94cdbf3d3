"""Series that are sums of others, such as a total or a region's subtotal, judged by the values."""

import itertools

import numpy as np
from scipy import sparse

_LEAST_PERIODS = 8  # in which a sum or its parts are not zero
_AGREEING = 0.8  # of those, since a part may lack a row
_ROUNDING = 0.05  # of a sum's mean change from one period to the next
_MOST_COLUMNS = 4  # by whose labels series are grouped
_MOST_SOLVED = 100  # series, among which sums are also sought with no help from the labels


def find_sums(outcomes: np.ndarray, labels: np.ndarray, n_keys: int) -> sparse.csr_array:
    """``(series, series)``: 1 for each one's parts, which are no sums. Any other is its own part.

    ``outcomes`` has the same periods for all. ``labels`` are numbers, and the keys come first.
    """
    count, filled, found = len(outcomes), np.nan_to_num(outcomes), dict[int, np.ndarray]()
    free = np.ones(count, bool)
    columns = [at for at, own in enumerate(labels.T) if 0 < own.max() < count - 1][:_MOST_COLUMNS]
    for size in range(len(columns), -1, -1):
        for shared in itertools.combinations(columns, size):
            group = np.unique(labels[:, shared], axis=0, return_inverse=True)[1].ravel()
            own_keys = np.delete(labels[:, :n_keys], [at for at in shared if at < n_keys], axis=1)
            for series in _sums_of_groups(outcomes, group, free, own_keys):
                free[series] = False
                found[series] = np.flatnonzero(free & (group == group[series]))
    if free.sum() <= _MOST_SOLVED:
        parts: list[int] = []
        for series in sorted(
            np.flatnonzero(free).tolist(), key=lambda at: np.abs(filled[at]).sum()
        ):
            if len(own := _solved(outcomes[series], filled[parts])) > 1:
                found[series] = np.array(parts)[own]
            else:
                parts.append(series)
    leaves = {series: np.array([series]) for series in range(count)}
    for series in reversed(found):  # A part may have turned out later to be a sum itself.
        leaves[series] = np.unique(np.concatenate([leaves[part] for part in found[series]]))
    starts = np.cumsum([0, *map(len, leaves.values())])
    ones = np.ones(starts[-1], int), np.concatenate(list(leaves.values())), starts
    return sparse.csr_array(ones, shape=(count, count))


def counted_twice(parts: sparse.csr_array, series: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """A mask of the rows of sums that have a part in their ``cell``: a period of one total."""
    sizes, is_sum = parts.sum(axis=1), parts.diagonal() == 0
    twice, rows = np.zeros(len(series), bool), np.flatnonzero(series < len(sizes))
    if not len(asked := rows[is_sum[series[rows]]]):
        return twice
    shared = (parts @ parts.T).tocoo()
    whole, part = shared.row, shared.col
    inside = (shared.data == sizes[part]) & ((sizes[part] < sizes[whole]) | ~is_sum[part])
    holds = sparse.csr_array((inside & is_sum[whole], (whole, part)), shared.shape, dtype=int)
    present = np.ones(len(rows)), (series[rows], cell[rows])
    found = holds @ sparse.csr_array(present, (len(sizes), cell.max() + 1))
    twice[asked] = found[series[asked], cell[asked]] > 0
    return twice


def _agree(sums: np.ndarray, added: np.ndarray) -> np.ndarray:
    """Along the last axis. Series that never change agree too easily to count."""
    changes = np.abs(np.diff(sums))
    change = np.nansum(changes, -1) / (~np.isnan(changes)).sum(-1).clip(1)
    telling = ~np.isnan(sums) & ((sums != 0) | (added != 0))
    close = (telling & (np.abs(sums - added) < _ROUNDING * change[..., None])).sum(-1)
    agree: np.ndarray = close >= np.maximum(_AGREEING * telling.sum(-1), _LEAST_PERIODS)
    return agree


def _sums_of_groups(
    outcomes: np.ndarray, group: np.ndarray, free: np.ndarray, keys: np.ndarray
) -> list[int]:
    """The ``free`` series that are the sum of their group's other free ones."""
    filled = np.nan_to_num(outcomes) * free[:, None]
    members = sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
    agree = free & _agree(outcomes, (members @ filled)[group] - filled)
    alone = agree & (np.bincount(group, agree)[group] == 1)
    # Of two equal series, as in a region with one shop, the sum is named as other groups' are.
    names = set(map(tuple, keys[alone]))
    named = (at for at in np.flatnonzero(agree) if alone[at] or tuple(keys[at]) in names)
    return list({group[at]: int(at) for at in named}.values())


def _solved(total: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The others that add up to it, if any do."""
    there = ~np.isnan(total)
    # With few periods for each series, some choice of them would fit by chance.
    if len(others) < 2 or np.count_nonzero(total[there]) < len(others) + _LEAST_PERIODS:
        return np.empty(0, int)
    own = np.flatnonzero(np.linalg.lstsq(others.T[there], total[there], rcond=None)[0] > 0.5)
    return own if _agree(total, others[own].sum(0)) else own[:0]
