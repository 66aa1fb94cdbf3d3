"""Which source the user's keys call for."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd

from canet.data.tables.encoding import Schema
from canet.errors import CaNetError, setting
from canet.forecasting.advice import refuse_unknowable
from canet.forecasting.history import History
from canet.forecasting.pretrained import Pretrained
from canet.forecasting.source import SeriesSource
from canet.model.source import Source


def source_of(
    schema: Schema, table: pd.DataFrame, y: np.ndarray, pretrained: str | os.PathLike[str] | None
) -> Source:
    rules = schema.encoder.rules
    if not rules.horizon:
        if pretrained:
            raise CaNetError(
                f"{setting('model.pretrained')} forecasts series; set "
                f"{setting('data.horizon')}, "
                "or leave it out"
            )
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
