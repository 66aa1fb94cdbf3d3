"""What a forecaster's run records: each row's step, seasonal naive, and the series to draw."""

from typing import Any

import numpy as np
import pandas as pd

from canet.data.sets.dataset import Dataset
from canet.data.tables.encoding import Encoder
from canet.data.tables.kinds import Date
from canet.data.tables.times import written_times
from canet.errors import listed
from canet.forecasting.history import History
from canet.metrics.clusters import Clusters, row_weights
from canet.metrics.intervals import hits, interval_score
from canet.metrics.verdict import Observed, format_number
from canet.model.source import Predict

NAIVE = {"naive_lower": "lower", "naive_upper": "upper", "naive_prediction": "prediction"}
_MOST_NAMED = 10
_DRAWN_HORIZONS, _LEAST_DRAWN = 4, 40  # periods of tests in a fan chart


def step_results(
    test: pd.DataFrame, level: float
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """Facts for ``run.json``, and the table of each step's figures."""
    facts: dict[str, Any] = {}
    tables: dict[str, pd.DataFrame] = {}
    if not len(test):
        return facts, tables
    by_step = {step: _figures(own, level) for step, own in test.groupby("step")}
    tables["steps"] = pd.DataFrame(by_step.values(), pd.Index(by_step, name="step")).reset_index()
    tables["steps"]["rows"] = test.groupby("step").size().to_numpy()
    # A series with no earlier seasonal change has no naive interval, and counts for neither side.
    if len(both := test.dropna(subset=list(NAIVE))):
        naive = _as_naive(both)
        ours, theirs = (_row_scores(r, level).groupby(both["series"]).sum() for r in (both, naive))
        facts["comparison"] = {
            "rows": len(both),
            "model": _figures(both, level),
            "naive": _figures(naive, level),
            "series": len(ours),
            "series_lost": int((ours > theirs).sum()),
        }
        steps = pd.DataFrame({step: _figures(own, level) for step, own in naive.groupby("step")})
        tables["steps"] = tables["steps"].join(steps.T.add_prefix("naive_"), on="step")
    return facts, tables


def naive_in_words(found: dict[str, Any] | None, tested: bool) -> str:
    """Whether a forecaster earns its keep. ``found`` is the comparison of ``step_results``."""
    if not found:
        why = "The series are too short" if tested else "There are no test rows"
        return f"{why} to compare this model with seasonal naive, which repeats the last season."
    names = {"interval_score": "interval score", "mae": "mean absolute error"}
    ours, naive = found["model"], found["naive"]
    lost = [name for key, name in names.items() if ours[key] > naive[key]]
    if lost:
        verdict = "loses to"
    else:
        verdict = "beats" if any(ours[key] < naive[key] for key in names) else "ties with"
    figures = ", and ".join(
        f"its {name} is {format_number(ours[key])} against {format_number(naive[key])}"
        for key, name in names.items()
    )
    partly = f", on the {lost[0]}" if len(lost) == 1 else ""
    line = f"This model {verdict} seasonal naive, which repeats the last season{partly}: {figures}."
    if found["series"] > 1:
        line += (
            f" Seasonal naive has the better interval score in {found['series_lost']:,} of "
            f"{found['series']:,} series."
        )
    return line


def series_table(test: pd.DataFrame, level: float) -> pd.DataFrame:
    """A line for each value of the column ``series``, the least covered first."""
    by_series, hit, clusters = test.groupby("series"), hits(test), Clusters.of(test)
    weight = test.get("weight", pd.Series(1.0, test.index))

    def means(values: pd.Series) -> pd.Series:
        sums = pd.DataFrame({"sum": values * weight, "weight": weight.where(values.notna())})
        sums = sums.groupby(test["series"]).sum()
        return sums["sum"] / sums["weight"]

    held = {
        n: Observed.of(hit[own], clusters.take(own))[:3] for n, own in by_series.indices.items()
    }
    table = pd.DataFrame.from_dict(held, orient="index", columns=["cp", "cp_low", "cp_high"])
    table.insert(0, "rows", by_series.size())
    ours, naive = _row_scores(test, level), _row_scores(_as_naive(test), level)
    table["iw"], table["interval_score"] = means(test["upper"] - test["lower"]), means(ours)
    table["naive_interval_score"] = means(naive)
    # On the rows that both forecast.
    table["score_ratio"] = means(ours.where(naive.notna())) / means(naive).replace(0, np.nan)
    return table.rename_axis("series").reset_index().sort_values("cp", kind="stable")


def series_in_words(table: pd.DataFrame, level: float) -> str:
    worst, short = table.iloc[0], table.loc[table["cp_high"] < level, "series"].tolist()
    line = (
        f"The least covered series is {worst['series']}, with {worst['cp']:.0%} of "
        f"{worst['rows']:,} rows (95% limits {worst['cp_low']:.0%} to {worst['cp_high']:.0%})."
    )
    if not short:
        return f"{line} None of the {len(table):,} series falls short by its own limits."
    return (
        f"{line} Of {len(table):,} series, {len(short):,} {'fall' if short[1:] else 'falls'} short "
        f"by such limits ({listed(short, _MOST_NAMED)}), which chance alone does to at most one in "
        "forty."
    )


def ended_in_words(history: History) -> str:
    if not (names := [history.name_of(series) for series in np.flatnonzero(history.ended)]):
        return ""
    return (
        f"{len(names):,} of {len(history.ends):,} series ended well before the others, and "
        f"{'is' if len(names) == 1 else 'are'} left out of the coming periods "
        f"({listed(names, _MOST_NAMED)}); to forecast one, give its rows"
    )


def history_notes(
    encoder: Encoder, before: History, after: History, data: Dataset, trained: bool
) -> list[str]:
    """What the learners saw and where the history ends, since a test sets the two apart."""
    start, end = written_times(encoder, after.times(np.array([before.end, after.end]), encoder))
    live = int((~after.ended).sum())
    notes = [
        f"{live:,} series {'is' if live == 1 else 'are'} forecast up to "
        f"{after.horizon:,} period{'s' if after.horizon > 1 else ''} ahead, with a season of "
        f"{after.season:,} (data.season)."
    ]
    notes += [f"{ended}."] if (ended := ended_in_words(after)) else []
    rolled = "forecast a horizon at a time, each time from the history until then"
    if not trained:
        return [*notes, f"The rows after {start} were {rolled}. The saved model is unchanged."]
    if not len(data.test):
        return [*notes, f"The learners were trained on all rows, and the history ends at {end}."]
    early, every_row = "", "data.test_share=0"
    if data.split > 0:
        early = " That is before the table's end, since data.split is above 0."
        every_row = f"data.split=0 {every_row}"
    return [
        *notes,
        f"The learners were trained on the rows up to {start}. The test rows were {rolled}.",
        f"The saved model's history takes in the test rows and ends at {end}, where its forecasts "
        f"begin.{early} To train the learners on every row, set {every_row}.",
    ]


def _as_naive(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop(columns=list(NAIVE.values())).rename(columns=NAIVE)


def _figures(rows: pd.DataFrame, level: float) -> dict[str, float]:
    def mean(values: Any) -> float:
        return float(np.average(values, weights=row_weights(rows)))

    return {
        "cp": mean(hits(rows)),
        "iw": mean(rows["upper"] - rows["lower"]),
        "interval_score": interval_score(rows, level),
        "mae": mean((rows["y"] - rows["prediction"]).abs()),
    }


def _row_scores(rows: pd.DataFrame, level: float) -> pd.Series:
    outside = np.maximum(rows["lower"] - rows["y"], rows["y"] - rows["upper"]).clip(0)
    return rows["upper"] - rows["lower"] + 2 / (1 - level) * outside


def _chosen(history: History, test: pd.DataFrame, level: float) -> dict[int, str]:
    """The series to draw, each with the reasons why."""
    size = pd.DataFrame(np.abs(history.values[0])).mean(axis=1)[~history.ended]
    size = size.dropna().sort_values(kind="stable")
    ranked, failing = size.index, {}
    if len(both := test.dropna(subset=list(NAIVE)) if len(test) else test):
        ours, naive = (
            _row_scores(r, level).groupby(both["series"]).mean() for r in (both, _as_naive(both))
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
        times, column = after.times(fan.index.to_numpy(int), encoder), after.time_column(encoder)
        times = column.local(times) if isinstance(column, Date) else times
        parts.append(fan.assign(time=times.to_numpy(), series=after.name_of(series), chosen_as=why))
    first_columns = ["chosen_as", "series", "time", "step", "y", *NAIVE.values()]
    return pd.concat(parts)[first_columns].astype({"step": "Int64"})
