"""The LightningModule behind every neural method."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import pytorch_lightning as pl
import torch
from torch import Tensor
from torchmetrics import Metric, MetricCollection

from canet import limits
from canet.errors import CaNetError, require_choice, require_number
from canet.metrics.streaming import AverageCoverage, CoverageECE, CoverageProbability, IntervalWidth
from canet.nn.objectives import OBJECTIVES, LossWeights
from canet.nn.stacked import ACTIVATIONS, StackedNetwork

_WARM_UP = 0.05  # of all steps
_SHARP_AFTER = 0.8  # of all steps


class Batch(NamedTuple):
    """A plain ``(features, y)`` pair will do; every member then sees the same rows."""

    features: Tensor  # ([members,] batch, features)
    y: Tensor  # ([members,] batch)
    anchors: Tensor | None = None  # ([members,] batch, values)
    # When members are validated on different rows: each one's place in ``y``, or len(y) for none.
    places: Tensor | None = None  # (members, batch)


def member_seeds(seed: int, members: int) -> list[int]:
    """Numbered so that five one-member runs are the members of one five-member run."""
    return [seed * members + member for member in range(members)]


def check_network(**settings: Any) -> None:
    """Refuse impossible values among the given arguments of ``CaNetModule``."""
    counts = {"members": limits.MAX_MEMBERS, "width": limits.MAX_WIDTH, "depth": limits.MAX_DEPTH}
    choices: dict[str, Sequence[str]] = {
        "objective": list(OBJECTIVES),
        "activation": list(ACTIVATIONS),
        "optimizer": ["adamw", "sgd"],
        "schedule": ["cosine", "constant"],
        "lambda3_schedule": ["rising", "fixed"],
    }
    for name, value in settings.items():
        if name in counts:
            require_number(name, value, 1, counts[name], whole=True)
        elif name in choices:
            require_choice(name, value, choices[name])
        elif name in ("lambda1", "lambda2", "weight_decay"):
            require_number(name, value, 0)
        elif name in ("lambda3", "lambda3_start", "lr"):
            require_number(name, value, 0, strict=True)
        elif name in ("batch_size", "steps_per_epoch"):
            require_number(name, value, 1, limits.MAX_BATCH, whole=True)


class CaNetModule(pl.LightningModule):
    """An ensemble of networks with the interval head, the coverage head and the loss (3.5).

    The members are one set of stacked weights but train independently. Each lambda is one number,
    or a list with one for each member. ``forward`` gives the ensemble's mean (3.6).

    >>> lower, upper, coverage = CaNetModule(n_features=3)(torch.zeros(10, 3))
    >>> coverage.shape
    torch.Size([10])
    """

    lambda1: Tensor
    lambda2: Tensor
    lambda3: Tensor

    def __init__(
        self,
        n_features: int,
        *,
        members: int = 5,
        seed: int | list[int] = 0,
        lambda1: float | list[float] = 15.0,
        lambda2: float | list[float] = 1e-5,
        lambda3: float | list[float] = 300.0,
        lambda3_schedule: str = "rising",
        lambda3_start: float = 5.0,
        width: int = 64,
        depth: int = 2,
        activation: str = "relu",
        optimizer: str = "adamw",
        lr: float = 0.01,
        weight_decay: float = 0.1,
        schedule: str = "cosine",
        objective: str = "canet",
        level: float = 0.95,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        lambdas = {"lambda1": lambda1, "lambda2": lambda2, "lambda3": lambda3}
        check_network(**{k: v for k, v in self.hparams.items() if k not in lambdas})
        n_weights = members * width * (n_features + (depth - 1) * width)
        if n_weights > limits.MAX_WEIGHTS:
            raise CaNetError(
                f"the networks would have {n_weights:,} weights and the limit is "
                f"{limits.MAX_WEIGHTS:,}; lower members, width or depth"
            )
        for name, value in lambdas.items():
            values = value if isinstance(value, list) else [value] * members
            if len(values) != members:
                raise CaNetError(f"{name} has {len(values)} values for {members} members")
            for single in values:
                check_network(**{name: single})
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)
        self.objective = OBJECTIVES[objective]()
        seeds = seed if isinstance(seed, list) else member_seeds(seed, members)
        self.network = StackedNetwork(
            n_features, self.objective.n_outputs, seeds, width, depth, activation
        )
        self.val_metrics = self._metrics().clone(prefix="val/")
        self.test_metrics = self._metrics().clone(prefix="test/")
        self._epoch_terms: list[dict[str, Tensor]] = []
        self._total_steps = math.inf

    def _metrics(self) -> MetricCollection:
        metrics: dict[str, Metric | MetricCollection] = {}
        if self.objective.has_bounds:
            metrics |= {"cp": CoverageProbability(), "iw": IntervalWidth()}
        if self.objective.has_coverage:
            norms = {"ece1": 1, "ece2": 2, "ece_inf": math.inf}
            metrics |= {"ac": AverageCoverage()} | {k: CoverageECE(p) for k, p in norms.items()}
        return MetricCollection(metrics, compute_groups=False)

    def forward(self, features: Tensor, anchors: Tensor | None = None) -> Tensor:
        """``(rows, features)`` to ``(3, rows)``: lower bound, upper bound and coverage."""
        anchors = features[..., :0] if anchors is None else anchors
        return self.objective.predict(self.network(features), anchors).mean(0)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        shared = {"lr": self.hparams["lr"], "weight_decay": self.hparams["weight_decay"]}
        if self.hparams["optimizer"] == "sgd":
            return torch.optim.SGD(self.parameters(), momentum=0.9, **shared)
        # The coverage head's gradients are lambda2 times small, so the usual epsilon brakes it.
        return torch.optim.AdamW(
            self.parameters(), betas=(0.9, 0.99), eps=1e-12, fused=True, **shared
        )

    def on_train_start(self) -> None:
        self._total_steps = self.trainer.estimated_stepping_batches

    def _weights(self, progress: float = 1.0) -> LossWeights:
        lambda3 = self.lambda3
        if self.hparams["lambda3_schedule"] == "rising" and progress < _SHARP_AFTER:
            # Sharp sigmoids give a missed row no gradient, so they start soft.
            share = progress / _SHARP_AFTER
            rising = lambda3**share * self.hparams["lambda3_start"] ** (1 - share)
            lambda3 = torch.minimum(lambda3, rising)
        return LossWeights(self.lambda1, self.lambda2, lambda3[:, None], self.hparams["level"])

    def training_step(self, batch: Sequence[Tensor], batch_idx: int) -> Tensor:
        features, y, anchors, _ = Batch(*batch)
        progress = (self.global_step + 0.5) / self._total_steps
        if self.hparams["schedule"] == "cosine" and progress > 0:
            factor = min(progress / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
            self.trainer.optimizers[0].param_groups[0]["lr"] = self.hparams["lr"] * factor
        outputs = self.network(features)
        if features.ndim == 2:
            y = y.reshape(-1).expand(len(outputs), -1)
        anchors = features[..., :0] if anchors is None else anchors
        terms = self.objective.terms(outputs, y, anchors, self._weights(progress))
        self._epoch_terms.append({name: term.detach() for name, term in terms.items()})
        # A sum, so that a member's gradient does not depend on how many others there are.
        return terms["loss"].sum()

    def on_train_epoch_end(self) -> None:
        steps, self._epoch_terms = self._epoch_terms, []
        for name in steps[0] if steps else ():
            self.log(f"train/{name}", torch.stack([terms[name] for terms in steps]).mean())

    def _evaluate(self, batch: Sequence[Tensor], metrics: MetricCollection) -> None:
        features, y, anchors, places = Batch(*batch)
        y = y.reshape(-1)
        anchors = y[:, None][:, :0] if anchors is None else anchors
        if places is None:
            mean = self(features, anchors)
        else:
            own_anchors = anchors[places.clamp(max=len(y) - 1)]
            values = self.objective.predict(self.network(features), own_anchors)
            counted = torch.cat([values, torch.ones_like(values[:, :1])], 1).transpose(0, 1)
            totals = counted.new_zeros(len(counted), len(y) + 1)
            totals.index_add_(1, places.flatten(), counted.flatten(1))
            mean = totals[:-1, :-1] / totals[-1, :-1]
        if not mean.isfinite().all():
            raise CaNetError("training diverged: the outputs are not finite; lower model.lr")
        loss = self.objective.ensemble_loss(mean, y, anchors, self._weights())
        self.log(f"{metrics.prefix}loss", loss, batch_size=len(y))
        if self.objective.has_bounds:
            metrics.update(y=y, **dict(zip(("lower", "upper", "coverage"), mean, strict=False)))

    def _log_epoch(self, metrics: MetricCollection) -> None:
        if self.objective.has_bounds:
            self.log_dict(metrics.compute())
            metrics.reset()

    def validation_step(self, batch: Sequence[Tensor], batch_idx: int) -> None:
        self._evaluate(batch, self.val_metrics)

    def on_validation_epoch_end(self) -> None:
        self._log_epoch(self.val_metrics)

    def test_step(self, batch: Sequence[Tensor], batch_idx: int) -> None:
        self._evaluate(batch, self.test_metrics)

    def on_test_epoch_end(self) -> None:
        self._log_epoch(self.test_metrics)
