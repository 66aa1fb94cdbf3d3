"""Which rows each member trains on, and in what order."""

import math
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor

from canet import limits
from canet.data.items.item import has_items
from canet.data.schemes import Fold, fold_of, scheme_of
from canet.errors import CaNetError
from canet.training.batches import Batch
from canet.training.settings import member_seeds

# Rows times members in a validation batch. Enough for a steady curve, few enough to be cheap.
_VALIDATION_BUDGET = 60_000


class StackedDataModule(pl.LightningDataModule):
    """Gives each member its own batches. ``CaNetDataModule`` describes the arguments."""

    def __init__(
        self,
        features: np.ndarray,
        y: np.ndarray,
        *,
        members: int = 5,
        seed: int | list[int] = 0,
        batch_size: int = 128,
        steps_per_epoch: int | None = None,
        held_out: np.ndarray | None = None,
        known: dict[str, np.ndarray] | None = None,
        test: tuple[np.ndarray, np.ndarray] | None = None,
        folds: Sequence[tuple[np.ndarray, np.ndarray]] | None = None,
        weight: np.ndarray | None = None,
        unit: float | np.ndarray = 1.0,
    ) -> None:
        super().__init__()
        self.n_features = features.shape[1]
        self._features, self._y, self._test = features, np.reshape(y, -1), test
        self._known, self._unit = known or {}, unit
        self._weight = None if weight is None else weight / weight.mean()
        self._seeds = member_seeds(seed, members)
        if folds is None:
            masks = np.atleast_2d(scheme_of(len(y)).validation() if held_out is None else held_out)
            folds = list(map(fold_of, masks))
        self._folds = [Fold(*folds[member % len(folds)]) for member in range(len(self._seeds))]
        self._one_fold = len(folds) == 1
        if not all(len(fold.train) for fold in self._folds):
            raise CaNetError("every row is held out, so none is left to train on; add rows")
        self._batch_size = batch_size
        self._steps = steps_per_epoch or math.ceil(len(y) / batch_size)
        per_step = len(self._seeds) * batch_size
        if per_step > limits.MAX_BATCH or per_step * self._steps > limits.MAX_EPOCH:
            raise CaNetError(
                f"members x batch_size is limited to {limits.MAX_BATCH:,}, and times "
                f"steps_per_epoch to {limits.MAX_EPOCH:,}; lower one of them"
            )

    def setup(self, stage: str) -> None:
        if self.trainer and self.trainer.world_size > 1:
            raise CaNetError(
                "CaNetDataModule feeds one device; for several, give CaNetModule your own "
                "DataLoaders of (features, y)"
            )

    def state_dict(self) -> dict[str, str]:
        """For a run that starts from this one's checkpoint, and must not score rows that it saw."""
        trained = np.concatenate([np.append(fold.train, -1) for fold in self._folds])
        return {"folds": sha256(trained.tobytes()).hexdigest()}

    def _on_device(self, values: np.ndarray) -> Tensor:
        module = self.trainer.lightning_module if self.trainer else None
        dtype = torch.float64 if module and module.dtype == torch.float64 else torch.float32
        tensor = torch.from_numpy(np.require(values, requirements=["C", "W"]))
        return tensor.to(module.device if module else "cpu", dtype)

    def transfer_batch_to_device(
        self, batch: Batch, device: torch.device, dataloader_idx: int
    ) -> Batch:
        return batch  # It is there already, and Lightning's search through it costs time.

    def _batch(self, rows: np.ndarray | slice) -> Batch:
        features: Any = self._features[rows]  # Items stay in their data set, for the backbone.
        features = features if has_items(features) else self._on_device(features)
        y = self._on_device(self._y[rows])
        known = {name: self._on_device(values[rows]) for name, values in self._known.items()}
        weight = None if self._weight is None else self._on_device(self._weight[rows])
        return Batch(features, y, known, weight)

    def train_dataloader(self) -> "_TrainingBatches":
        """Give an epoch's training batches.

        Returns:
            Batches whose features have the shape ``(members, batch_size, features)``.
        """
        return _TrainingBatches(
            self._batch(slice(None)),
            [fold.train for fold in self._folds],
            self._seeds,
            self._steps,
            self._batch_size,
            self.trainer,
        )

    def val_dataloader(self) -> "_Batches":
        """Give the validation rows, or an even sample of them if they are many.

        Returns:
            One batch, or none if no row is held out.
        """
        held_out = [fold.held_out for fold in self._folds]
        if not (total := sum(map(len, held_out))):
            return _Batches([])
        rows = np.unique(np.concatenate(held_out))[:: math.ceil(total / _VALIDATION_BUDGET)]
        unit = (
            self._on_device(self._unit[rows]) if isinstance(self._unit, np.ndarray) else self._unit
        )
        batch = self._batch(rows)._replace(unit=unit)
        if self._one_fold:
            return _Batches([batch])
        own = [torch.from_numpy(np.flatnonzero(np.isin(rows, each))) for each in held_out]
        indices = torch.nn.utils.rnn.pad_sequence(own, True, len(rows)).to(batch.y.device)
        features = _taken(batch.features, indices.clamp(max=len(rows) - 1))
        return _Batches([batch._replace(features=features, indices=indices)])

    def predict_dataloader(self) -> "_Batches":
        """Give the test rows, for ``Trainer.predict``.

        Returns:
            Batches of up to 4,096 rows, which all members share.
        """
        return self.test_dataloader()

    def test_dataloader(self) -> "_Batches":
        """Give the test rows, for ``Trainer.test``.

        Returns:
            Batches of up to 4,096 rows, which all members share.
        """
        if self._test is None:
            raise CaNetError("this CaNetDataModule has no test rows; pass test=(features, y)")
        features, y = (self._on_device(values).split(4096) for values in self._test)
        return _Batches([Batch(*pair, known={}) for pair in zip(features, y, strict=True)])


class _Batches:
    """Ready batches. Lightning would take a plain list for a list of loaders."""

    def __init__(self, batches: list[Batch]) -> None:
        self.batches = batches

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Batch]:
        return iter(self.batches)


class _TrainingBatches:
    """An epoch's batches. Their order follows from seed and epoch, so a resumed fit repeats it."""

    def __init__(
        self,
        data: Batch,
        rows: list[np.ndarray],
        seeds: list[int],
        steps: int,
        batch_size: int,
        trainer: pl.Trainer | None,
    ) -> None:
        self.data, self.rows, self.seeds = data, rows, seeds
        self.steps, self.batch_size, self.trainer = steps, batch_size, trainer

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Batch]:
        epoch = self.trainer.current_epoch if self.trainer else 0
        members = len(self.seeds)
        streams = [
            _shuffled(rows, [seed, epoch], self.steps * self.batch_size)
            for rows, seed in zip(self.rows, self.seeds, strict=True)
        ]
        order = np.stack(streams).reshape(members, self.steps, -1).swapaxes(0, 1)
        data = self.data

        for index in torch.from_numpy(order.copy()).to(data.y.device):
            yield Batch(
                _taken(data.features, index),
                _taken(data.y, index),
                {name: _taken(values, index) for name, values in data.known.items()},
                None if data.weight is None else _taken(data.weight, index),
            )


def _taken(values: Any, index: Tensor) -> Any:
    """Rows of a tensor, or of an array of items, in the shape of ``index``."""
    if isinstance(values, np.ndarray):
        return values[index.cpu().numpy()]
    return values.index_select(0, index.flatten()).unflatten(0, index.shape)


def _shuffled(rows: np.ndarray, seed: list[int], count: int) -> np.ndarray:
    """``count`` rows, in which none comes again before all have come."""
    rng = np.random.default_rng(seed)
    if count <= len(rows):
        return rng.choice(rows, count, replace=False)
    passes = np.tile(rows, (math.ceil(count / len(rows)), 1))
    return rng.permuted(passes, axis=1).ravel()[:count]
