"""The settings shared by the paper's CaNet and its neural baselines."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from canet.data.tables.scaling import Scale
from canet.errors import require_choice
from canet.estimators.base import State, TrainingRows
from canet.estimators.interface import Fit, IntervalMethod
from canet.model.recipe import Recipe
from canet.observer import Training
from canet.plugins import Spec, resolve, targets
from canet.training.settings import check_network


@dataclass(kw_only=True, eq=False, repr=False)
class NeuralMethod(IntervalMethod[State]):
    """A subclass's fields are passed on to its LightningModule. ``conf/model`` has defaults."""

    members: int
    width: int
    depth: int
    activation: str
    optimizer: str | Spec
    lr: float | None
    weight_decay: float
    schedule: str | Spec
    batch_size: int | None
    steps_per_epoch: int | None
    scale_target: bool
    backbone: Spec | None = None
    start_from: str | None = None

    reads_batches = True

    def _settings(self) -> dict[str, Any]:
        inherited = (field.name for field in fields(IntervalMethod))
        not_for_module = {*inherited, "scale_target", "start_from"}
        return {k: v for k, v in self.get_params(deep=False).items() if k not in not_for_module}

    def check_settings(self) -> None:
        super().check_settings()
        require_choice("scale_target", self.scale_target, (True, False))
        check_network(**self._settings_to_check())
        for target in targets(self._settings()):
            resolve(target)

    def _settings_to_check(self) -> dict[str, Any]:
        return self.network_settings(0)

    def resolved_settings(self, n_rows: int) -> dict[str, Any]:
        return super().resolved_settings(n_rows) | self.network_settings(n_rows)

    def network_settings(self, n_rows: int, **changes: Any) -> dict[str, Any]:
        """The module's arguments, with ``batch_size`` and ``steps_per_epoch`` for its data."""
        settings = self._settings() | changes
        check_network(lambda3=settings.get("lambda3", 1))
        recipe = Recipe(n_rows, batch_size=self.batch_size)
        soft = settings.get("lambda3", np.inf) <= 200
        source = getattr(self, "source_", None) if n_rows else None  # A check comes before a fit.
        automatic = source.network(recipe, soft) if source else recipe.paper_network(soft)
        return settings | {key: value for key, value in automatic.items() if settings[key] is None}

    def _learn(self, rows: TrainingRows, training: Training) -> Fit[State]:
        from canet.training.watchers import with_own_callbacks

        return super()._learn(
            rows, with_own_callbacks(training, self.schema_.scale, self.start_from)
        )

    def _scale(self, y: np.ndarray) -> Scale:
        return Scale.fit(y) if self.scale_target else Scale.identity()
