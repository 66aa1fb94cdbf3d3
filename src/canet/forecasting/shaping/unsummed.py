"""Receipts among the rows to predict. A model of their sums has no forecast for one of them."""

import pandas as pd

from canet.data.tables.kinds import Date
from canet.errors import CaNetError
from canet.forecasting.shaping.spans import period_numbers, period_starts


def refuse_within_periods(column: Date, values: pd.Series, every: str) -> None:
    times = column.local(values.dropna().drop_duplicates()).to_numpy("datetime64[us]")
    if len(within := times[times != period_starts(period_numbers(times, every), every)]):
        raise unsummed(f"{column.name!r} holds {Date.spell(pd.Timestamp(within[0]))}", every)


def refuse_copies(features: pd.DataFrame, every: str) -> None:
    """As receipts with dates alone are. Rows that differ may be several plans for one period."""
    if copies := features.duplicated().sum():
        raise unsummed(f"{copies:,} of {len(features):,} rows repeat a series and {every}", every)


def unsummed(cause: str, every: str) -> CaNetError:
    return CaNetError(
        f"the model forecasts sums by {every}, but {cause}; give one row for each series and "
        f"{every}, dated at its start, or give receipts with their outcomes to an update or a test"
    )
