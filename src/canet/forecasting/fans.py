"""The series that a run's fan charts draw, with their history, tests and forecasts."""

import numpy as np
import pandas as pd

from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Date
from canet.forecasting.history import History
from canet.forecasting.results import NAIVE, as_naive, row_scores, series_table
from canet.model.source import Predict

_DRAWN_HORIZONS, _LEAST_DRAWN = 4, 40  # periods of tests in a fan chart


def fan_table(
    encoder: Encoder,
    before: History,
    after: History,
    test: pd.DataFrame,
    level: float,
    predict: Predict | None,
) -> pd.DataFrame:
    """For the chosen series: some history, the latest tests, and any forecast past the end."""
    horizon, parts = after.horizon, []
    drawn = horizon * max(_DRAWN_HORIZONS, _LEAST_DRAWN // horizon)
    latest = test[test["period"] > after.end - drawn] if len(test) else test
    ended = after.ended
    for series, why in _chosen(after, latest, level).items():
        own = test[test["series"] == series] if len(test) else pd.DataFrame({"period": [], "y": []})
        end = int(after.ends[series])
        first = max(end - drawn, before.end) if len(own) else end
        periods = np.arange(first - min(max(3 * after.season, 3 * horizon, 24), 400), end) + 1
        y = pd.Series(before.at(np.array(series), periods)[0], periods)
        own = own.set_index("period").reindex(columns=["y", *NAIVE.values(), "step"])
        fan = own[own.index > first].reindex(periods).assign(y=own["y"].combine_first(y))
        fan = fan.loc[fan["y"].first_valid_index() :]
        if predict and not ended[series]:
            ahead = predict(after.future_rows(encoder, np.array([series])))[list(NAIVE.values())]
            steps = after.end - end + np.arange(1, horizon + 1)
            fan = pd.concat([fan, ahead.assign(step=steps).set_axis(end + steps)])
        times, column = after.times(fan.index.to_numpy(int), encoder), after.period_column(encoder)
        times = column.local(times) if isinstance(column, Date) else times
        parts.append(fan.assign(time=times.to_numpy(), series=after.name_of(series), chosen_as=why))
    first_columns = ["chosen_as", "series", "time", "step", "y", *NAIVE.values()]
    return pd.concat(parts)[first_columns].astype({"step": "Int64"})


def _chosen(history: History, test: pd.DataFrame, level: float) -> dict[int, str]:
    """The series to draw, each with the reasons why."""
    size = pd.DataFrame(np.abs(history.values[0])).mean(axis=1)[~history.ended]
    size = size.dropna().sort_values(kind="stable")
    ranked, failing = size.index, {}
    if len(both := test.dropna(subset=list(NAIVE)) if len(test) else test):
        ours, naive = (
            row_scores(r, level).groupby(both["series"]).mean() for r in (both, as_naive(both))
        )
        # The floor keeps a constant series, whose naive score is 0, from always being the worst.
        ratio = (ours / (naive + 0.05 * naive.median() + 1e-12)).sort_values(kind="stable")
        ranked, failing = ratio.index, {"worst": ratio.index[-1]}
    if len(test) and len(covered := series_table(test, level)) > 1:
        short = covered.loc[covered["cp_high"] < level, "series"]
        failing |= {"least covered": short.iloc[0]} if len(short) else {}
    # One that is drawn for its faults does not also stand for the others.
    usual = ranked.drop(list(failing.values()), errors="ignore")
    typical = {"typical": usual[len(usual) // 2]} if len(usual) else {}
    picks = typical | {"largest": size.index[-1]} | failing
    return {
        int(series): " and ".join(why for why in picks if picks[why] == series)
        for series in picks.values()
    }
