"""From the distribution of a censored outcome's logarithm to its own."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from canet.data.rows import Rows
from canet.model.errors.mean import MeanRule
from canet.model.errors.outcome import Outcome, Parts
from canet.predictions.calibration import outcome_ranks
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support
from canet.saving.format import record

_HALF = np.array([0.55, 1.1, 1.7, 2.3, 3, 3.8, 4.8, 6, 8])
_ODDS = np.concatenate([-_HALF[::-1], [0], _HALF])  # A component lies between each two of these.
_PRIOR_ROWS = 3  # what the density's own tail is worth, against the rows that lie in it
_GOLDEN = (5**0.5 - 1) / 2


@record("times")
@dataclass(frozen=True)
class Times(Outcome):
    offset: float

    def whole(self, rest: Mixture, parts: Parts, support: Support) -> Mixture:
        assert support.followed is not None
        logs = np.array([rest.quantile(np.full(len(parts.centre), odds)) for odds in _ODDS])
        # Far past what was followed, wide components would spill back over all the rest.
        knee = np.log(2 * (support.followed + self.offset))
        edges = np.exp(logs.clip(-600, knee)) * (1 + np.log1p((logs - knee).clip(0)))
        weight = np.diff([0, *expit(_ODDS[1:-1]), 1])[:, None].repeat(len(parts.centre), 1)
        middle, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges, axis=0)
        return Mixture(weight, middle - self.offset, 0.27 * widths + 1e-9 * middle)

    def completed(self, cases: Rows, mixture: Mixture, support: Support) -> Rows:
        """Each censored row takes the rank of a row that outlasted it, as in Kaplan-Meier."""
        assert cases.censored is not None
        seen = outcome_ranks(mixture, cases.y, support)
        ranks = np.where(cases.censored, mixture.log_odds(cases.y), seen).clip(-30, 30)
        order = np.argsort(-ranks, kind="stable")
        ordered = ranks[order]
        # Evenly spread draws add less noise than random ones.
        for count, above in enumerate(np.flatnonzero(cases.censored[order]), 1):
            drawn = count * _GOLDEN % 1 * (above + _PRIOR_ROWS)
            own = -logit(expit(-ordered[above]) * (1 - drawn % 1))
            ordered[above] = ordered[int(drawn)] if drawn < above else own
        ranks[order] = ordered
        drawn_y = np.maximum(support.nearest(mixture.quantile(ranks)), cases.y)
        return replace(cases, y=np.where(cases.censored, drawn_y, cases.y))

    def spread(self, mixture: Mixture) -> np.ndarray:
        logs = np.log(mixture.location + self.offset + 1e-300)
        spread: np.ndarray = np.sqrt((mixture.weight * (logs - np.median(logs, 0)) ** 2).sum(0))
        return spread

    def mean_rule(self, cases: Rows, parts: Parts, mixture: Mixture, support: Support) -> MeanRule:
        return MeanRule(1.0, 0.0)
