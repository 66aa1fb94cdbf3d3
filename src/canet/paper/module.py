"""The paper's network."""

import inspect
from typing import Any, ClassVar

from torch import Tensor, nn

from canet.errors import require_choice
from canet.paper.ensemble import corrected_bounds
from canet.paper.heads import CoverageHead, Interval, IntervalHead
from canet.paper.loss import CaNetLoss, PerMember
from canet.plugins import Spec
from canet.training.backbones import Backbone
from canet.training.ensemble import EnsembleModule
from canet.training.intervals import IntervalModule
from canet.training.stacked import OutputLayer, StackedLinear
from canet.training.variants import (
    CoverageModule,
    DensityModule,
    HuberModule,
    MeanModule,
    QualityDrivenModule,
)


class CaNetModule(IntervalModule):
    """The paper's ensemble as a LightningModule, in which each network has two heads.

    It trains on a ``CaNetDataModule``, or on plain ``(features, y)`` batches, under the combined
    loss (3.5). Standardise both yourself.

    Args:
        n_features: The number of inputs.
        members: The number of networks, which are trained side by side.
        seed: Seeds the first weights. A list has a seed for each member.
        lambda1, lambda2, lambda3, lambda3_schedule, lambda3_start: As for ``CaNetLoss``.
        width, depth: The size and the number of the hidden layers.
        activation: ``"relu"``, ``"silu"`` or ``"hardswish"``.
        optimizer: ``"adamw"``, ``"sgd"``, or a dict with the ``_target_`` of a torch optimiser.
        lr: The learning rate.
        weight_decay: That of ``"adamw"`` or ``"sgd"``.
        schedule: ``"cosine"``, ``"constant"``, or a dict with the ``_target_`` of a torch
            scheduler.
        objective: ``"canet"`` is the paper's. ``"refined"``, ``"quality_driven"``, ``"coverage"``,
            ``"squared"``, ``"huber"`` and ``"density"`` make the modules of the baselines and of
            the default model instead.
        level: The coverage that ``objective="quality_driven"`` aims at. The paper's loss does not
            use it.
        loss: A module to use in place of ``CaNetLoss``.
        backbone: A function of ``n_features=`` that makes each member's hidden layers, in place of
            ``width``, ``depth`` and ``activation``.

    >>> import torch
    >>> lower, upper, coverage = CaNetModule(n_features=3)(torch.zeros(10, 3))
    >>> coverage.shape
    torch.Size([10])
    """

    head_sizes: ClassVar = [2, 2]

    def __new__(cls, *args: Any, objective: str = "canet", **settings: Any) -> Any:
        """``objective`` names one of the other modules."""
        if objective == "canet":
            return super().__new__(cls)
        require_choice("objective", objective, ["canet", *OBJECTIVES])
        module = OBJECTIVES[objective]
        if issubclass(module, cls):
            return super().__new__(module)
        known = set(inspect.signature(EnsembleModule.__init__).parameters)
        known |= inspect.signature(module.__init__).parameters.keys()
        return module(*args, **{key: value for key, value in settings.items() if key in known})

    def __init__(
        self,
        n_features: int,
        *,
        members: int = 5,
        seed: int | list[int] = 0,
        lambda1: PerMember = 15.0,
        lambda2: PerMember = 1e-5,
        lambda3: PerMember = 300.0,
        lambda3_schedule: str = "rising",
        lambda3_start: float = 5.0,
        width: int = 64,
        depth: int = 2,
        activation: str = "relu",
        optimizer: str | Spec = "adamw",
        lr: float = 0.01,
        weight_decay: float = 0.1,
        schedule: str | Spec = "cosine",
        objective: str = "canet",
        level: float = 0.95,
        loss: nn.Module | None = None,
        backbone: Backbone | None = None,
    ) -> None:
        network = {"width": width, "depth": depth, "activation": activation, "backbone": backbone}
        optimizing = {"optimizer": optimizer, "weight_decay": weight_decay, "schedule": schedule}
        super().__init__(n_features, members=members, seed=seed, lr=lr, **network, **optimizing)
        lambdas = lambda1, lambda2, lambda3, lambda3_schedule, lambda3_start
        self.loss = CaNetLoss(*lambdas, members) if loss is None else loss

    def add_heads(self, *layers: OutputLayer) -> None:
        """Build the two heads.

        Args:
            *layers: The linear layers of the interval head and of the coverage head.
        """
        self.interval_head = IntervalHead(layers[0].n_in, linear=layers[0])
        self.coverage_head = CoverageHead(layers[1].n_in, linear=layers[1])

    def outputs(self, features: Tensor, anchors: Any = None) -> Interval:
        """Run every member on a batch.

        Args:
            features: The inputs, of shape ``(batch, features)`` or ``(members, batch, features)``.
            anchors: Values that belong to each row but are no input. The paper's network uses none.

        Returns:
            ``(lower, upper, logit)``, each of shape ``(members, batch)``.
        """
        hidden = self.backbone(features)  # (members, batch, width)
        lower, upper = self.interval_head(hidden)
        return Interval(lower, upper, self.coverage_head.logit(hidden))

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        """A checkpoint of version 0.1.0 has the backbone and both heads in one ``network``."""
        if f"{prefix}network.head.weight" in state:
            layers = [name for name, m in self.named_modules() if isinstance(m, StackedLinear)]
            for part in ("weight", "bias"):
                hidden = range(self.hparams["depth"])
                values = [state.pop(f"{prefix}network.hidden.{n}.{part}") for n in hidden]
                values += state.pop(f"{prefix}network.head.{part}").split(self.head_sizes, -1)
                state |= {f"{prefix}{n}.{part}": v for n, v in zip(layers, values, strict=True)}
        super()._load_from_state_dict(state, prefix, *rest)


class RefinerModule(CaNetModule):
    """The paper's heads and loss, as corrections to a starting ``Interval`` in ``anchors``.

    A fourth anchor is the unit in which the row is given.
    """

    def width_units(self, anchors: Any) -> Tensor | float:
        return anchors[..., 3] if anchors.shape[-1] > 3 else self.width_unit

    def corrections(self, features: Tensor, anchors: Tensor) -> Interval:
        """The corrected bounds, and the coverage head's own output."""
        hidden = self.backbone(features)
        down, up = self.interval_head.linear(hidden).tanh().unbind(-1)
        lower, upper = corrected_bounds(anchors[..., 0], anchors[..., 1], down, up)
        return Interval(lower, upper, self.coverage_head.logit(hidden))

    def outputs(self, features: Tensor, anchors: Any = None) -> Interval:
        lower, upper, head = self.corrections(features, anchors)
        return Interval(lower, upper, anchors[..., 2] + head)


OBJECTIVES: dict[str, type[EnsembleModule]] = {
    "refined": RefinerModule,
    "quality_driven": QualityDrivenModule,
    "coverage": CoverageModule,
    "squared": MeanModule,
    "huber": HuberModule,
    "density": DensityModule,
}
