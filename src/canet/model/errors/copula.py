"""How the errors of held-out rows move together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtri

from canet.data.rows import Rows
from canet.data.sampling import sample_rows
from canet.predictions.calibration import Pool
from canet.predictions.totals import Copula, SharedError, Ties, crossed, with_ones

MOST_COLUMNS = 6  # whose groups may share a part of their errors
_MOST_INPUTS = 128


def normal_scores(pool: Pool, ranks: np.ndarray) -> np.ndarray:
    """``ranks`` are the errors as they leaned together, which the pool's own have evened out."""
    scores = ndtri(expit(replace(pool, ranks=ranks).true_odds(ranks)).clip(1e-4, 1 - 1e-4))
    standard: np.ndarray = scores / (np.sqrt(np.mean(scores**2)) or 1)
    return standard


def fit_copula(
    cases: Rows, scores: np.ndarray, folds: np.ndarray, n_rows: int, indicators: Sequence[range]
) -> Copula:
    """From the held-out cases, the fold of each, and the number of training rows."""
    scheme = cases.scheme
    ties, parts, repeated = Ties(cases.features, scheme.key, scheme.key), [], 1.0
    if scheme.errors_lean:
        moments = np.unique(scheme.key)
        counts = [count for count in (4, 16, 64, 256) if 2 * count <= len(moments)]
        parts = [SharedError("all"), SharedError("moment")]
        parts += [SharedError("stretch", length=float(np.ptp(moments) / n)) for n in counts]
        parts += [SharedError("category", columns=list(i)) for i in indicators if len(i) > 1][
            :MOST_COLUMNS
        ]
        groups = [crossed(folds, part.groups(ties)) for part in parts]
    elif scheme.declared:
        parts, groups = [SharedError("unit")], [scheme.clusters]
    if parts:
        found = shared_covariances(scores[:, None], np.ones((len(scores), 1)), groups)
        shares = np.array([each.item() for each in found])
        own = max(1 - shares.sum(), 0)
        shares *= [allowance(each.max() + 1) for each in groups]
        shares /= own + shares.sum()
        roots = np.sqrt(shares)[:, None, None]
        parts = [replace(p, root=root) for p, root in zip(parts, roots, strict=True) if root.any()]
        if not scheme.errors_lean:
            repeated += shares[0] * (np.bincount(groups[0])[groups[0]].mean() - 1)
    elif scheme.n_units < len(scheme):
        repeated = float(np.bincount(scheme.clusters)[scheme.clusters].mean())  # copies of a row
    return Copula(parts, _model_error(cases, n_rows / repeated / np.mean(cases.weights**2)))


def _model_error(cases: Rows, evidence: float) -> np.ndarray:
    """A root of the covariance of a ridge's coefficients, after that many independent rows."""
    rows = sample_rows(len(cases), 10_000)
    design, weights = with_ones(cases.features[rows, :_MOST_INPUTS]), cases.weights[rows]
    values, vectors = np.linalg.eigh(evidence * (design.T * weights) @ design / weights.sum())
    # A direction in which the rows hardly vary is not learnt, and so has no error of estimation.
    root: np.ndarray = vectors * np.sqrt(values.clip(0)) / (values + 4)
    return root


def shared_covariances(
    paths: np.ndarray, seen: np.ndarray, groups: list[np.ndarray]
) -> list[np.ndarray]:
    """For each grouping, the ``(steps, steps)`` covariance that it adds between two paths.

    It is a least-squares fit to the products of all pairs, with no negative part.
    """
    from scipy.optimize import nnls

    def pair_sums(values: np.ndarray, group: np.ndarray) -> np.ndarray:
        sums = np.zeros((group.max() + 1, values.shape[1]))
        np.add.at(sums, group, values)
        products: np.ndarray = sums.T @ sums - values.T @ values
        return products

    def pairs(group: np.ndarray) -> float:
        sizes = np.bincount(group).astype(float)
        return float(sizes @ (sizes - 1))

    shapes = _shapes(paths.shape[1])
    flat = shapes.reshape(len(shapes), -1)
    overlap = np.array([[pairs(crossed(one, other)) for one in groups] for other in groups])
    means = [pair_sums(paths, each) / pair_sums(seen, each).clip(1) for each in groups]
    target = (overlap.diagonal()[:, None] * [flat @ mean.ravel() for mean in means]).ravel()
    gram = np.kron(overlap, flat @ flat.T)
    size = np.sqrt(gram.diagonal().clip(1))
    factor = np.linalg.cholesky(gram / np.outer(size, size) + 1e-6 * np.eye(len(gram)))
    weights = nnls(factor.T, np.linalg.solve(factor, target / size), maxiter=100 * len(gram))[0]
    return list(np.tensordot((weights / size).reshape(len(groups), -1), shapes, 1))


def _shapes(horizon: int) -> np.ndarray:
    """Covariances between steps. A few origins can weigh these, but cannot fill a whole matrix."""
    if horizon == 1:
        return np.ones((1, 1, 1))
    steps = np.arange(1, horizon + 1)
    gaps, growth = np.abs(steps[:, None] - steps), np.sqrt(np.outer(steps, steps)) / horizon
    fading = [np.exp(-gaps / length) for length in (1e-3, horizon / 8, horizon / 2, np.inf)]
    walk = np.minimum.outer(steps, steps) / horizon
    return np.array([*fading, walk, walk / growth, growth])


def allowance(count: float) -> float:
    """For a variance from so few draws: about the square of Student's quantile over the normal."""
    return 1 + 2.5 / max(count - 1, 2)
