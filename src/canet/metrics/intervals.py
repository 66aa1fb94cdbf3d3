"""How good intervals are."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from canet.metrics.calibration import (
    Binning,
    auroc,
    brier_skill,
    ece,
    ece_floor,
    skill_over_constants,
)
from canet.metrics.censoring import judged_rows
from canet.metrics.clusters import Clusters, counted_rows, row_weights

ESTIMATE_METRICS = ("ac", "ece1", "ece2", "ece_inf", "ece1_floor", "brier_skill", "auroc")
METRICS = (
    "cp",
    "iw",
    "iw_std",
    "interval_score",
    *ESTIMATE_METRICS,
    "brier_skill_level",
    "crps",
    "mae",
    "rmse",
    "bias",
)
_NEED_EVERY_OUTCOME = ("interval_score", "crps", "mae", "rmse", "bias")
_CRPS_SHARES = (np.arange(100) + 0.5) / 100


def hits(rows: pd.DataFrame) -> np.ndarray:
    """Whether each ``y`` lies in its closed interval."""
    return ((rows["lower"] <= rows["y"]) & (rows["y"] <= rows["upper"])).to_numpy()


def interval_score(rows: pd.DataFrame, level: float) -> float:
    """Winkler's score: the width, plus ``2 / (1 - level)`` times the distance of a miss."""
    outside = np.maximum(rows["lower"] - rows["y"], rows["y"] - rows["upper"]).clip(0)
    scores = rows["upper"] - rows["lower"] + 2 / (1 - level) * outside
    return float(np.average(scores, weights=row_weights(rows)))


def crps(quantiles: Callable[[np.ndarray], np.ndarray], y: np.ndarray) -> np.ndarray:
    """Each row's continuous ranked probability score: twice its mean pinball loss."""
    errors, shares = y - quantiles(_CRPS_SHARES), _CRPS_SHARES[:, None]
    scores: np.ndarray = 2 * np.maximum(shares * errors, (shares - 1) * errors).mean(0)
    return scores


def wilson_interval(share: np.ndarray, rows: np.ndarray, z: float = 1.96) -> np.ndarray:
    """The ``(2, ...)`` limits for a share seen in ``rows`` trials; sound at 0 and at 1."""
    half = z * np.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2))
    return np.clip((share + z**2 / (2 * rows) + np.stack([-half, half])) / (1 + z**2 / rows), 0, 1)


def _open_widths(rows: pd.DataFrame, target_sd: float) -> dict[str, float]:
    """The mean width of the bounded rows, and the share of the others."""
    widths, clusters = (rows["upper"] - rows["lower"]).to_numpy(float), Clusters.of(rows)
    bounded = np.isfinite(widths)
    width = clusters.take(bounded).mean(widths[bounded]) if bounded.any() else math.nan
    return {
        "iw": width,
        "iw_std": width / target_sd if target_sd else math.nan,
        "unbounded": clusters.mean(~bounded) if len(rows) else math.nan,
    }


def score(
    rows: pd.DataFrame, level: float, target_sd: float, binning: Binning | None = None
) -> dict[str, float | None]:
    """The content of ``metrics.json``; ``None`` stands for a figure that is undefined.

    ``rows`` has ``y``, ``lower``, ``upper`` and ``coverage``; and where known ``prediction``,
    ``crps``, ``weight``, ``censored`` and ``exact_coverage``.
    """
    scores, given = dict.fromkeys(METRICS, math.nan), counted_rows(rows)
    rows = judged_rows(given)
    hit, estimate, clusters = hits(rows), rows["coverage"].to_numpy(float), Clusters.of(rows)
    mean, weight = clusters.mean, clusters.weight
    if len(rows):
        width = mean(rows["upper"] - rows["lower"])
        errors = rows.get("prediction", math.nan) - rows["y"]
        scores |= {
            "cp": mean(hit),
            "iw": width,
            "iw_std": width / target_sd if target_sd else math.nan,
            "interval_score": interval_score(rows, level),
            "crps": mean(rows["crps"]) if "crps" in rows else math.nan,
            "mae": mean(errors.abs()),
            "rmse": math.sqrt(mean(errors**2)),
            "bias": mean(errors),
        }
    if "censored" in given:
        scores |= dict.fromkeys(_NEED_EVERY_OUTCOME, math.nan) | _open_widths(given, target_sd)
    if len(rows) and not np.isnan(estimate).any():
        bins: dict[str, Any] = (binning or Binning())._asdict() | {"weight": weight}
        scores |= {
            "ac": mean(estimate),
            "ece1": ece(estimate, hit, 1, **bins),
            "ece2": ece(estimate, hit, 2, **bins),
            "ece_inf": ece(estimate, hit, math.inf, **bins),
            "ece1_floor": ece_floor(estimate, **bins),
            "brier_skill": skill_over_constants(estimate, hit, clusters)[0],
            "brier_skill_level": brier_skill(estimate, hit, level, clusters)[0],
            "auroc": auroc(estimate, hit, weight),
        }
    if "exact_coverage" in rows:
        exact = rows["exact_coverage"].to_numpy()
        scores["coverage_mae"] = mean(np.abs(estimate - exact))
        scores["coverage_mae_constant"] = mean(np.abs(level - exact))
        scores["brier_skill_exact"] = skill_over_constants(exact, hit, clusters)[0]
    return {name: value if math.isfinite(value) else None for name, value in scores.items()}
