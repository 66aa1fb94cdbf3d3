"""The coverage head on a backbone that is pressed to read few inputs."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from canet.training.variants import CoverageModule


class SparseCoverageModule(CoverageModule):
    """A lasso on the first layer: a hit says little, and every idle input fits some noise."""

    def __init__(self, n_features: int, *, sparsity: float, **settings: Any) -> None:
        super().__init__(n_features, **settings)
        self.sparsity = sparsity

    def training_step(self, batch: Sequence[Tensor], batch_idx: int) -> Tensor:
        first_weights = next(self.backbone.parameters())
        return super().training_step(batch, batch_idx) + self.sparsity * first_weights.abs().sum()
