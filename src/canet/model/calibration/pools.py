"""From calibration rows to the pools of their scores."""

import numpy as np

from canet.data.rows import Rows
from canet.predictions.calibration import Pool, outcome_ranks
from canet.predictions.mixture import Mixture
from canet.predictions.nested import NestedIntervals
from canet.predictions.support import Support


def make_pools(
    rows: Rows,
    mixture: Mixture,
    intervals: NestedIntervals,
    support: Support,
    n_strata: int,
    exact: bool,
) -> list[Pool]:
    """Of all rows, then of each stratum."""
    scores, ranks = intervals.scores(rows.y, support), outcome_ranks(mixture, rows.y, support)

    weights = rows.scheme.calibration_weights(rows.weight)
    if (flipped := rows.scheme.mirrored()).any():
        ranks = ranks - 2 * flipped * rows.scheme.lean(ranks)

    def pool(own: np.ndarray) -> Pool:
        units = rows.scheme.take(own).effective_units(None if weights is None else weights[own])
        # Sorted, so that their order says nothing of the table.
        if weights is None:
            return Pool(np.sort(scores[own]), np.sort(ranks[own]), None, units, exact)
        own = own[np.lexsort((ranks[own], scores[own]))]
        return Pool(scores[own], ranks[own], weights[own], units, exact)

    strata = (np.flatnonzero(rows.stratum == number) for number in range(1, n_strata + 1))
    return [pool(np.arange(len(rows))), *map(pool, strata)]
