"""Which columns a user's torchmetric gets."""

import pytest
import torch
from torchmetrics import SumMetric

from canet.training.own_metrics import computed, update


class OutcomeFirst(SumMetric):
    def update(self, y, prediction):
        super().update(prediction - y)


class OtherNames(SumMetric):
    def update(self, x, y):
        super().update(x - y)


class AboveLower(SumMetric):
    def update(self, y, lower):
        super().update(y - lower)


@pytest.mark.parametrize(("kind", "value"), [(OutcomeFirst, 2), (OtherNames, 2), (AboveLower, 4)])
def test_columns_go_by_name_or_else_the_prediction_comes_first(kind, value):
    metric, row = kind(), {"y": 5.0, "prediction": 7.0, "lower": 1.0}
    update(metric, {name: torch.tensor([cell]) for name, cell in row.items()})
    assert computed({"own": metric}) == {"own": value}
