"""A row of a torch Dataset, which stays there until a network needs it.

A table of such rows has one column of them, and its features are that column. So they are split,
held out and scored as any rows are, and no encoding touches them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

COLUMN = "item"


@dataclass(frozen=True, eq=False)
class Store:
    dataset: Any
    collate: Callable[[list[Any]], Any]


@dataclass(eq=False, slots=True)
class Item:
    store: Store
    position: int
    layer: np.ndarray | None = None  # what a frozen network made of it, if it has been read

    def __repr__(self) -> str:
        return f"item {self.position}"


def has_items(rows: object) -> bool:
    """Of a table, or of its features."""
    if isinstance(rows, pd.DataFrame):
        rows = rows[COLUMN].to_numpy() if list(rows).count(COLUMN) == 1 else None
    return isinstance(rows, np.ndarray) and rows.size > 0 and isinstance(rows.flat[0], Item)


def is_loader(rows: object) -> bool:
    """A torch Dataset or DataLoader, or a LightningDataModule. This imports none of them."""
    homes = {each.__module__ for each in type(rows).__mro__}
    return hasattr(rows, "train_dataloader") or any(m.startswith("torch.utils.data") for m in homes)


def collated(items: np.ndarray) -> Any:
    """As the user's own loader would give them."""
    own: list[Item] = list(items.flat)
    return own[0].store.collate([item.store.dataset[item.position] for item in own])
