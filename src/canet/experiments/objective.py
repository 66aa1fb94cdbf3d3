"""The figure that a job returns to a sweeper. It comes from validation rows; lower is better."""

import math
from typing import Any

from canet.errors import require_choice

_SIGNS = dict.fromkeys(
    (
        "interval_score",
        "iw",
        "iw_std",
        "ece1",
        "ece2",
        "ece_inf",
        "mae",
        "rmse",
        "integrated_brier",
    ),
    1,
)
_SIGNS |= {"brier_skill": -1, "auroc": -1}

LAMBDAS_DO_LITTLE = (
    "the lambdas do little in the default model, whose calibration sets the coverage; "
    "sweep them on model=canet_paper"
)


def objective_name(name: str) -> str:
    require_choice("objective", name, _SIGNS)
    return name


def objective_value(name: str, validation: dict[str, Any]) -> float:
    """Infinite where there is no such figure, so that a search moves on."""
    if name == "interval_score" and "integrated_brier" in validation:  # Outcomes are censored.
        name = "integrated_brier"
    value = validation.get(name)
    return math.inf if value is None else _SIGNS[name] * float(value)
