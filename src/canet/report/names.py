"""Plain names for the columns of a run's files, and how a cell is written."""

from typing import Any

import numpy as np
import pandas as pd

from canet.metrics.verdict import format_number

NAMES = {
    "cp": "Coverage",
    "cp_low": "Lower 95% limit",
    "cp_high": "Upper 95% limit",
    "iw": "Mean width",
    "iw_std": "Mean width, in sd",
    "interval_score": "Interval score",
    "crps": "CRPS",
    "unbounded": "Share with no upper bound",
    "integrated_brier": "Integrated Brier score",
    "integrated_brier_km": "Integrated Brier score of Kaplan-Meier",
    "km_gap": "Largest gap to Kaplan-Meier",
    "mae": "Mean absolute error",
    "rmse": "Root mean squared error",
    "bias": "Bias",
    "ac": "Mean estimate",
    "ece1": "Calibration error (ECE)",
    "ece2": "ECE, root mean square",
    "ece_inf": "ECE, largest",
    "ece1_floor": "ECE from noise alone",
    "brier_skill": "Brier skill",
    "brier_skill_level": "Brier skill over the level",
    "auroc": "AUROC",
    "ssc": "Size-stratified coverage",
    "wsc": "Worst-slab coverage",
    "wsc_searched": "Worst-slab coverage, as searched",
    "ert": "Excess risk (ERT)",
    "coverage_mae": "Error of the estimate",
    "coverage_mae_constant": "Error of a constant estimate",
    "within_cp": "Share within the tolerance",
    "within_ac": "Mean estimate, at the tolerance",
    "within_ece1": "ECE, at the tolerance",
    "within_ece2": "ECE, root mean square, at the tolerance",
    "within_ece_inf": "ECE, largest, at the tolerance",
    "within_ece1_floor": "ECE from noise alone, at the tolerance",
    "within_brier_skill": "Brier skill, at the tolerance",
    "within_auroc": "AUROC, at the tolerance",
    "within_coverage_mae": "Error of the estimate, at the tolerance",
    "within_coverage_mae_constant": "Error of a constant, at the tolerance",
    "accepted_share": "Share accepted",
    "accepted_cp": "Share right among the accepted",
    "brier_skill_exact": "Brier skill of the exact coverage",
    "val_brier_skill": "Validation Brier skill",
    "val_cp": "Validation coverage",
    "val_iw_std": "Validation width, in sd",
    "val_ece1": "Validation ECE",
    "val_integrated_brier": "Validation integrated Brier score",
    "val_interval_score": "Validation interval score",
    "run.fit_cpu_seconds": "CPU seconds to fit",
}
MEANINGS = {
    "cp": "Share of outcomes inside their interval",
    "iw": "In the target's units",
    "iw_std": "In standard deviations of the target",
    "interval_score": "Width plus a penalty for the distance of misses; lower is better",
    "crps": "Error of the whole distribution; lower is better",
    "unbounded": "The mean width is of the other rows",
    "integrated_brier": "Squared error of the chance of outlasting each time; lower is better",
    "integrated_brier_km": "The same, were one curve predicted for all rows",
    "km_gap": "Of the mean predicted survival, at any time",
    "mae": "Of the prediction",
    "rmse": "Of the prediction",
    "bias": "Mean of the prediction minus the outcome",
    "ac": "Of each row's chance of being covered; should be near the coverage",
    "ece1": "Mean gap between estimated and observed coverage",
    "ece2": "Root mean square of that gap",
    "ece_inf": "Largest such gap in any bin",
    "ece1_floor": "What that gap would be if every estimate were right",
    "brier_skill": "Gain over the best single estimate for all rows; 0 is none",
    "brier_skill_level": "The same against the level; a missed level inflates it",
    "auroc": "Chance that a hit has a higher estimate than a miss; 0.5 is no skill",
    "ssc": "The least coverage among the narrow, middle and wide thirds of the rows",
    "wsc": "In the worst slice of the features; found on half the rows, measured on the rest",
    "wsc_searched": "The same on the rows that were searched, so too low by chance",
    "ert": "About the least mean distance of a row's coverage from the level",
    "brier_skill_exact": "What a perfect estimate would score on these rows",
    "coverage_mae": "Against the exact coverage",
    "coverage_mae_constant": "The same, were the level the estimate",
    "accepted_share": "The other rows are referred",
    "accepted_cp": "Share of the accepted rows inside their bounds; should be near accept",
}
MEANINGS |= {f"within_{k}": text for k, text in MEANINGS.items() if f"within_{k}" in NAMES}
MEANINGS |= {
    "within_cp": "Share of outcomes no further from the prediction than the tolerance",
    "within_coverage_mae_constant": "The same, were the mean exact coverage the estimate",
}


def format_cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        return format_number(float(value))
    return str(value)
