"""Coverage on new units and on later rows of real tables, beside peers. Resumable."""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold
from suite import TABLES, Table, choose

from canet import CaNetRegressor
from canet.data.schemes import InTime
from canet.data.tables.encoding import Encoder
from canet.data.tables.roles import read_scheme
from canet.data.tables.rules import ColumnRules
from canet.metrics.intervals import hits, score
from canet.predictions.conformal import conformal_quantile
from canet.saving.files import read_json, write_json

LEVEL = 0.9
TEST_SHARE = 0.2
BATCHES = 12
ADAPTIVE_RATE = 0.5
_QUIET = {"n_jobs": 1, "verbose": -1, "random_state": 0}
# Each case's peer, and the name under which CaNet's result is kept.
CASES = {
    "New units": ("groups", "mapie", "canet"),
    "The last fifth in time": ("time", "baseline", "canet"),
    "The last fifth in time, with updates": ("time", "baseline-updated", "canet-updated"),
}


@dataclass(frozen=True)
class Split:
    table: Table
    X: pd.DataFrame
    y: pd.Series
    key: np.ndarray  # each row's unit or moment
    train: np.ndarray
    test: np.ndarray

    @classmethod
    def of(cls, table: Table, number: int) -> "Split":
        X, y = table.load()
        scheme = read_scheme(X, y.to_numpy(), ColumnRules.parse(table.columns))
        return cls(table, X, y, scheme.key, *scheme.test_rows(number, TEST_SHARE))

    def encoded(self) -> np.ndarray:
        """All rows, as CaNet's own learners would get them."""
        encoder = Encoder.fit(self.X.iloc[self.train], ColumnRules.parse(self.table.columns))
        return encoder.transform(self.X)[0]

    def batches(self) -> list[np.ndarray]:
        """The test rows, in runs of whole moments."""
        moments = np.unique(self.key[self.test])
        runs = np.array_split(moments, min(BATCHES, len(moments)))
        return [self.test[np.isin(self.key[self.test], run)] for run in runs]

    def around(self, rows: np.ndarray, centre: np.ndarray, radius: float) -> pd.DataFrame:
        return pd.DataFrame({"lower": centre - radius, "upper": centre + radius}, index=rows)


# One fit may yield several results: each a name, and intervals indexed by row.
Results = Iterator[tuple[str, pd.DataFrame]]


def canet(split: Split, updates: bool) -> Results:
    X, y = split.X, split.y
    model = CaNetRegressor(level=LEVEL, columns=split.table.columns)
    model.fit(X.iloc[split.train], y.iloc[split.train])
    yield "canet", model.predict_interval(X.iloc[split.test])
    if updates:
        predicted = []
        for rows in split.batches():
            predicted.append(model.predict_interval(X.iloc[rows]))
            model.update(X.iloc[rows], y.iloc[rows])
        yield "canet-updated", pd.concat(predicted)


def mapie(split: Split) -> Results:
    """CV+ on LightGBM, whose leaves and rounds are chosen on the same grouped folds."""
    from mapie.regression import CrossConformalRegressor

    features = split.encoded()
    seen, y, units = features[split.train], split.y.to_numpy()[split.train], split.key[split.train]
    folds, tried = GroupKFold(5), []
    for leaves in (4, 12, 31):
        settings = _QUIET | {"num_leaves": leaves, "learning_rate": 0.05}
        errors = lightgbm.cv(
            settings | {"objective": "l2"},
            lightgbm.Dataset(seen, y),
            600,
            folds=list(folds.split(seen, y, units)),
            callbacks=[lightgbm.early_stopping(30, verbose=False)],
        )["valid l2-mean"]
        tried.append((errors[-1], settings | {"n_estimators": len(errors)}))
    learner = lightgbm.LGBMRegressor(**min(tried, key=lambda pair: pair[0])[1])
    model = CrossConformalRegressor(learner, confidence_level=LEVEL, method="plus", cv=folds)
    model.fit_conformalize(seen, y, groups=units)
    bounds = model.predict_interval(features[split.test])[1][..., 0]
    yield "mapie", pd.DataFrame(bounds, index=split.test, columns=["lower", "upper"])


def baseline(split: Split, updates: bool) -> Results:
    """LightGBM, calibrated on the latest training rows and then fitted to all of them.

    Its updates are adaptive conformal inference (Gibbs and Candès, 2021) on a sliding window.
    """
    features, y = split.encoded(), split.y.to_numpy()

    def fit(rows: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        # Leaves of five rows score better on these tables than the default of twenty.
        size = {"n_estimators": 150, "num_leaves": 12, "min_child_samples": 5}
        learner = lightgbm.LGBMRegressor(**size, **_QUIET)
        learner.fit(features[rows], y[rows])
        return lambda new: learner.predict(features[new])

    def in_order(rows: np.ndarray) -> np.ndarray:
        return rows[np.argsort(split.key[rows], kind="stable")]

    latest = InTime(split.key[split.train]).validation(TEST_SHARE)
    recent = in_order(split.train[latest])
    window = np.abs(y[recent] - fit(split.train[~latest])(recent))
    predict = fit(split.train)
    radius = conformal_quantile(window, LEVEL)
    yield "baseline", split.around(split.test, predict(split.test), radius)
    if updates:
        aim, predicted = LEVEL, []
        for rows in map(in_order, split.batches()):
            # Where the method asks for an endless interval, it gets the largest recent error.
            centre, radius = predict(rows), np.quantile(window, np.clip(aim, 0, 1), method="higher")
            predicted.append(split.around(rows, centre, radius))
            errors = np.abs(y[rows] - centre)
            aim += ADAPTIVE_RATE * (LEVEL - np.mean(errors <= radius))
            window = np.concatenate([window, errors])[-len(window) :]
        yield "baseline-updated", pd.concat(predicted)


def result_path(folder: Path, table: Table, method: str, number: int) -> Path:
    return folder / f"{table.name}_{method}_{number}.json"


def trial(folder: Path, table: Table, method: str, number: int, updates: bool) -> None:
    updates = updates and table.kind == "time"
    name = method if method == "canet" else "mapie" if table.kind == "groups" else "baseline"
    if result_path(folder, table, name + "-updated" * updates, number).exists():
        return
    split = Split.of(table, number)
    sd = float(split.y.to_numpy()[split.train].std())
    run = {"canet": canet, "baseline": baseline}.get(name)
    results = run(split, updates) if run else mapie(split)
    started = time.process_time()
    for kept_as, intervals in results:
        rows = intervals.reindex(columns=["lower", "upper", "coverage"]).assign(y=split.y)
        figures = score(rows, LEVEL, sd)
        figures |= {
            "score_std": figures["interval_score"] / sd,
            "seconds": time.process_time() - started,
        }
        write_json(result_path(folder, table, kept_as, number), figures)
        print(f"{table.name}, {kept_as}, split {number}: {hits(rows).mean():.3f}", flush=True)
        started = time.process_time()


def comparison(folder: Path, table: Table, peer: str, ours: str, splits: range) -> dict[str, float]:
    """Means over CaNet's splits, or over the peer's if CaNet has none."""
    found = {
        method: {
            number: read_json(path)
            for number in splits
            if (path := result_path(folder, table, method, number)).exists()
        }
        for method in (ours, peer)
    }
    numbers = list(found[ours] or found[peer])
    mine, theirs = (
        pd.DataFrame.from_dict(found[method], orient="index", dtype=float)
        .reindex(index=numbers, columns=["cp", "ac", "iw_std", "score_std"])
        .mean(skipna=False)
        for method in (ours, peer)
    )
    return {
        "splits": len(numbers),
        "covered": mine["cp"],
        "claimed": mine["ac"],
        "gap": abs(mine["ac"] - mine["cp"]),
        "width": mine["iw_std"],
        "score": mine["score_std"],
        "peer covered": theirs["cp"],
        "peer width": theirs["iw_std"],
        "peer score": theirs["score_std"],
        "width ratio": mine["iw_std"] / theirs["iw_std"],
        "score ratio": mine["score_std"] / theirs["score_std"],
    }


def splits_of(table: Table, wanted: int) -> range:
    return range(wanted if table.kind == "groups" else 1)


def print_comparisons(folder: Path, tables: list[Table], splits: int) -> None:
    print("Widths and interval scores are in sd of the target. Means of ratios are geometric.")
    for case, (kind, peer, ours) in CASES.items():
        for extra in (False, True):
            rows = {
                table.name: comparison(folder, table, peer, ours, splits_of(table, splits))
                for table in tables
                if (table.kind, table.extra) == (kind, extra)
            }
            if not any(row["splits"] for row in rows.values()):
                continue
            summary = pd.DataFrame(rows).T.query("splits > 0")
            means, ratios = summary.mean(), ["width ratio", "score ratio"]
            means[ratios] = np.exp(np.log(summary[ratios]).mean())
            summary.loc["mean"] = means
            print(f"\n{case}: {'extra tables' if extra else 'the suite'}; the peer is {peer}")
            print(summary.dropna(axis=1, how="all").round(3).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=list(TABLES), metavar="NAME")
    parser.add_argument("--kinds", nargs="+", default=[], choices=["groups", "time"])
    parser.add_argument("--aside", action="store_true", help="add the tables kept for a last check")
    parser.add_argument(
        "--methods",
        nargs="*",
        default=["peer", "canet"],
        choices=["peer", "canet"],
        help="what to run; with none, print the results so far",
    )
    parser.add_argument("--splits", type=int, default=5, help="of each table of units")
    parser.add_argument("--no-updates", dest="updates", action="store_false")
    parser.add_argument("--folder", type=Path, default=Path("outputs/dependent"))
    options = parser.parse_args()
    named = [TABLES[name] for name in options.tables or []]
    tables = named or choose(*options.kinds, aside=options.aside)
    warnings.simplefilter("ignore")
    for table in tables:
        if table.key:
            for number in splits_of(table, options.splits):
                for method in ("peer", "canet"):
                    if method in options.methods:
                        trial(options.folder, table, method, number, options.updates)
    print_comparisons(options.folder, tables, options.splits)


if __name__ == "__main__":
    main()
