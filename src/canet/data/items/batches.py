"""The form of a user's batch: ``(x, y)`` or ``(x, y, unit)``."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from canet.data.items.item import collated
from canet.errors import CaNetError

Input = Tensor | dict[str, Tensor]
AT_ONCE = 128  # rows that a network reads outside training
_FORM = "a batch must be (x, y) or (x, y, unit), where x is a tensor or a dict of tensors"


class Parts(NamedTuple):
    x: Input
    y: Any = None
    unit: Any = None


def in_blocks(items: np.ndarray) -> Iterator[np.ndarray]:
    return (items[start : start + AT_ONCE] for start in range(0, len(items), AT_ONCE))


def parts_of(items: np.ndarray) -> Parts:
    """New rows need no ``y``."""
    batch = collated(items)
    parts = list(batch) if isinstance(batch, list | tuple) else [batch]
    if not 1 <= len(parts) <= len(Parts._fields):
        raise CaNetError(f"{_FORM}, but it has {len(parts)} parts")
    x = dict(parts[0]) if isinstance(parts[0], Mapping) else parts[0]
    for values in x.values() if isinstance(x, dict) else [x]:
        if not isinstance(values, Tensor):
            raise CaNetError(f"{_FORM}, but x holds a {type(values).__name__}")
        if values.shape[:1] != (len(items),):
            raise CaNetError(
                f"{_FORM} with the rows first, but {len(items)} rows gave the shape "
                f"{tuple(values.shape)}"
            )
    return Parts(x, *parts[1:])


def outcomes_of(parts: Parts, n_rows: int) -> np.ndarray:
    if parts.y is None:
        raise CaNetError(f"{_FORM}, but it has no y")
    if not isinstance(parts.y, Tensor) or parts.y.numel() != n_rows:
        found = tuple(parts.y.shape) if isinstance(parts.y, Tensor) else type(parts.y).__name__
        raise CaNetError(
            f"y must be a tensor with one number for each row, but {n_rows} rows gave {found}"
        )
    return parts.y.detach().reshape(-1).cpu().double().numpy().copy()


def units_of(parts: Parts, n_rows: int) -> np.ndarray:
    units = np.ravel(parts.unit.cpu() if isinstance(parts.unit, Tensor) else parts.unit).copy()
    if len(units) != n_rows:
        raise CaNetError(f"{_FORM}, but {n_rows} rows gave {len(units)} units")
    return units


def placed(x: Input, network: torch.nn.Module) -> Input:
    """On the network's device, with floats in its precision."""
    if (weight := next(network.parameters(), None)) is None:
        return x

    def moved(values: Tensor) -> Tensor:
        return values.to(weight.device, weight.dtype if values.is_floating_point() else None)

    return {name: moved(own) for name, own in x.items()} if isinstance(x, dict) else moved(x)
