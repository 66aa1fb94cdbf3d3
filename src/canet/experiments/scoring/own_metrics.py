"""``metrics.NAME`` on a run's test rows."""

from typing import Any

import pandas as pd

from canet.errors import CaNetError
from canet.experiments.folder.results import PREDICTION_COLUMNS
from canet.experiments.scoring.run import Contents
from canet.report.names import NAMES


def check_own_metrics(specs: dict[str, Any]) -> None:
    if taken := [name for name in specs if name in (*NAMES, "loss")]:
        raise CaNetError(
            f"a run has a metric named {taken[0]!r} already; rename metrics.{taken[0]}"
        )
    if specs:
        from canet.training.own_metrics import make_metrics

        make_metrics(specs)


def own_metrics(specs: dict[str, Any], test: pd.DataFrame) -> Contents:
    if not specs or not len(test):
        return Contents()
    import torch

    from canet.training.own_metrics import computed, make_metrics, update

    metrics = make_metrics(specs)
    rows = {name: torch.tensor(test[name].to_numpy(float)) for name in PREDICTION_COLUMNS}
    for metric in metrics.values():
        update(metric, {k: v for k, v in rows.items() if not v.isnan().any()})
    values = computed(metrics)
    return Contents({"own_metrics": list(values)}, metrics=dict(values))
