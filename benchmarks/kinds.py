"""Rows that the model was not told about: new units and later rows, beside known ones. Resumable.

A fifth of the units, or the latest fifth of the rows, are set aside, and then a fifth of the other
rows at random. One fit on the rest is scored on both kinds.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from suite import TABLES, Table, choose

from canet import CaNetRegressor

LEVEL, SHARE = 0.9, 0.2
WAYS = ("no key", "told", "id dropped")


def split_rows(table: Table, X: pd.DataFrame, split: int) -> dict[str, np.ndarray]:
    """A mask for each kind of test row."""
    rng, unlike = np.random.default_rng(split), np.zeros(len(X), dtype=bool)
    if table.group:
        units = pd.factorize(X[table.group])[0]
        unlike = rng.permutation(units.max() + 1)[units] < SHARE * (units.max() + 1)
    elif table.time:
        ranks = X[table.time].rank(method="min", pct=True).to_numpy()
        unlike = ranks > 1 - SHARE
    known = ~unlike & (rng.random(len(X)) < SHARE)
    return {"known": known} | ({"new" if table.group else "later": unlike} if table.key else {})


def figures(rows: pd.DataFrame, y: pd.Series, sd: float) -> dict[str, float]:
    outside = np.maximum(rows["lower"] - y, y - rows["upper"]).clip(0)
    width = rows["upper"] - rows["lower"]
    return {
        "covered": float((outside == 0).mean()),
        "claimed": float(rows["coverage"].mean()),
        "width": float(width.mean() / sd),
        "score": float((width + 2 / (1 - LEVEL) * outside).mean() / sd),
    }


def trial(table: Table, way: str, split: int) -> list[dict[str, object]]:
    X, y = table.load()
    tests = split_rows(table, X, split)
    train = ~np.any(list(tests.values()), axis=0)
    X = X.drop(columns=table.key) if way == "id dropped" else X
    model = CaNetRegressor(level=LEVEL, columns=table.columns if way == "told" else None)
    started = time.process_time()
    model.fit(X[train], y[train])
    shared = {"table": table.name, "way": way, "split": split}
    shared |= {"seconds": time.process_time() - started}
    return [
        shared | {"kind": kind} | figures(model.predict_interval(X[own]), y[own], y[train].std())
        for kind, own in tests.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    keyed = [table.name for table in choose("groups", "time", aside=True)]
    parser.add_argument("--tables", nargs="+", default=keyed, choices=TABLES)
    parser.add_argument("--ways", nargs="+", default=WAYS, choices=WAYS)
    parser.add_argument("--splits", type=int, default=5, help="of units; a time has one")
    parser.add_argument("--folder", type=Path, default=Path("outputs/kinds"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    options.folder.mkdir(parents=True, exist_ok=True)
    CaNetRegressor(effort="quick").fit(np.arange(60.0)[:, None] % 7, np.arange(60))  # the imports
    lines = []
    for split in range(options.splits):
        for table in map(TABLES.get, options.tables):
            for way in options.ways:
                if table.group or (not split and way != "id dropped"):
                    path = options.folder / f"{table.name}-{way}-{split}.json"
                    if not path.exists():
                        path.write_text(json.dumps(trial(table, way, split)))
                    lines += json.loads(path.read_text())
    means = pd.DataFrame(lines).groupby(["kind", "way", "table"]).mean().drop(columns="split")
    print(means.round(3).to_string())


if __name__ == "__main__":
    main()
