"""Which source the user's keys call for."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd

from canet.data.tables.encoding import Schema
from canet.errors import CaNetError, setting
from canet.forecasting.detection.messages import refuse_unknowable
from canet.forecasting.history import History
from canet.forecasting.pretrained import Pretrained
from canet.forecasting.source import SeriesSource
from canet.model.errors.pile import MANY_ZEROS
from canet.model.outcomes.amounts import AmountSource
from canet.model.outcomes.censored import CensoredSource
from canet.model.source import Source
from canet.predictions.support import Support

_LEAST_ABOVE_ZERO = 30


def source_of(
    schema: Schema,
    table: pd.DataFrame,
    y: np.ndarray,
    support: Support,
    pretrained: str | os.PathLike[str] | None,
) -> Source:
    rules = schema.encoder.rules
    if not rules.horizon:
        if pretrained:
            raise CaNetError(
                f"{setting('model.pretrained')} forecasts series; set "
                f"{setting('data.horizon')}, or leave it out"
            )
        if rules.event:
            return CensoredSource.fit(schema, y)
        if rules.exposure or _piles_at_zero(y, support):
            return AmountSource.fit(schema, table, y)
        return Source(schema)
    if rules.forecast:
        raise CaNetError(
            f"with {setting('data.horizon')}, leave out {setting('data.forecast')}; its column "
            "is read as known ahead"
        )
    history = History.fit(table, y, schema.encoder)
    refuse_unknowable(table, y, schema.encoder)
    if pretrained:
        found = Pretrained.find(os.fspath(pretrained), history.cycles)
        history = replace(history, pretrained=found)
    return SeriesSource(schema, history)


def _piles_at_zero(y: np.ndarray, support: Support) -> bool:
    """With enough other outcomes to learn from. Between two limits, the density finds both."""
    many = np.mean(y == 0) >= MANY_ZEROS and np.count_nonzero(y) >= _LEAST_ABOVE_ZERO
    return bool(many and support.minimum == 0 and support.maximum is None)
