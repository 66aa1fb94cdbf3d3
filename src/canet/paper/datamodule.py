"""The LightningDataModules: from a data set to its split, and from rows to batches."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import NamedTuple, Self, cast

import numpy as np
import pandas as pd
import pytorch_lightning as pl

from canet.data.schemes import scheme_of
from canet.data.sets.catalog import load_dataset
from canet.data.sets.dataset import Dataset
from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import ColumnRules
from canet.data.tables.scaling import Scale
from canet.errors import setting
from canet.training.batches import Batch
from canet.training.datamodule import StackedDataModule


class CaNetDataModule(StackedDataModule):
    """A LightningDataModule that gives each member of a ``CaNetModule`` its own batches.

    The rows are kept on the training device. Standardise them yourself.

    Args:
        features: An array of shape ``(rows, features)``.
        y: Each row's outcome.
        members: The number of networks in the ensemble.
        seed: Seeds the order of the batches. A list has a seed for each member.
        batch_size: The rows that each member gets in a step.
        steps_per_epoch: By default, as many as one pass over the rows takes.
        held_out: A mask of the validation rows, of shape ``(rows,)`` for all members alike or
            ``(members, rows)`` for cross-fitting. By default it is a tenth of the rows.
        known: Arrays by name, with a value for each row that is no input. A subclass of
            ``CaNetModule`` gets them as keywords of ``outputs``.
        test: ``(features, y)`` of the test rows.
        folds: Pairs of training and validation indices in place of ``held_out``, which the members
            take in turn.
        weight: How much each row counts in the loss.
        unit: What 1 in ``y`` is in the target's units, for all rows or for each. The validation
            rows' width is logged in those units.

    >>> data = CaNetDataModule.from_dataset("synthetic2", members=5)
    >>> next(iter(data.train_dataloader())).features.shape
    torch.Size([5, 128, 1])
    """

    @classmethod
    def from_dataset(
        cls, name: str, *, split: int = 0, members: int = 5, seed: int = 0, batch_size: int = 128
    ) -> Self:
        """Load a built-in data set, split and then scaled on its training rows as in the paper.

        Args:
            name: Its name, such as ``"synthetic2"`` or ``"concrete"``.
            split: Seeds the split into training and test rows.
            members, seed, batch_size: As for the class.

        Returns:
            A data module that has test rows too.
        """
        batching = partial(cls, members=members, seed=seed, batch_size=batch_size)
        return cast(Self, DatasetModule(partial(load_dataset, name, split), batching).batches)


class Split(NamedTuple):
    """The training rows or the test rows, as they are in the table."""

    features: pd.DataFrame
    target: pd.Series


class DatasetModule(pl.LightningDataModule):
    """Loads a built-in set, a generator's sample or a table, and holds its split.

    A Trainer takes its batches. An estimator takes ``train`` instead, as it must learn the encoding
    without the rows that it holds out, and keep it for new rows.
    """

    def __init__(
        self,
        load: Callable[[], Dataset],
        batching: Callable[..., CaNetDataModule] = CaNetDataModule,
    ) -> None:
        super().__init__()
        self._load, self._batching = load, batching

    def setup(self, stage: str) -> None:
        if not hasattr(self, "dataset"):  # Lightning calls this for each stage.
            data = self._load()
            self.train, self.test = (
                Split(data.features.iloc[rows], data.target.iloc[rows])
                for rows in (data.train, data.test)
            )
            self.dataset = data
        if self.trainer:
            self.batches.trainer = self.trainer
            self.batches.setup(stage)

    @cached_property
    def batches(self) -> CaNetDataModule:
        """Scaled on the training rows. A generator's target keeps the units of its lambda1."""
        if not hasattr(self, "dataset"):
            self.setup("fit")
        data, rules = self.dataset, ColumnRules.parse(self.dataset.columns)
        encoder = Encoder.fit(self.train.features, rules)
        encoder = encoder.reading_texts((), f"which only {setting('model', 'canet')} reads")
        scale = Scale.identity() if data.generator else Scale.fit(self.train.target.to_numpy(float))

        def arrays(split: Split) -> tuple[np.ndarray, np.ndarray]:
            features, _ = encoder.transform(split.features)
            return features, scale.standardize(split.target.to_numpy(float))

        group, time, weight = (
            None if values is None else np.asarray(values)[data.train]
            for values in (data.group, data.time, data.weight)
        )
        return self._batching(
            *arrays(self.train),
            test=arrays(self.test),
            held_out=scheme_of(len(data.train), group, time).validation(),
            weight=weight,
        )

    def train_dataloader(self) -> Iterable[Batch]:
        return self.batches.train_dataloader()

    def val_dataloader(self) -> Iterable[Batch]:
        return self.batches.val_dataloader()

    def test_dataloader(self) -> Iterable[Batch]:
        return self.batches.test_dataloader()

    def predict_dataloader(self) -> Iterable[Batch]:
        return self.batches.predict_dataloader()
