"""From a Dataset, a DataLoader, a LightningDataModule or plain tensors to a table of items."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch.utils import data as torch_data

from canet.data.items.batches import Input, in_blocks, outcomes_of, parts_of, units_of
from canet.data.items.item import COLUMN, Item, Store, is_loader
from canet.errors import CaNetError

_STAGES = {"train": "fit", "val": "fit", "test": "test", "predict": "predict"}


class Labelled(NamedTuple):
    table: pd.DataFrame
    y: np.ndarray
    unit: np.ndarray | None


def loader_of(module: Any, name: str) -> Any:
    """A LightningDataModule's loader of that name, or None if it has none."""
    for hook in ("on_before_batch_transfer", "on_after_batch_transfer"):
        if _overrides(module, hook):
            raise CaNetError(f"CaNet does not call {hook}; do that work in the Dataset or backbone")
    if not _overrides(module, f"{name}_dataloader"):
        return None
    # A second setup may split the rows anew, and so hand out trained-on rows as unseen ones.
    if name != "train":
        with suppress(Exception):  # Before its setup, the user's code may fail in any way.
            if len((loader := getattr(module, f"{name}_dataloader")()).dataset):
                return loader
    set_up(module, _STAGES[name])
    return getattr(module, f"{name}_dataloader")()


def set_up(module: Any, stage: str) -> None:
    module.prepare_data()
    module.setup(stage)


def _overrides(module: Any, hook: str) -> bool:
    """By name, as Lightning has two packages."""
    return not getattr(getattr(module, hook), "__qualname__", "").startswith("DataHooks.")


def item_table(rows: Any, loaders: Sequence[str] = ("predict", "test")) -> pd.DataFrame:
    """In the data set's order. Of a LightningDataModule, it takes the first of these loaders."""
    if hasattr(rows, "train_dataloader"):
        found = (loader_of(rows, name) for name in loaders)
        if (rows := next((each for each in found if each is not None), None)) is None:
            wanted = " or ".join(f"{name}_dataloader" for name in loaders)
            raise CaNetError(f"the LightningDataModule needs a {wanted} for this")
    dataset, collate, positions = rows, torch_data.default_collate, None
    if isinstance(rows, torch_data.DataLoader):
        _require_positions(dataset := rows.dataset)
        if rows.batch_sampler is None:
            raise CaNetError("the DataLoader must make the batches itself; give it a batch_size")
        collate = rows.collate_fn
        positions = _drawn(rows.batch_sampler)
    elif not is_loader(rows):
        dataset = _in_memory(rows)
    _require_positions(dataset)
    store = Store(dataset, collate)
    items = [Item(store, at) for at in (range(len(dataset)) if positions is None else positions)]
    if not items:
        raise CaNetError("the data set has no rows")
    return pd.DataFrame({COLUMN: pd.Series(items, dtype=object)})


def _drawn(batch_sampler: Any) -> list[int] | None:
    """The rows that a loader keeps to, such as a ``SubsetRandomSampler``'s; None for all."""
    sampler = getattr(batch_sampler, "sampler", None)
    # A fit chooses the order and the frequency for itself.
    if isinstance(sampler, torch_data.DistributedSampler):
        return None
    if isinstance(sampler, torch_data.WeightedRandomSampler):
        return np.flatnonzero(sampler.weights).tolist()
    if isinstance(sampler, torch_data.RandomSampler):
        return list(range(len(sampler.data_source)))
    drawn = chain.from_iterable(batch_sampler) if sampler is None else sampler
    return sorted(set(map(int, drawn)))


def _require_positions(dataset: Any) -> None:
    if isinstance(dataset, torch_data.IterableDataset) or not hasattr(dataset, "__len__"):
        raise CaNetError(
            f"{type(dataset).__name__} gives no row by its position, so it cannot be split into "
            "folds; give a Dataset with __getitem__ and __len__"
        )


def _in_memory(x: Any) -> Any:
    try:
        if isinstance(x, Mapping):
            tensors: Any = {name: torch.as_tensor(values) for name, values in x.items()}
            return torch_data.StackDataset(**tensors)
        return torch_data.TensorDataset(torch.as_tensor(x))
    except (TypeError, ValueError, RuntimeError) as error:
        raise CaNetError(
            "this model reads a Dataset, one DataLoader, a LightningDataModule, a tensor or a dict "
            f"of tensors, and not a {type(x).__name__}"
        ) from error


def labelled(
    table: pd.DataFrame, y: Any = None, read: Callable[[Input], np.ndarray] | None = None
) -> Labelled:
    """One pass over the rows, for their outcomes and units. ``read`` gives each its ``layer``."""
    outcomes, units = [], []
    for items in in_blocks(table[COLUMN].to_numpy()):
        parts = parts_of(items)
        if y is None:
            outcomes.append(outcomes_of(parts, len(items)))
        if parts.unit is not None:
            units.append(units_of(parts, len(items)))
        for item, layer in zip(items, read(parts.x) if read else (), strict=False):
            item.layer = layer
    y = np.concatenate(outcomes) if y is None else y
    return Labelled(table, y, np.concatenate(units) if units else None)
