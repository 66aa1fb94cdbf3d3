"""What task=predict is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

from canet.metrics.calibration import Binning


@dataclass(frozen=True)
class Request:
    level: float | None = None  # None: the model's own
    side: str = "both"
    quantiles: Sequence[float | str] = ()  # shares, or the names of columns that hold them
    above: Sequence[float | str] = ()  # thresholds, or the names of columns that hold them
    binning: Binning | None = None  # of the ECE, if the file has outcomes
    totals: Sequence[str] | None = None  # the columns to sum by
    within: float | str | None = None  # a distance, a share such as "10%", or a column's name
    accept: float | None = None
    explain: str | None = None  # what the column ``why`` is about
    samples: int | None = None  # draws of each outcome
    seed: int = 0

    @property
    def chooses(self) -> bool:
        return self.within is not None or self.accept is not None

    @property
    def asks_beyond_intervals(self) -> bool:
        return self.side != "both" or bool(self.quantiles or self.above)
