"""Tables with free text, beside skrub's vectoriser with MAPIE. Resumable.

FOLDER holds an index.csv with each table's name, target and text columns, and NAME.csv.gz for each.
"""

import argparse
import itertools
import json
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from mapie_methods import mapie_cqr, mapie_cv_plus

from canet import CaNetRegressor

LEVEL, TEST_SHARE = 0.9, 0.25
Method = Callable[[pd.DataFrame, pd.Series, pd.DataFrame, list[str]], np.ndarray]


def canet(
    X: pd.DataFrame, y: pd.Series, new: pd.DataFrame, texts: list[str], read: bool = True
) -> np.ndarray:
    """Unread, a text is dropped if no two rows share it, and is otherwise a category."""
    unique = [name for name in texts if X[name].nunique() > 0.95 * X[name].count()]
    unread = {"drop": unique, "categories": [name for name in texts if name not in unique]}
    model = CaNetRegressor(level=LEVEL, columns=None if read else unread).fit(X, y)
    return model.predict_interval(new)[["lower", "upper"]].to_numpy()


def skrub(
    X: pd.DataFrame, y: pd.Series, new: pd.DataFrame, _: list[str], mapie: Callable[..., tuple]
) -> np.ndarray:
    from skrub import TableVectorizer

    vectoriser = TableVectorizer()
    seen, later = vectoriser.fit_transform(X).to_numpy(), vectoriser.transform(new).to_numpy()
    bounds = np.column_stack(mapie(seen, y.to_numpy(), later, LEVEL))
    return bounds.clip(0 if y.min() >= 0 else -np.inf)


METHODS: dict[str, Method] = {
    "canet": canet,
    "canet_unread": partial(canet, read=False),
    "skrub_cv": partial(skrub, mapie=mapie_cv_plus),
    "skrub_cqr": partial(skrub, mapie=mapie_cqr),
}


def trial(method: Method, table: pd.DataFrame, target: str, texts: list[str], split: int) -> dict:
    test = np.random.default_rng(split).permutation(len(table)) < TEST_SHARE * len(table)
    X, y, started = table.drop(columns=target), table[target].astype(float), time.process_time()
    lower, upper = method(X[~test], y[~test], X[test], texts).T
    outside = np.maximum(lower - y[test], y[test] - upper).clip(0)
    return {
        "covered": (outside == 0).mean(),
        "score": np.mean(upper - lower + 2 * outside / (1 - LEVEL)) / y[~test].std(),
        "seconds": time.process_time() - started,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="*", default=list(METHODS), choices=METHODS)
    parser.add_argument("--splits", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--results", type=Path, default=Path("outputs/texts"))
    options, lines = parser.parse_args(), {}
    options.results.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for entry in pd.read_csv(options.folder / "index.csv").itertuples():
        table = pd.read_csv(options.folder / f"{entry.name}.csv.gz").dropna(subset=entry.target)
        for name, split in itertools.product(options.methods, options.splits):
            if not (path := options.results / f"{entry.name}-{name}-{split}.json").exists():
                figures = trial(METHODS[name], table, entry.target, entry.text.split(), split)
                path.write_text(json.dumps(figures))
            lines[entry.name, name, split] = json.loads(path.read_text())
    print(pd.DataFrame(lines).T.groupby(level=[0, 1]).mean().unstack().round(3).to_string())


if __name__ == "__main__":
    main()
