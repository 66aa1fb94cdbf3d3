"""Forecasts of real series, beside seasonal naive, AutoETS and Chronos-2. Resumable.

FOLDER holds an index.csv with each table's name, time, series, target, horizon and season, and
NAME.csv.gz for each. AutoETS needs statsforecast, and may be run from another environment.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

LEVEL = 0.9
PRETRAINED = "amazon/chronos-2"
_CONTEXT = 2_048
_Z = 1.644854


@dataclass(frozen=True)
class Window:
    """One table, cut at an origin. Both parts have a ``key`` and a ``period`` for the peers."""

    name: str
    columns: dict[str, Any]
    target: str
    known: pd.DataFrame
    future: pd.DataFrame

    @property
    def features(self) -> list[str]:
        return [name for name in self.known if name not in (self.target, "key", "period")]

    def each_series(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame, np.ndarray]]:
        """Its past with a row for every period, its future rows, and their steps from 0."""
        end = self.known["period"].max()
        for key, future in self.future.groupby("key"):
            past = self.known[self.known["key"] == key].set_index("period")
            yield past.reindex(range(past.index.min(), end + 1)), future, future["period"] - end - 1

    def seasonal_changes(self, past: pd.DataFrame) -> pd.Series:
        return past[self.target].diff(self.columns["season"]).dropna()


def windows(folder: Path, names: list[str] | None, numbers: range) -> Iterator[tuple[int, Window]]:
    """Window 1 is the last horizon of a table, and window 2 the one before it."""
    for entry in pd.read_csv(folder / "index.csv", keep_default_na=False).itertuples():
        if names and entry.name not in names:
            continue
        table, series = pd.read_csv(folder / f"{entry.name}.csv.gz"), entry.series.split()
        stamps = pd.to_datetime(table[entry.time])
        gap = stamps.drop_duplicates().sort_values().diff().median()
        table["period"] = ((stamps - stamps.min()) / gap).round().astype(int)
        if gap > pd.Timedelta(days=27):
            months = stamps.dt.year * 12 + stamps.dt.month
            table["period"] = (months - months.min()) // round(gap.days / 30.4)
        table["key"] = table.groupby(series).ngroup() if series else 0
        columns = {"time": entry.time, "series": series, "horizon": entry.horizon}
        for number in reversed(numbers):
            ahead = table["period"] - table["period"].max() + number * entry.horizon
            known = table[ahead <= 0]
            parts = known, table[ahead.between(1, entry.horizon) & table["key"].isin(known["key"])]
            yield (
                number,
                Window(entry.name, columns | {"season": entry.season}, entry.target, *parts),
            )


def around(future: pd.DataFrame, lower: Any, centre: Any, upper: Any) -> pd.DataFrame:
    values = {"lower": lower, "prediction": centre, "upper": upper}
    return pd.DataFrame({k: np.asarray(v).clip(0) for k, v in values.items()}, future.index)


def naive(window: Window) -> pd.DataFrame:
    season, parts = window.columns["season"], []
    for past, future, steps in window.each_series():
        y = past[window.target].groupby(np.arange(len(past)) % season).ffill().to_numpy()
        reach = _Z * np.sqrt((window.seasonal_changes(past) ** 2).mean() * (steps // season + 1))
        centre = np.resize(y[-season:], season)[steps % season]
        parts.append(around(future, centre - reach, centre, centre + reach))
    return pd.concat(parts)


def autoets(window: Window) -> pd.DataFrame:
    from statsforecast.models import AutoETS

    parts, horizon = [], window.columns["horizon"]
    for past, future, steps in window.each_series():
        y = past[window.target].interpolate().to_numpy(float)[-_CONTEXT:]
        found = AutoETS(window.columns["season"]).forecast(y, horizon, level=[90])
        parts.append(around(future, *(found[name][steps] for name in ("lo-90", "mean", "hi-90"))))
    return pd.concat(parts)


@cache
def _pipeline() -> Any:
    from chronos import BaseChronosPipeline

    return BaseChronosPipeline.from_pretrained(PRETRAINED, device_map="cpu")


def chronos(window: Window) -> pd.DataFrame:
    ahead = window.known[window.features].select_dtypes("number").columns
    each, horizon = list(window.each_series()), window.columns["horizon"]
    inputs = [
        {
            "target": past[window.target].to_numpy(np.float32)[-_CONTEXT:],
            "past_covariates": {c: past[c].to_numpy(np.float32)[-_CONTEXT:] for c in ahead},
            "future_covariates": {
                c: future[c].set_axis(steps).reindex(range(horizon)).to_numpy(np.float32)
                for c in ahead
            },
        }
        for past, future, steps in each
    ]
    found = _pipeline().predict_quantiles(inputs, horizon, quantile_levels=[0.05, 0.5, 0.95])[0]
    pairs = zip(found, each, strict=True)
    return pd.concat(around(rows, *own[0].numpy()[steps].T) for own, (_, rows, steps) in pairs)


def canet(window: Window, seed: int = 0, **settings: Any) -> pd.DataFrame:
    """Another ``seed`` shuffles the rows too."""
    from canet import CaNetRegressor

    known = window.known.sample(frac=1, random_state=seed) if seed else window.known
    settings |= {"level": LEVEL, "shape": "even", "random_state": seed}
    model = CaNetRegressor(columns=window.columns, **settings)
    model.fit(known[window.features], known[window.target])
    new, series = window.future[window.features], window.columns["series"]
    totals = model.predict_totals(new, by=series).filter([*series, "lower", "upper"])
    totals = new.merge(totals, **{"on": series} if series else {"how": "cross"}).set_axis(new.index)
    return model.predict_interval(new).join(totals[["lower", "upper"]].add_prefix("total_"))


METHODS: dict[str, Callable[[Window], pd.DataFrame]] = {
    "canet": canet,
    "canet_seed1": partial(canet, seed=1),
    "canet_seed2": partial(canet, seed=2),
    "canet_pretrained": partial(canet, pretrained=PRETRAINED),
    "naive": naive,
    "autoets": autoets,
    "chronos": chronos,
}


def scored(window: Window, rows: pd.DataFrame) -> pd.DataFrame:
    """Scores are in each series' mean absolute seasonal change, as M4's are."""
    sizes = {
        future["key"].iloc[0]: window.seasonal_changes(past).abs().mean()
        for past, future, _ in window.each_series()
    }
    future = window.future.loc[rows.index]
    y, size = future[window.target], future["key"].map(sizes)
    outside = (rows["lower"] - y).clip(0) + (y - rows["upper"]).clip(0)
    steps = future["period"] - window.known["period"].max() - 1
    return rows.assign(
        y=y,
        key=future["key"],
        third=3 * steps // window.columns["horizon"],
        covered=outside == 0,
        score=(rows["upper"] - rows["lower"] + 2 / (1 - LEVEL) * outside) / size,
        error=(rows["prediction"] - y).abs() / size,
    )


def figures(rows: pd.DataFrame) -> pd.Series:
    line = rows.filter(["covered", "coverage", "score", "error", "seconds"]).astype(float).mean()
    for third, name in ((0, "first third"), (2, "last third")):
        line[name] = rows["covered"][rows["third"] == third].mean()
    if "total_lower" in rows and rows["total_lower"].notna().any():
        each = rows.groupby(["window", "key"])
        sums, totals = (
            each[["y", "lower", "upper"]].sum(),
            each[["total_lower", "total_upper"]].first(),
        )
        line["total held"] = sums["y"].between(totals["total_lower"], totals["total_upper"]).mean()
        widths = totals["total_upper"] - totals["total_lower"], sums["upper"] - sums["lower"]
        line["total width"] = (widths[0] / widths[1]).mean()
    return line


def report(rows: pd.DataFrame) -> None:
    each = pd.DataFrame({key: figures(own) for key, own in rows.groupby(["method", "table"])}).T
    for method, table in each.groupby(level=0):
        table = table.droplevel(0).dropna(axis=1, how="all")
        ratios = ["score", "error"] * ("chronos" in each.index)
        for name in ratios:
            table[f"{name} / Chronos-2"] = table[name] / each.loc["chronos", name]
        means = table.mean()
        means.update(np.exp(np.log(table.filter(like="/")).mean()))
        table.loc["mean"] = means
        print(f"\n{method}\n{table.round(3).to_string()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="*", default=list(METHODS), choices=METHODS)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--windows", nargs=2, type=int, default=[1, 3], metavar=("LAST", "FIRST"))
    parser.add_argument("--results", type=Path, default=Path("outputs/series"))
    options, parts = parser.parse_args(), []
    warnings.simplefilter("ignore")
    options.results.mkdir(parents=True, exist_ok=True)
    numbers = range(options.windows[0], options.windows[1] + 1)
    for number, window in windows(options.folder, options.tables, numbers):
        for method, forecast in METHODS.items():
            path = options.results / f"{window.name}-{number}-{method}.csv"
            if method in options.methods and not path.exists():
                started = time.process_time()
                rows = forecast(window).assign(seconds=time.process_time() - started)
                scored(window, rows).to_csv(path.with_suffix(".partial"), index=False)
                path.with_suffix(".partial").replace(path)
            if path.exists():
                parts.append(
                    pd.read_csv(path).assign(method=method, table=window.name, window=number)
                )
    report(pd.concat(parts, ignore_index=True))


if __name__ == "__main__":
    main()
