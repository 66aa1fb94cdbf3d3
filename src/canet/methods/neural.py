"""The settings shared by the paper's CaNet and its neural baselines."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from canet.data.scaling import Scale
from canet.errors import CaNetError, require_choice
from canet.methods.estimator import State
from canet.methods.interface import IntervalMethod
from canet.training.module import check_network


@dataclass(kw_only=True, eq=False, repr=False)
class NeuralMethod(IntervalMethod[State]):
    """Fields added by a subclass are passed on to ``CaNetModule``. ``conf/model`` has defaults."""

    members: int
    width: int
    depth: int
    activation: str
    optimizer: str
    lr: float
    weight_decay: float
    schedule: str
    batch_size: int
    steps_per_epoch: int | None
    scale_target: bool

    def _settings(self) -> dict[str, Any]:
        not_for_module = {field.name for field in fields(IntervalMethod)} | {"scale_target"}
        return {k: v for k, v in self.get_params().items() if k not in not_for_module}

    def check_settings(self) -> None:
        super().check_settings()
        require_choice("scale_target", self.scale_target, (True, False))
        check_network(**self.network_settings(0))

    def network_settings(self, n_rows: int) -> dict[str, Any]:
        """Arguments for ``Network.fit``. Few rows get short training, which curbs overfitting."""
        automatic = int(np.clip(n_rows // 150, 30, 200))
        steps = automatic if self.steps_per_epoch is None else self.steps_per_epoch
        return self._settings() | {"steps_per_epoch": steps, "level": self.level}

    def _scale(self, y: np.ndarray) -> Scale:
        return Scale.fit(y) if self.scale_target else Scale.identity()

    def _refuse_collapse(self, bounds: np.ndarray, z: np.ndarray) -> None:
        """``bounds`` is ``(members, values, rows)``, for training rows with outcomes ``z``."""
        worst = ((bounds[:, 0] <= z) & (z <= bounds[:, 1])).mean(-1).min()
        if worst < min(0.2, self.level / 3):
            raise CaNetError(
                f"the fit collapsed: a member's intervals hold only {worst:.0%} of its training "
                "rows; raise model.lambda1 or lower model.lr"
            )
