"""How a fit is run and followed."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

# The stage whose epochs are a run's ``history.csv``.
MAIN_STAGE = "intervals"
_WHOLE_FORMAT = "{percentage:3.0f}%|{bar}| {elapsed} so far, about {remaining} left: {desc}"


class _Part(threading.local):
    left = 0.0  # of the cost of the part that this thread works on


_part = _Part()


@dataclass
class Observer:
    """By default it shows nothing and writes nothing."""

    progress: bool | None = False  # None: only on a terminal
    on_epoch: Callable[[str, dict[str, float]], None] | None = None
    checkpoints: Path | None = None
    checkpoint_seconds: float = 0.0
    epochs: dict[str, list[dict[str, float]]] = field(default_factory=dict)
    # For Lightning's callbacks and profilers: where they write, and the logger that they see.
    artifacts: Path | None = None
    logger: Any = None
    binning: tuple[int | None, bool] = (None, False)  # of the ECE that each epoch logs
    metrics: dict[str, Any] = field(default_factory=dict)  # the specs of the user's torchmetrics
    outcomes_digest: str = ""  # of the fit under way, for its checkpoints
    checks_dependence: bool = True  # whether a fit looks for dependent rows, to warn of them
    has_shaped_rows: bool = False  # A run makes series of its table before it sets test rows aside.
    _whole: "tqdm[Any] | None" = field(default=None, init=False)

    def bar(self, stage: str, total: float | None, unit: str, **style: Any) -> "tqdm[Any]":
        hidden = None if self.progress is None else not self.progress
        return _Bar(desc=stage, total=total, unit=unit, leave=False, disable=hidden, **style)

    @contextmanager
    def whole(self, cost: float) -> Iterator[None]:
        """One bar for all the parts inside, whose costs add up to ``cost``."""
        with self.bar("", cost * (1 + 1e-9), "", bar_format=_WHOLE_FORMAT, smoothing=0) as bar:
            self._whole = bar
            try:
                yield
            finally:
                self._whole = None

    @contextmanager
    def part(self, name: str, cost: float) -> Iterator[None]:
        bar, _part.left = self._whole, cost
        if bar is None or bar.disable:
            yield
            return
        bar.set_description_str(name)
        yield
        bar.update(_part.left)

    @contextmanager
    def steps(self, stage: str, total: int, unit: str) -> Iterator[Callable[[], object]]:
        """Yields what to call after each step, which moves the whole fit's bar if there is one."""
        if (whole := self._whole) is not None:
            share = _part.left / total

            def step() -> None:
                _part.left -= share
                whole.update(share)

            yield step
        else:
            with self.bar(stage, total, unit) as bar:
                yield bar.update


class _Bar(tqdm):  # type: ignore[type-arg]
    monitor_interval = 0  # tqdm would otherwise leave a thread running, even when hidden


@dataclass(frozen=True)
class Training:
    """What all stages of one fit share."""

    seed: int
    trainer: dict[str, Any] | None
    observer: Observer
    target_unit: float = 1.0  # one unit of the standardised outcomes

    def aside(self) -> "Training":
        """For a fit that shows its progress, but whose epochs nobody follows or resumes."""
        trainer = {
            k: v for k, v in (self.trainer or {}).items() if k not in ("callbacks", "profiler")
        }
        return Training(self.seed, trainer, Observer(self.observer.progress), self.target_unit)
