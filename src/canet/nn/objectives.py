"""What a network's outputs mean, and what they are trained for.

``outputs`` is ``(members, outputs, batch)``. ``anchors`` holds values that belong to a row but are
no input of the network, as ``([members,] batch, values)``.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from canet.nn import mixture
from canet.nn.losses import canet_terms, coverage_loss, quality_driven_terms


class LossWeights(NamedTuple):
    lambda1: Tensor  # (members,)
    lambda2: Tensor  # (members,)
    lambda3: Tensor  # (members, 1)
    level: float


class Objective(nn.Module):
    n_outputs: int
    # Whether ``predict`` starts with the two bounds, and whether the coverage follows them.
    has_bounds = False
    has_coverage = False

    def predict(self, outputs: Tensor, anchors: Tensor) -> Tensor:
        """The ``(members, values, batch)`` that an ensemble averages."""
        return outputs

    def terms(
        self, outputs: Tensor, y: Tensor, anchors: Tensor, weights: LossWeights
    ) -> dict[str, Tensor]:
        """Each member's ``loss``, and any parts of it worth logging."""
        raise NotImplementedError

    def ensemble_loss(
        self, mean: Tensor, y: Tensor, anchors: Tensor, weights: LossWeights
    ) -> Tensor:
        """The loss of the ``(values, rows)`` that the members predict together."""
        return self.terms(mean[None], y[None], anchors, weights)["loss"].mean()


def _hits(lower: Tensor, upper: Tensor, y: Tensor) -> Tensor:
    return ((lower <= y) & (y <= upper)).to(y.dtype)


def _wide_bounds(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The smaller and the larger of two outputs (C.2), which start at -2 and 2."""
    middle, half = (first + second) / 2, ((second - first) / 2 + 2).abs()
    return middle - half, middle + half


class Intervals(Objective):
    """The paper's two heads and its loss (3.5)."""

    n_outputs = 4
    has_bounds = has_coverage = True

    def heads(self, outputs: Tensor, anchors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        first, second, hit, miss = outputs.unbind(1)
        return *_wide_bounds(first, second), hit - miss

    def predict(self, outputs: Tensor, anchors: Tensor) -> Tensor:
        lower, upper, logit = self.heads(outputs, anchors)
        return torch.stack([lower, upper, logit.sigmoid()], 1)

    def terms(
        self, outputs: Tensor, y: Tensor, anchors: Tensor, weights: LossWeights
    ) -> dict[str, Tensor]:
        width, covered, assessment = canet_terms(*self.heads(outputs, anchors), y, weights.lambda3)
        missed = 1 - covered
        loss = width + weights.lambda1 * missed + weights.lambda2 * assessment
        return {"loss": loss, "loss_iw": width, "loss_cp": missed, "loss_ca": assessment}

    def ensemble_loss(
        self, mean: Tensor, y: Tensor, anchors: Tensor, weights: LossWeights
    ) -> Tensor:
        lower, upper, coverage = mean
        width, covered, assessment = canet_terms(
            lower, upper, coverage.logit(1e-6), y, weights.lambda3.mean()
        )
        return width + weights.lambda1.mean() * (1 - covered) + weights.lambda2.mean() * assessment


class RefinedIntervals(Intervals):
    """The same heads and loss, as corrections to anchors ``(lower, upper, coverage logit)``."""

    def heads(self, outputs: Tensor, anchors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        down, up, hit, miss = outputs.unbind(1)
        lower, upper, logit = anchors.unbind(-1)
        # Neither bound can move by half the width, so the two cannot cross.
        reach = 0.4 * (upper - lower)
        return lower - reach * down.tanh(), upper + reach * up.tanh(), logit + hit - miss


class QualityDriven(Objective):
    """Pearce et al. (2018). ``lambda1`` weighs the shortfall and ``lambda3`` is the softening."""

    n_outputs = 2
    has_bounds = True

    def predict(self, outputs: Tensor, anchors: Tensor) -> Tensor:
        return torch.stack(_wide_bounds(*outputs.unbind(1)), 1)

    def terms(
        self, outputs: Tensor, y: Tensor, anchors: Tensor, weights: LossWeights
    ) -> dict[str, Tensor]:
        lower, upper = _wide_bounds(*outputs.unbind(1))
        width, shortfall = quality_driven_terms(lower, upper, y, weights.lambda3, weights.level)
        return {"loss": width + weights.lambda1 * shortfall, "loss_iw": width, "loss_cp": shortfall}

    def ensemble_loss(
        self, mean: Tensor, y: Tensor, anchors: Tensor, weights: LossWeights
    ) -> Tensor:
        lower, upper = mean
        width, shortfall = quality_driven_terms(
            lower, upper, y, weights.lambda3.mean(), weights.level
        )
        return width + weights.lambda1.mean() * shortfall


class CoverageOnly(Objective):
    """The coverage head alone (3.3), for fixed anchors ``(lower, upper)``."""

    n_outputs = 2
    has_bounds = has_coverage = True

    def predict(self, outputs: Tensor, anchors: Tensor) -> Tensor:
        coverage = outputs.softmax(1)[:, 0]
        return torch.stack(torch.broadcast_tensors(anchors[..., 0], anchors[..., 1], coverage), 1)

    def terms(
        self, outputs: Tensor, y: Tensor, anchors: Tensor, weights: LossWeights
    ) -> dict[str, Tensor]:
        hit, miss = outputs.unbind(1)
        return {"loss": coverage_loss(hit - miss, _hits(anchors[..., 0], anchors[..., 1], y))}

    def ensemble_loss(
        self, mean: Tensor, y: Tensor, anchors: Tensor, weights: LossWeights
    ) -> Tensor:
        lower, upper, coverage = mean
        return coverage_loss(coverage.logit(1e-6), _hits(lower, upper, y))


class Squared(Objective):
    n_outputs = 1

    def terms(
        self, outputs: Tensor, y: Tensor, anchors: Tensor, weights: LossWeights
    ) -> dict[str, Tensor]:
        return {"loss": (outputs[:, 0] - y).square().mean(-1)}


class Huber(Objective):
    n_outputs = 1

    def terms(
        self, outputs: Tensor, y: Tensor, anchors: Tensor, weights: LossWeights
    ) -> dict[str, Tensor]:
        errors = functional.huber_loss(outputs[:, 0], y, reduction="none", delta=0.3)
        return {"loss": errors.mean(-1)}


class Density(Objective):
    """A mixture's likelihood. Anchors say how far a value's cell reaches below and above it."""

    n_outputs = mixture.N_OUTPUTS
    transform: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("transform", mixture.output_transform(), persistent=False)

    def predict(self, outputs: Tensor, anchors: Tensor) -> Tensor:
        return torch.addcmul(self.transform[0], self.transform[1], outputs)

    def terms(
        self, outputs: Tensor, y: Tensor, anchors: Tensor, weights: LossWeights
    ) -> dict[str, Tensor]:
        return {"loss": self.ensemble_loss(self.predict(outputs, anchors), y, anchors, weights)}

    def ensemble_loss(
        self, mean: Tensor, y: Tensor, anchors: Tensor, weights: LossWeights
    ) -> Tensor:
        return -mixture.log_mass(mean, y, *anchors.unbind(-1)).mean(-1)


OBJECTIVES: dict[str, type[Objective]] = {
    "canet": Intervals,
    "refined": RefinedIntervals,
    "quality_driven": QualityDriven,
    "coverage": CoverageOnly,
    "squared": Squared,
    "huber": Huber,
    "density": Density,
}
