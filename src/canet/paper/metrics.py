"""The paper's metrics. Each gives the same value however the rows are batched or shared out."""

import math
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric, MetricCollection
from torchmetrics.utilities import dim_zero_cat
from torchmetrics.utilities.distributed import gather_all_tensors

from canet.errors import CaNetError, require_number
from canet.metrics.calibration import ece
from canet.training.stacked import at_least_single


def _rows(*tensors: Tensor) -> list[Tensor]:
    # Flattened, so that a (n, 1) target does not broadcast against (n,) bounds.
    flat = [at_least_single(tensor.detach()).reshape(-1) for tensor in tensors]
    if len({len(tensor) for tensor in flat}) > 1:
        raise CaNetError(f"a metric got inputs of different sizes: {[len(t) for t in flat]}")
    return flat


def _hits(lower: Tensor, upper: Tensor, y: Tensor) -> Tensor:
    lower, upper, y = _rows(lower, upper, y)
    return (lower <= y) & (y <= upper)


def _weighted(values: Tensor, weight: Tensor | None) -> list[Tensor]:
    return _rows(values, torch.ones_like(values) if weight is None else weight)


def _gathered(state: Tensor, group: Any = None) -> list[Tensor]:
    """Processes must send one type, and one that has seen no rows cannot know the others'."""
    return gather_all_tensors(state.double(), group)


class _RowMetric(Metric):
    is_differentiable = False
    full_state_update = False

    def __init__(self, **kwargs: Any) -> None:
        # A process with no new rows would answer from its cache, and leave the others waiting.
        super().__init__(**{"dist_sync_fn": _gathered, "compute_with_cache": False} | kwargs)


class CoverageECE(_RowMetric):
    """The expected calibration error (ECE) of coverage estimates, as in the paper.

    Rows are binned by their estimate, and each bin's mean estimate is compared with its share of
    outcomes inside (Definition A.5)::

        ECE_p = (sum over bins of share of rows * |share inside - mean estimate|^p)^(1/p)

    Bins are closed on the right. The rows are kept until ``reset``.

    Args:
        p: The norm of the gaps: 1 for their mean, 2 for their root mean square, or ``math.inf`` for
            the largest.
        n_bins: The number of bins; by default ``min(n // 50 + 1, 20)`` for the ``n`` rows seen.
        equal_mass: Whether bins hold equally many rows, in place of being equally wide.
        **kwargs: Arguments of ``torchmetrics.Metric``.

    >>> metric = CoverageECE(p=1)
    >>> lower, upper, y = torch.zeros(4), torch.ones(4), torch.tensor([0.1, 0.5, 0.9, 2.0])
    >>> metric(coverage=torch.full((4,), 0.5), lower=lower, upper=upper, y=y)
    tensor(0.2500)
    """

    higher_is_better = False
    estimates: list[Tensor]
    hits: list[Tensor]
    weights: list[Tensor]

    def __init__(
        self, p: float = 1, n_bins: int | None = None, *, equal_mass: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if p != math.inf:
            require_number("p", p, 1)
        if n_bins is not None:
            require_number("n_bins", n_bins, 1, whole=True)
        self.p, self.n_bins, self.equal_mass = p, n_bins, equal_mass
        self.add_state("estimates", [], dist_reduce_fx="cat")
        self.add_state("hits", [], dist_reduce_fx="cat")
        self.add_state("weights", [], dist_reduce_fx="cat")

    def update(
        self,
        coverage: Tensor,
        lower: Tensor,
        upper: Tensor,
        y: Tensor,
        weight: Tensor | None = None,
    ) -> None:
        """Add a batch of rows.

        Args:
            coverage: Each row's estimated chance of being inside.
            lower, upper: Each row's bounds.
            y: Each row's outcome.
            weight: How much each row counts; by default all alike.
        """
        hit, weight = _weighted(_hits(lower, upper, y), weight)
        estimate, hit = _rows(coverage, hit)
        self.estimates.append(estimate.clone())
        self.hits.append(hit)
        self.weights.append(weight.clone())

    def compute(self) -> Tensor:
        """Compute the error over all rows since ``reset``.

        Returns:
            A tensor with one number, which is NaN without rows.
        """
        # Gathering turns each list into one tensor.
        if not len(self.hits) or not len(hit := dim_zero_cat(self.hits)):
            return torch.tensor(math.nan, device=self.device)
        estimate, weight = (
            dim_zero_cat(each).cpu().double().numpy() for each in (self.estimates, self.weights)
        )
        value = ece(
            estimate, hit.cpu().bool().numpy(), self.p, self.n_bins, weight, self.equal_mass
        )
        return torch.tensor(value, device=self.device)


class _RowMean(_RowMetric):
    total: Tensor
    rows: Tensor

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.add_state("total", torch.tensor(0.0), dist_reduce_fx="sum")
        self.add_state("rows", torch.tensor(0.0), dist_reduce_fx="sum")

    def _add(self, values: Tensor, weight: Tensor | None) -> None:
        values, weight = _weighted(values, weight)
        self.total = self.total + (values * weight).sum()
        self.rows = self.rows + weight.sum()

    def compute(self) -> Tensor:
        """Compute the mean over all rows since ``reset``.

        Returns:
            A tensor with one number.
        """
        return self.total / self.rows


class CoverageProbability(_RowMean):
    """The share of outcomes inside their closed interval (CP).

    Args:
        **kwargs: Arguments of ``torchmetrics.Metric``.
    """

    def update(self, lower: Tensor, upper: Tensor, y: Tensor, weight: Tensor | None = None) -> None:
        """Add a batch of rows.

        Args:
            lower, upper: Each row's bounds.
            y: Each row's outcome.
            weight: How much each row counts; by default all alike.
        """
        self._add(_hits(lower, upper, y), weight)


class IntervalWidth(_RowMean):
    """The mean width of the intervals (IW).

    Args:
        **kwargs: Arguments of ``torchmetrics.Metric``.
    """

    higher_is_better = False

    def update(self, lower: Tensor, upper: Tensor, weight: Tensor | None = None) -> None:
        """Add a batch of rows.

        Args:
            lower, upper: Each row's bounds.
            weight: How much each row counts; by default all alike.
        """
        lower, upper = _rows(lower, upper)
        self._add(upper - lower, weight)


class AverageCoverage(_RowMean):
    """The mean coverage estimate (AC).

    Args:
        **kwargs: Arguments of ``torchmetrics.Metric``.
    """

    def update(self, coverage: Tensor, weight: Tensor | None = None) -> None:
        """Add a batch of rows.

        Args:
            coverage: Each row's estimated chance of being inside.
            weight: How much each row counts; by default all alike.
        """
        self._add(coverage, weight)


def interval_metrics() -> dict[str, Metric | MetricCollection]:
    """What each epoch logs of the bounds."""
    return {"cp": CoverageProbability(), "iw": IntervalWidth()}


def coverage_metrics(n_bins: int | None, equal_mass: bool) -> dict[str, Metric | MetricCollection]:
    """What each epoch logs of the coverage estimates."""
    return {
        "ac": AverageCoverage(),
        "ece1": CoverageECE(1, n_bins, equal_mass=equal_mass),
        "ece2": CoverageECE(2, n_bins, equal_mass=equal_mass),
        "ece_inf": CoverageECE(math.inf, n_bins, equal_mass=equal_mass),
    }
