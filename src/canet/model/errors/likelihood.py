"""A mixture of three logistic distributions, as the outputs of a network."""

import torch
from torch import Tensor
from torch.nn import functional

from canet.model.errors.link import MixtureLink

LINK = MixtureLink()


def components(parameters: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """``(..., 10, rows)`` to log weights, locations and scales, each ``(..., 3, rows)``."""
    shared, logits, offsets, log_ratios = parameters.split([1, 3, 3, 3], dim=-2)
    shared = functional.softplus(shared, beta=LINK.softplus_beta) + LINK.least_scale
    scale = shared * log_ratios.clamp(-LINK.most_log_ratio, LINK.most_log_ratio).exp()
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
