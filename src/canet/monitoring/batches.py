"""What a model remembers of each batch that it was monitored on or updated with."""

from dataclasses import dataclass, field, replace

from canet.saving.format import record

KEPT_BATCHES, KEPT_COLUMNS = 200, 5


@record("batch")
@dataclass(frozen=True)
class Batch:
    """A figure is a value, and then its 95% limits. One that is not known is empty."""

    rows: int
    level: float
    expected: list[float]
    width: list[float]
    coverage: list[float] = field(default_factory=list)  # known only if the rows had outcomes
    safe: bool = True  # whether ``expected`` could be trusted
    shifted: list[list[str]] = field(default_factory=list)  # each column's name, and how
    drift: bool = False
    onset: str = ""  # where a drift would have begun, also before there is an alarm
    until: str = ""  # the rows' last time
    source: str = ""  # the name of their file
    number: int = 1
    adapted: list[float] = field(default_factory=list)  # an update's factor, shift and any rate


def with_batch(earlier: list[Batch], batch: Batch | None) -> list[Batch]:
    if batch is None:
        return earlier
    number = earlier[-1].number + 1 if earlier else 1
    latest = replace(batch, number=number, shifted=batch.shifted[:KEPT_COLUMNS])
    return [*earlier, latest][-KEPT_BATCHES:]
