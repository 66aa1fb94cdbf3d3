"""Coverage and ECE within groups of rows (Definition A.3)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import bdtr

from canet.metrics.calibration import ece, ece_floor
from canet.metrics.intervals import hits, wilson_interval

COLUMNS = ("column", "group", "rows", "cp", "cp_low", "cp_high", "iw", "ac", "ece1", "ece1_floor")


def by_group(rows: pd.DataFrame, groupings: Mapping[str, np.ndarray], level: float) -> pd.DataFrame:
    """A line per group, the strongest evidence of under-coverage first.

    ``finding`` marks a shortfall that chance would give in any of the groups less than one time
    in twenty: an exact binomial test with Bonferroni's correction.
    """
    hit, estimate = hits(rows), rows["coverage"].to_numpy(float)
    width = (rows["upper"] - rows["lower"]).to_numpy()
    lines = []
    for column, labels in groupings.items():
        codes, names = pd.factorize(labels, sort=True)
        for code, name in enumerate(names):
            own = codes == code
            count, covered = own.sum(), hit[own].mean()
            calibration = [np.nan] * 3
            if not np.isnan(estimate).any():
                claimed = estimate[own]
                calibration = [claimed.mean(), ece(claimed, hit[own]), ece_floor(claimed)]
            limits = wilson_interval(covered, count)
            lines.append((column, name, count, covered, *limits, width[own].mean(), *calibration))
    table = pd.DataFrame(lines, columns=list(COLUMNS))
    counts = table["rows"].to_numpy(int)
    table["p_value"] = bdtr(np.round(table["cp"].to_numpy(float) * counts), counts, level)
    table["finding"] = table["p_value"] * len(table) < 0.05
    return table.sort_values("p_value", kind="stable", ignore_index=True)
