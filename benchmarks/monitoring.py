"""False alarms, named faults and the expected coverage of ``monitor``, on real tables."""

import argparse
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from suite import TABLES

import canet
from canet.data.sampling import sample_rows
from canet.data.schemes import Scheme
from canet.data.sets.catalog import BENCHMARKS, load_dataset
from canet.data.tables.kinds import Category, Number
from canet.data.tables.roles import read_scheme
from canet.data.tables.rules import ColumnRules
from canet.metrics.intervals import hits

LEVEL = 0.9
BATCH_ROWS, MOST_TRAINING_ROWS = 400, 2_500
FACTORS = (1000, 0.001, 100, 0.01, 60, 2.54)
NAMES = (
    "concrete wine kin8nm plant protein SaratogaHouses Wage MedExp deliveries diamonds ames "
    "PSID7682 wagepan MathAchieve txhousing Births hotel_rates"
)


@dataclass(frozen=True)
class Case:
    model: Any
    X: pd.DataFrame  # the rows that the model has not seen
    y: np.ndarray
    scheme: Scheme

    @classmethod
    def of(cls, name: str, models: Path) -> "Case":
        if name in BENCHMARKS:
            data = load_dataset(name)
            X, y, columns = data.features, data.target, {}
        else:
            (X, y), columns = TABLES[name].load(), TABLES[name].columns
        scheme = read_scheme(X, y.to_numpy(), ColumnRules.parse(columns))
        train, test = scheme.test_rows(0, 0.25 if "time" in columns else 0.5)
        if not (models / name).exists():
            train = train[sample_rows(len(train), MOST_TRAINING_ROWS)]
            model = canet.CaNetRegressor(level=LEVEL, columns=columns, effort="quick")
            model.fit(X.iloc[train], y.iloc[train]).save(models / name)
        return cls(canet.load(models / name), X.iloc[test], y.to_numpy()[test], scheme.take(test))

    def batch(self, rng: np.random.Generator) -> pd.DataFrame:
        """Random rows, whole units, or a stretch of time."""
        clusters = self.scheme.clusters
        if self.model.schema_.encoder.rules.time:
            start = rng.integers(len(clusters) - BATCH_ROWS + 1)
            return self.X.iloc[np.argsort(clusters, kind="stable")[start:][:BATCH_ROWS]]
        order = np.argsort(rng.permutation(clusters.max() + 1)[clusters], kind="stable")
        return self.X.iloc[order[:BATCH_ROWS]]

    def faults(self, rng: np.random.Generator) -> Iterator[tuple[str, str, pd.DataFrame]]:
        """Each in a column drawn at random, whether the model relies on it or not."""
        encoder, rows = self.model.schema_.encoder, self.batch(rng)
        columns = [column for column in encoder.columns if column.name != encoder.rules.time]
        if labels := [column.name for column in columns if isinstance(column, Category)]:
            name = rng.choice(labels)
            yield "stuck value", name, rows.assign(**{name: rows[name].dropna().iloc[0]})
        numbers = [c.name for c in columns if isinstance(c, Number) and rows[c.name].nunique() > 6]
        if numbers:
            name = rng.choice(numbers)
            yield "other units", name, rows.assign(**{name: rows[name] * rng.choice(FACTORS)})
        name = rng.choice([column.name for column in columns])
        yield "more blanks", name, rows.assign(**{name: np.nan})

    def mixes(self) -> Iterator[np.ndarray]:
        """The half of the rows with the narrowest intervals, and the half with the widest."""
        rows = self.model.predict_interval(self.X)
        yield from np.array_split(np.argsort((rows["upper"] - rows["lower"]).to_numpy()), 2)


def measure(case: Case, batches: int) -> dict[str, float]:
    rng, model = np.random.default_rng(0), case.model
    found = {
        "false alarms": np.mean(
            [model.monitor(case.batch(rng))["shifted"] for _ in range(2 * batches)]
        )
    }
    faults = [
        (
            how,
            (own := model.monitor(rows)["columns"].get(name)) is not None,
            own and own["how"] == how,
        )
        for _ in range(batches)
        for how, name, rows in case.faults(rng)
    ]
    table = pd.DataFrame(faults, columns=["how", "named", "right"]).fillna(False)
    found |= table.groupby("how")["named"].mean().to_dict()
    found["said how"] = table["right"].astype(bool).mean()
    if not model.schema_.encoder.rules.time:  # Later rows differ in more than their mix.
        for name, own in zip(("easy", "hard"), case.mixes(), strict=True):
            rows, result = case.X.iloc[own], model.monitor(case.X.iloc[own])
            held = hits(model.predict_interval(rows).assign(y=case.y[own])).mean()
            found[f"gap, {name}"] = result["expected_coverage"] - held
            low, high = result["expected_coverage_low"], result["expected_coverage_high"]
            found[f"within limits, {name}"] = float(low <= held <= high)
        found["rows in a mix"] = len(own)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES.split())
    parser.add_argument(
        "--batches", type=int, default=20, help="of each fault; twice as many clean"
    )
    parser.add_argument("--models", type=Path, default=Path("outputs/monitoring"), help="kept here")
    arguments, results = parser.parse_args(), {}
    warnings.simplefilter("ignore", canet.CaNetWarning)
    for name in arguments.names:
        results[name] = measure(Case.of(name, arguments.models), arguments.batches)
        print(f"{name}: done after {time.process_time():.0f} CPU seconds", flush=True)
    table = pd.DataFrame(results).T
    table.loc["mean"] = table.abs().mean()
    print(table.round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main()
