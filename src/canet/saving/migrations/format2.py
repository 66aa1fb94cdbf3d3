"""Format 2, rewritten as format 3. A migration works on plain dicts and names no class."""

from typing import Any

import numpy as np

from canet.saving.format import TYPE_KEY

Saved = dict[str, Any]


def from_format_2(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(from_format_2, value))
    if not isinstance(value, dict):
        return value
    saved = {key: from_format_2(item) for key, item in value.items()}
    if saved.get(TYPE_KEY) == "adaptation":
        return saved | {TYPE_KEY: "adaptation of intervals"}
    if saved.get(TYPE_KEY) == "tracker":
        # Its rows all weighed one, had no time, and were not collapsed.
        more = np.repeat([[1.0], [-np.inf], [0.0]], saved["window"].shape[1], 1)
        return saved | {"window": np.vstack([saved["window"], more])}
    return _default_model(saved) if saved.get(TYPE_KEY) == "default model" else saved


def _default_model(saved: Saved) -> Saved:
    """Format 2 has the held-out rows inside the calibration, and format 3 the other way round."""
    calibration = dict(saved.pop("calibration"))
    outcomes = {key: calibration.pop(key) for key in ("y", "weight", "recalibration")}
    held_out = calibration.pop("held_out") | {TYPE_KEY: "distribution", "calibration": calibration}
    if (pool := calibration["pools"][0])["ranks"] is None:
        pool |= {TYPE_KEY: "unranked pool", "mixture": held_out["mixture"], "y": outcomes["y"]}
        pool["support"] = calibration["support"]
    coverage = {TYPE_KEY: "coverage estimate", "held_out": held_out} | outcomes
    saved["steps"] = saved.pop("category_means")
    return saved | {"coverage": coverage}
