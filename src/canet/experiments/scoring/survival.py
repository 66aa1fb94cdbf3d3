"""``data.event`` in a run: the chance of outlasting each time, as predicted and as observed."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
import pandas as pd

from canet.data.sampling import sample_rows
from canet.data.sets.dataset import Dataset
from canet.data.tables.novelty import Novelty
from canet.estimators.distributional import DistributionMethod
from canet.estimators.interface import IntervalMethod
from canet.evaluation.evaluation import Evaluation
from canet.experiments.scoring.run import Contents
from canet.metrics.censoring import (
    SURVIVAL_METRICS,
    survival_curves,
    survival_scores,
    survival_times,
)

_MOST_ROWS = 20_000
_MATTERS = 0.05  # A lesser gap is no cause for doubt, however certain.

Above = Callable[[pd.Index, np.ndarray], np.ndarray]  # from rows and times to (times, rows)


def survival(
    method: IntervalMethod[Any], data: Dataset, test: Evaluation, validation: Evaluation | None
) -> tuple[Contents, list[str]]:
    """Also its sentence in the verdict. With no test rows, the curves are of the held-out ones."""
    if data.censored is None:
        return Contents(), []
    model = cast(DistributionMethod[Any], method)  # Any other has been refused.
    followed = model.state_.calibration.support.followed

    def held_out(rows: pd.Index, times: np.ndarray) -> np.ndarray:
        chances = model.out_of_fold_above(times)
        return chances.set_axis(data.train[chances.index]).loc[rows].to_numpy().T

    def tested(rows: pd.Index, times: np.ndarray) -> np.ndarray:
        found = model.distributions(data.features.iloc[rows], Novelty(), "probabilities")
        return found.survival(times)

    def scored(evaluation: Evaluation, above: Above) -> tuple[dict[str, Any], pd.DataFrame]:
        rows = evaluation.given.iloc[sample_rows(len(evaluation), _MOST_ROWS)]
        predicted = above(rows.index, times := survival_times(rows, followed))
        return survival_scores(rows, times, predicted), survival_curves(rows, times, predicted)

    facts = {"censored": True, "choice_metric": "integrated_brier"}
    found = Contents(facts, metrics=dict.fromkeys(SURVIVAL_METRICS))
    if validation is not None:
        found.validation, found.tables["survival"] = scored(validation, held_out)
    if len(test):
        found.metrics, found.tables["survival"] = scored(test, tested)
    figures = found.metrics if len(test) else found.validation
    return found, [_in_words(figures, found.tables["survival"])]


def _in_words(figures: dict[str, Any], curves: pd.DataFrame) -> str:
    overall = curves[curves["group"] == "all"]
    margin = (overall["high"] - overall["kaplan_meier"]).max()
    doubt = ", so do not rely on it" if figures["km_gap"] > max(2 * margin, _MATTERS) else ""
    return (
        f"Mean predicted survival is up to {figures['km_gap']:.3f} from the Kaplan-Meier curve, "
        f"whose own 95% limits reach ± {margin:.3f}{doubt}. The integrated Brier score is "
        f"{figures['integrated_brier']:.3f}, against {figures['integrated_brier_km']:.3f} if "
        "every row got that curve; lower is better."
    )
