"""A mixture of three logistic distributions, as the outputs of a network."""

import torch
from torch import Tensor
from torch.nn import functional

N_OUTPUTS = 10
# Where training starts: two halves of a bell of unit spread, and a rare wide tail.
_START = (0.45, 0.0, 0.0, -2.0, -0.5, 0.5, 0.0, -0.1, -0.1, 1.0)
# The shape moves slower than the shared scale, because it takes far more rows to learn.
_PACE = (1.0, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3)
_LEAST_SCALE, _LOG_RATIO_LIMIT = 1e-3, 6.0


def output_transform() -> Tensor:
    """The ``(2, outputs, 1)`` offset and factor that turn outputs into parameters."""
    return torch.tensor([_START, _PACE]).unsqueeze(-1)


def components(parameters: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """``(..., 10, rows)`` to log weights, locations and scales, each ``(..., 3, rows)``."""
    shared, logits, offsets, log_ratios = parameters.split([1, 3, 3, 3], dim=-2)
    # Nearly linear, unlike exp, so that noise in proportion to an input is easy to learn.
    shared = functional.softplus(shared, beta=4) + _LEAST_SCALE
    scale = shared * log_ratios.clamp(-_LOG_RATIO_LIMIT, _LOG_RATIO_LIMIT).exp()
    return logits.log_softmax(-2), offsets * shared, scale


def log_mass(parameters: Tensor, y: Tensor, below: Tensor, above: Tensor) -> Tensor:
    """The log probability of the cell ``[y - below, y + above]``.

    One formula serves continuous values (a narrow cell), whole numbers (a unit cell) and values
    piled on a limit (an open cell): ``s(b) - s(a) = s(b) s(-a) (1 - exp(a - b))``, s the sigmoid.
    """
    log_weight, location, scale = components(parameters)
    y, below, above = (values.unsqueeze(-2) for values in (y, below, above))
    under_top = functional.logsigmoid((y + above - location) / scale)
    over_bottom = functional.logsigmoid((location - (y - below)) / scale)
    cell = torch.log(-torch.expm1(-((below + above) / scale).clamp(max=30)))
    return torch.logsumexp(log_weight + under_top + over_bottom + cell, -2)
