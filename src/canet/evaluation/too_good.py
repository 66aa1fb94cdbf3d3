"""Whether another model's column has seen the outcomes that it claims to forecast.

Errors far below those of held-out rows are no proof, as a forecast may know what the table does
not. But one that was fitted to these rows has moved from the held-out prediction part of the way to
each outcome. So among rows with the same forecast, a lower held-out prediction goes with a higher
outcome, which an honest forecast has no cause to show.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from canet.data.sampling import sample_rows
from canet.data.tables.encoding import Encoder
from canet.data.tables.rules import OTHER_MODELS
from canet.errors import setting
from canet.metrics.verdict import format_number

_LEAST_ROWS, _MOST_ROWS, _MOST_CELLS = 30, 5_000, 250_000
# As shares of the held-out error. Below the second, too little error is left to show that.
_FAR_BELOW, _NEXT_TO_NONE = 0.75, 0.1
_LEAST_CORRELATION = 0.2


class TooGood(NamedTuple):
    column: str
    role: str  # the key that names it
    error: float  # the mean absolute one
    held_out_error: float  # of the better of two learners, from the other columns

    def __str__(self) -> str:
        return (
            f"The errors of the {self.role} {self.column!r} are far below any that held-out rows "
            f"reach from the other columns: {format_number(self.error)} on average, against "
            f"{format_number(self.held_out_error)}. If it comes from a model that was fitted to "
            "these rows, its errors on new rows will be larger, the intervals will be far too "
            f"narrow, and the figures here do not show it. {setting(f'data.{self.role}')} needs "
            "predictions that were made without each row's outcome, such as out-of-fold ones."
        )


def too_good(encoder: Encoder, table: pd.DataFrame, y: np.ndarray) -> TooGood | None:
    roles = encoder.rules.roles(encoder.names)
    role = next((role for role in OTHER_MODELS if role in roles), None)
    if not role or len(y) < _LEAST_ROWS:
        return None
    name = roles[role]
    some = sample_rows(len(y), int(np.clip(_MOST_CELLS // encoder.n_inputs, 500, _MOST_ROWS)))
    forecast = encoder.values(table.iloc[some], name).to_numpy(float, na_value=np.nan)
    some, forecast = some[np.isfinite(forecast)], forecast[np.isfinite(forecast)]
    if len(some) < _LEAST_ROWS:
        return None
    others, y = encoder.transform(table.iloc[some])[0].copy(), y[some]
    others[:, encoder.inputs_of(name)] = 0
    held_out = _held_out_predictions(others, y)
    found = TooGood(name, role, *(float(np.abs(y - each).mean()) for each in (forecast, held_out)))
    if found.error >= _FAR_BELOW * found.held_out_error:
        return None
    if found.error < _NEXT_TO_NONE * found.held_out_error:
        return found
    if not np.ptp(forecast):
        return None
    # A line in the forecast is taken out of both, since an honest one may well be too timid.
    outcome, prediction = (
        pd.Series(each - np.polynomial.Polynomial.fit(forecast, each, 1)(forecast))
        for each in (y, held_out)
    )
    clear = max(_LEAST_CORRELATION, 3 / np.sqrt(len(y)))
    return found if outcome.corr(prediction, "spearman") < -clear else None


def _held_out_predictions(features: np.ndarray, y: np.ndarray) -> np.ndarray:
    from lightgbm import LGBMRegressor
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import KFold, cross_val_predict

    learners = (
        RidgeCV(np.geomspace(0.01, 1e4, 7)),
        LGBMRegressor(num_leaves=8, min_child_samples=10, n_jobs=1, verbose=-1),
    )
    folds = KFold(5, shuffle=True, random_state=0)
    each: list[np.ndarray] = [cross_val_predict(own, features, y, cv=folds) for own in learners]
    return min(each, key=lambda predictions: float(np.abs(y - predictions).mean()))
