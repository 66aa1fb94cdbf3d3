"""A batch, and what becomes of it when members are a tensor axis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader, DistributedSampler

from canet.errors import CaNetError, setting


class Batch(NamedTuple):
    features: Tensor  # ([members,] batch, features)
    y: Tensor  # ([members,] batch)
    known: dict[str, Tensor]  # values that belong to a row but are no input, each like y
    weight: Tensor | None = None  # like y, with a mean of one over the table
    unit: Tensor | float = 1.0  # what 1 in y is in the target's units
    # When members are validated on different rows, ``features`` alone are by member, and this has
    # the place of each of their rows in ``y``, or len(y) for none.
    indices: Tensor | None = None  # (members, batch)

    @staticmethod
    def of(batch: Sequence[Any]) -> "Batch":
        """A plain ``(features, y)`` pair will do; every member then sees the same rows."""
        if isinstance(batch, Batch):
            return batch
        features, y = batch[:2]
        return Batch(features, y.reshape(-1) if features.ndim == 2 else y, {})

    def by_member(self) -> "Batch":
        """With ``y``, ``known`` and ``weight`` laid out as the features are. Padding weighs 0."""
        if self.indices is None:
            return self
        own = self.indices.clamp(max=len(self.y) - 1)
        weight = (self.indices < len(self.y)) * (1 if self.weight is None else self.weight[own])
        known = {name: values[own] for name, values in self.known.items()}
        return Batch(self.features, self.y[own], known, weight)

    def mean_of_members(self, values: Tensor) -> Tensor:
        """``(members, values, batch)`` to ``(values, rows)``, over those that held each row out."""
        if self.indices is None:
            mean = values.mean(0)
        else:
            counted = torch.cat([values, torch.ones_like(values[:, :1])], 1).transpose(0, 1)
            totals = counted.new_zeros(len(counted), len(self.y) + 1)
            totals.index_add_(1, self.indices.flatten(), counted.flatten(1))
            mean = totals[:-1, :-1] / totals[-1, :-1]
        require_finite(mean)
        return mean

    def with_bounds(self, lower: Tensor, upper: Tensor) -> dict[str, Tensor]:
        """The columns that a ``validation_step`` returns."""
        return {"y": self.y, "lower": lower, "upper": upper, "prediction": (lower + upper) / 2}

    def in_target_units(self, lower: Tensor, upper: Tensor) -> dict[str, Tensor | None]:
        """These bounds, the outcomes and the weights, as the metrics take them."""
        scaled = {"lower": lower, "upper": upper, "y": self.y}
        return {"weight": self.weight, **{name: own * self.unit for name, own in scaled.items()}}


def require_finite(outputs: Tensor) -> None:
    if not outputs.isfinite().all():
        raise CaNetError(
            f"training diverged: the outputs are not finite; lower {setting('model.lr')}"
        )


def without_repeats(batch: Sequence[Tensor], batch_idx: int, loader: object) -> Batch:
    """Without the row that a DistributedSampler repeats to give each process equally many."""
    if isinstance(loader, DataLoader) and isinstance(sampler := loader.sampler, DistributedSampler):
        rows = len(sampler.dataset)  # type: ignore[arg-type]
        own = len(range(sampler.rank, rows, sampler.num_replicas))
        if loader.batch_size:
            batch = [values[: own - batch_idx * loader.batch_size] for values in batch[:2]]
    return Batch.of(batch)
