"""The base of every LightningModule here: an ensemble whose members are a tensor axis."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.utils.data import DistributedSampler

from canet import limits
from canet.errors import CaNetError
from canet.plugins import Spec
from canet.training.backbones import Backbone, SeparateBackbones
from canet.training.network import Network
from canet.training.optimizers import make_optimizer, with_schedule
from canet.training.settings import check_network, member_seeds
from canet.training.stacked import OutputLayer, StackedLinear, StackedPerceptron, output_layers


class Batch(NamedTuple):
    """A plain ``(features, y)`` pair will do; every member then sees the same rows."""

    features: Tensor  # ([members,] batch, features)
    y: Tensor  # ([members,] batch)
    # Values that belong to a row but are no input of the network.
    anchors: Tensor | None = None  # ([members,] batch, values)
    # When members are validated on different rows: each one's index in ``y``, or len(y) for none.
    indices: Tensor | None = None  # (members, batch)
    weight: Tensor | None = None  # like y, with a mean of one over the table


class EnsembleModule(pl.LightningModule):
    """A backbone for each member, with all that trains it. The members stay independent.

    A subclass gives ``head_sizes``, ``add_heads``, ``outputs`` and ``losses``.
    """

    head_sizes: ClassVar[list[int]]
    backbone: StackedPerceptron | SeparateBackbones

    def __init__(
        self,
        n_features: int,
        *,
        members: int = 5,
        seed: int | list[int] = 0,
        width: int = 64,
        depth: int = 2,
        activation: str = "relu",
        optimizer: str | Spec = "adamw",
        lr: float = 0.01,
        weight_decay: float = 0.1,
        schedule: str | Spec = "cosine",
        backbone: Backbone | None = None,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(ignore=["loss", "backbone"])
        check_network(members=members, width=width, depth=depth, activation=activation)
        check_network(optimizer=optimizer, lr=lr, weight_decay=weight_decay, schedule=schedule)
        n_weights = members * width * (n_features + (depth - 1) * width)
        if n_weights > limits.MAX_WEIGHTS:
            raise CaNetError(
                f"the networks would have {n_weights:,} weights and the limit is "
                f"{limits.MAX_WEIGHTS:,}; lower members, width or depth"
            )
        seeds = member_seeds(seed, members)
        generators = [torch.Generator().manual_seed(own) for own in seeds]
        if backbone is None:
            self.backbone = StackedPerceptron(n_features, generators, width, depth, activation)
        else:
            self.backbone = SeparateBackbones(backbone, n_features, seeds)
            width = self.backbone.width
        self.add_heads(*output_layers(width, self.head_sizes, generators))
        self._epoch_terms: list[dict[str, Tensor]] = []

    def add_heads(self, *layers: OutputLayer) -> None:
        raise NotImplementedError

    def outputs(self, features: Tensor, anchors: Any = None) -> Any:
        """What each member makes of a batch."""
        raise NotImplementedError

    def losses(self, outputs: Any, y: Tensor, anchors: Any) -> dict[str, Tensor]:
        """Each member's ``loss`` on each row, and any parts of it worth logging."""
        raise NotImplementedError

    def to_values(self, outputs: Any) -> Tensor:
        """The ``(members, values, batch)`` that the ensemble averages."""
        values: Tensor = outputs
        return values

    def from_values(self, values: Tensor) -> Any:
        return values

    def forward(self, features: Tensor, anchors: Tensor | None = None) -> Tensor:
        """Predict with the mean of the members.

        Args:
            features: The inputs, of shape ``(rows, features)``.
            anchors: Values that belong to each row but are no input. The paper's network uses none.

        Returns:
            A tensor of shape ``(values, rows)``. For ``CaNetModule`` it unpacks as
            ``lower, upper, coverage``.
        """
        return self.to_values(self.outputs(features, anchors)).mean(0)

    def configure_optimizers(self) -> Any:
        """Build the optimiser and its schedule.

        Returns:
            Both, in the form that Lightning takes.
        """
        rates = self.hparams["lr"], self.hparams["weight_decay"]
        # Under mixed precision, Lightning refuses to clip the gradients of a fused optimiser.
        own = self._trainer
        fused = not (own and own.gradient_clip_val and "mixed" in own.precision)
        optimizer = make_optimizer(self.hparams["optimizer"], self.parameters(), *rates, fused)
        return with_schedule(self.hparams["schedule"], optimizer, self._total_steps())

    def _total_steps(self) -> float:
        steps = self.trainer.estimated_stepping_batches if self._trainer else -1
        return steps if steps > 0 else math.inf

    def training_step(self, batch: Sequence[Tensor], batch_idx: int) -> Tensor:
        """Compute the loss on a training batch.

        Args:
            batch: The features and the outcomes.
            batch_idx: The batch's number.

        Returns:
            The sum of the members' mean losses.
        """
        features, y, anchors, _, weight = Batch(*batch)
        y = y.reshape(1, -1) if features.ndim == 2 else y
        terms = self.losses(self.outputs(features, anchors), y, anchors)
        means = {name: _weighted(term, weight).mean(-1) for name, term in terms.items()}
        self._epoch_terms.append({name: mean.detach() for name, mean in means.items()})
        # A sum, so that a member's gradient does not depend on how many others there are.
        return means["loss"].sum()

    def on_train_epoch_end(self) -> None:
        steps, self._epoch_terms = self._epoch_terms, []
        for name in steps[0] if steps else ():
            mean = torch.stack([terms[name] for terms in steps]).mean()
            self.log(f"train/{name}", mean, sync_dist=True)
        self.log("train/lr", self.trainer.optimizers[0].param_groups[0]["lr"], sync_dist=True)

    def evaluate(self, batch: Sequence[Tensor], prefix: str) -> tuple[Tensor, Tensor]:
        """Log the loss of the members' mean. Returns that mean, and the outcomes."""
        features, y, anchors, indices, weight = Batch(*batch)
        y = y.reshape(-1)
        if indices is None:
            mean = self(features, anchors)
        else:
            own_anchors = None if anchors is None else anchors[indices.clamp(max=len(y) - 1)]
            values = self.to_values(self.outputs(features, own_anchors))
            counted = torch.cat([values, torch.ones_like(values[:, :1])], 1).transpose(0, 1)
            totals = counted.new_zeros(len(counted), len(y) + 1)
            totals.index_add_(1, indices.flatten(), counted.flatten(1))
            mean = totals[:-1, :-1] / totals[-1, :-1]
        if not mean.isfinite().all():
            raise CaNetError("training diverged: the outputs are not finite; lower model.lr")
        loss = self.losses(self.from_values(mean[None]), y[None], anchors)["loss"]
        # Lightning takes the mean of the processes' counts, and would round it down.
        count = len(y) * (self._trainer.world_size if self._trainer else 1)
        self.log(f"{prefix}/loss", _weighted(loss, weight).mean(), batch_size=count, sync_dist=True)
        return mean, y

    def validation_step(self, batch: Sequence[Tensor], batch_idx: int) -> None:
        """Score the members' mean on a validation batch.

        Args:
            batch: The features and the outcomes.
            batch_idx: The batch's number.
        """
        self._evaluate_once(batch, batch_idx, "val")

    def test_step(self, batch: Sequence[Tensor], batch_idx: int) -> None:
        """Score the members' mean on a test batch.

        Args:
            batch: The features and the outcomes.
            batch_idx: The batch's number.
        """
        self._evaluate_once(batch, batch_idx, "test")

    def _evaluate_once(self, batch: Sequence[Tensor], batch_idx: int, prefix: str) -> None:
        """Without the row that a DistributedSampler repeats to give each process equally many."""
        loader: Any = getattr(self._trainer, f"{prefix}_dataloaders", None)
        sampler = getattr(loader, "sampler", None)
        if isinstance(sampler, DistributedSampler) and loader.batch_size:
            rows = len(sampler.dataset)  # type: ignore[arg-type]
            own = len(range(sampler.rank, rows, sampler.num_replicas))
            left = own - batch_idx * loader.batch_size
            batch = [values[:left] for values in batch]
        if len(batch[1]):
            self.evaluate(batch, prefix)
        else:  # Every process must log the same names.
            self.log(f"{prefix}/loss", 0.0, batch_size=0, sync_dist=True)

    def predict_step(self, batch: Tensor | Sequence[Tensor], batch_idx: int) -> Tensor:
        """Predict a batch.

        Args:
            batch: The features, alone or with the outcomes.
            batch_idx: The batch's number.

        Returns:
            What ``forward`` gives.
        """
        features, *rest = [batch] if isinstance(batch, Tensor) else batch
        mean: Tensor = self(features, *rest[1:2])
        return mean

    def export(self) -> Network:
        """Copy the weights into arrays, with the heads joined into one last layer.

        Returns:
            The network as a saved model holds it.
        """
        layers = [layer for layer in self.modules() if isinstance(layer, StackedLinear)]
        depth = 0 if isinstance(self.backbone, SeparateBackbones) else self.hparams["depth"]

        def arrays(values: list[Tensor]) -> list[Any]:
            joined = [*values[:depth], torch.cat(values[depth:], -1)]
            return [each.detach().cpu().numpy().copy() for each in joined]

        weights, biases = [layer.weight for layer in layers], [layer.bias for layer in layers]
        network = Network(self.hparams["activation"], arrays([*weights]), arrays([*biases]))
        custom = self.backbone
        return custom.export(network) if isinstance(custom, SeparateBackbones) else network


def _weighted(term: Tensor, weight: Tensor | None) -> Tensor:
    return term if weight is None else term * weight
