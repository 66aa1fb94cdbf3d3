"""What to tell a user who has series and did not ask for a forecast, or lags of the target."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from canet.data.tables.encoding import Encoder
from canet.errors import CaNetError, listed, setting
from canet.forecasting.detection.layout import Layout, find_layout
from canet.forecasting.detection.target_lags import find_lags, number_columns
from canet.forecasting.detection.target_means import find_means

# By the season: a day of hours, two weeks of days, eight weeks, a year of months or of quarters.
_HORIZONS = {24: 24, 7: 14, 6: 12, 5: 10, 52: 8, 12: 12, 4: 4}
_MOST_NAMED = 4


def series_advice(table: pd.DataFrame, y: np.ndarray, encoder: Encoder, forecasts: bool) -> str:
    """One line, or nothing. ``forecasts`` says whether the method could take a horizon."""
    if encoder.rules.horizon:
        return ""
    try:
        with np.errstate(all="ignore"):
            layout = find_layout(table, y, encoder)
            lags = find_lags(table, y, encoder, layout)
    except Exception:  # Advice is never worth a finished fit.
        logging.getLogger(__name__).debug("the check for series failed", exc_info=True)
        return ""
    if not (layout or lags):
        return ""
    found = [_layout_in_words(layout)] if layout else []
    if lags:
        found.append(
            f"{_lags_in_words(list(lags))}, so the intervals hold only while those are true "
            "outcomes, and not if forecasts are fed back"
        )
    time = layout.time if layout else encoder.rules.time
    keys: dict[str, Any] = {"time": time or "COLUMN"}
    keys |= {"series": layout.keys} if layout and layout.keys else {}
    keys["horizon"] = _horizon(layout)
    keys |= {"drop": [*encoder.rules.drop, *lags]} if lags else {}
    needs = "" if layout else "give each series one row for each period and "
    model = "" if forecasts else f"use {setting('model', 'canet')} and "
    series = (
        ""
        if layout
        else f", and name any columns that tell series apart in {setting('data.series')}"
    )
    return (
        f"{', and '.join(found)}; to forecast from the history, {needs}{model}set "
        f"{setting('data', keys)} with as many periods ahead as you need{series}"
    )


def refuse_unknowable(table: pd.DataFrame, y: np.ndarray, encoder: Encoder) -> None:
    """Stop at a column that counts as known ahead, but is made of outcomes after the origin."""
    rules = encoder.rules
    assert rules.horizon
    if not number_columns(table, encoder) or not (layout := find_layout(table, y, encoder)):
        return
    # A longer lag really is known ahead.
    lags = [n for n, lag in find_lags(table, y, encoder, layout).items() if lag < rules.horizon]
    means = find_means(table, y, encoder, layout, rules.horizon)
    if names := [name for name in table if name in lags or name in means]:
        verb, them = ("holds", "it") if len(names) == 1 else ("hold", "them")
        raise CaNetError(
            f"{listed(names, _MOST_NAMED)} {verb} recent values or averages of the target, which "
            f"a forecast with {setting('data.horizon', rules.horizon)} cannot know; the model "
            f"reads the history itself, so set {setting('data.drop', [*rules.drop, *names])}, or "
            f"name {them} in {setting('data.past')}, or in {setting('data.ahead')} if you will "
            f"know {them} for the coming periods"
        )


def _horizon(layout: Layout | None) -> int:
    if not layout:
        return 8
    return max(min(_HORIZONS.get(layout.season, 8), int(np.ptp(layout.periods) + 1) // 4), 1)


def _layout_in_words(layout: Layout) -> str:
    if not layout.keys:
        return f"the table looks like a series in {layout.time!r}"
    names = " and ".join(map(repr, layout.keys))
    return f"the table looks like a series in {layout.time!r} for each {names}"


def _lags_in_words(names: list[str]) -> str:
    verb = "holds" if len(names) == 1 else "hold"
    return f"{listed(names, _MOST_NAMED)} {verb} earlier values of the target"
