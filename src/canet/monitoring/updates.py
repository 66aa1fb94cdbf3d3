"""What a model keeps from its updates."""

from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np

from canet.model.fitted import FittedModel
from canet.monitoring.drift import DriftTest
from canet.monitoring.profile import Profile
from canet.monitoring.rate import Rate
from canet.monitoring.tracking import Tracker
from canet.predictions.adaptation import Adaptation
from canet.saving.format import record


@record("updates")
@dataclass(frozen=True)
class Updates:
    """All that a model keeps from its updates."""

    adaptation: Adaptation
    tracker: Tracker = field(default_factory=Tracker)
    drift: DriftTest = field(default_factory=DriftTest)
    seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))  # the latest digests
    count: int = 0
    rows: int = 0
    seen_inputs: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))  # without y
    # For the latest rows, so that a correction can take them back: their two effects on the
    # tracker, whether the model as fitted missed them, and their step of the drift test.
    effects: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.float32))
    missed: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    steps: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    numbers: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    numbered: int = 0  # rows, those that were taken back included
    rate: Rate = field(default_factory=Rate)

    def with_rate(self, rate: Rate) -> Self:
        return replace(self, rate=rate, adaptation=replace(self.adaptation, rate=rate.ratio))


class Updatable(FittedModel, Protocol):
    updates_: Updates | None
    profile_: Profile


def tracked_level(model: Updatable, level: float | None) -> float:
    """By default the level that earlier updates have kept, or else the model's."""
    if level is None:
        level = model.updates_.adaptation.level if model.updates_ else model.level
    model.check_level(level)
    return level
