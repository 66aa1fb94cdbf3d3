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


def choice_metric(run: dict[str, Any]) -> str:
    """The figure that chooses among settings. A run records it if it has no interval score."""
    return str(run.get("choice_metric", "interval_score"))


def objective_value(name: str, run: dict[str, Any]) -> float:
    """Infinite where there is no such figure, so that a search moves on."""
    name = choice_metric(run) if name == "interval_score" else name
    value = run.get("validation", {}).get(name)
    return math.inf if value is None else _SIGNS[name] * float(value)
