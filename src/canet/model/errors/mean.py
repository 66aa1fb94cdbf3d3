"""Each row's mean outcome."""

from dataclasses import dataclass

import numpy as np

from canet.data.rows import Rows
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support
from canet.saving.format import record


@record("mean rule")
@dataclass(frozen=True)
class MeanRule:
    """A robust centre and a fitted density both tend to miss some of a long tail."""

    density_share: float  # of the density's own mean, against the blend's centre
    offset: float  # in each row's own spread

    def of(self, centre: np.ndarray, mixture: Mixture, support: Support) -> np.ndarray:
        mean = centre + self.density_share * (mixture.mean(support) - centre)
        moved: np.ndarray = np.clip(mean + self.offset * mixture.spread, support.low, support.high)
        return moved


def fit_mean(rows: Rows, centre: np.ndarray, mixture: Mixture, support: Support) -> MeanRule:
    """The rule of least squared error whose out-of-fold means add up to the outcomes."""
    if rows.scheme.errors_lean:
        return _steady_rule(rows, centre, mixture, support)
    spread, rules = np.average(mixture.spread, weights=rows.weight), []
    for share in (0.0, 0.5, 1.0):
        rule = MeanRule(share, 0.0)
        for _ in range(3):  # Clipping to the support takes a little back each time.
            errors = rows.y - rule.of(centre, mixture, support)
            rule = MeanRule(share, rule.offset + np.average(errors, weights=rows.weight) / spread)
        rules.append((np.average(errors**2, weights=rows.weight), rule))
    return min(rules, key=lambda pair: pair[0])[1]


def _steady_rule(rows: Rows, centre: np.ndarray, mixture: Mixture, support: Support) -> MeanRule:
    """The bias of a backtest says little about the next period, unless it is small and lasting."""
    gap, errors = ((each - centre) / mixture.spread for each in (mixture.mean(support), rows.y))
    weights, blocks = rows.weights, rows.scheme.blocks
    share = float(np.clip((weights * gap) @ errors / (weights @ gap**2 + 1e-300), 0, 1))
    left = np.bincount(blocks, weights * (errors - share * gap)) * (blocks.max() + 1) / len(rows)
    doubt = (3 * left.std() / (left.mean() + 1e-300)) ** 2 / max(len(left) - 1, 1)
    return MeanRule(share, float(np.clip(left.mean() / (1 + doubt**2), -0.1, 0.1)))
