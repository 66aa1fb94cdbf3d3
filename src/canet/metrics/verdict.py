"""A share of hits with its limits, and what that says of the share that was aimed at."""

from typing import Literal, NamedTuple

import numpy as np

from canet.metrics.clusters import Clusters
from canet.metrics.intervals import wilson_interval

# It is unknown if the rows are of too few units or times, unless even those fall short.
Verdict = Literal["holds", "short", "over", "unknown"]


class Observed(NamedTuple):
    """A share of hits with its 95% limits."""

    share: float
    low: float
    high: float
    clusters: Clusters

    @classmethod
    def of(cls, hit: np.ndarray, clusters: Clusters) -> "Observed":
        share = clusters.mean(hit)
        low, high = wilson_interval(np.array(share), np.array(clusters.effective_rows(hit)))
        return cls(share, float(low), float(high), clusters)

    def verdict(self, aim: float) -> Verdict:
        if self.high < aim:
            return "short"
        if self.clusters.too_few:
            return "unknown"
        return "over" if self.low > aim else "holds"

    @property
    def counted(self) -> str:
        count, name = len(self.clusters), self.clusters.counted
        return f"{count:,} {name.removesuffix('s') if count == 1 else name}"

    def __str__(self) -> str:
        basis = "" if self.clusters.counted == "rows" else f", from {self.counted}"
        return f"{self.share:.1%} (95% limits {self.low:.1%} to {self.high:.1%}{basis})"


def format_number(value: float) -> str:
    """As every verdict and table gives a figure in the target's units."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
