"""The default model's time, memory and size as the rows grow. Each size has its own process."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

FEATURES, TEST_ROWS, BLOCK = 20, 100_000, 250_000


def table(rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Friedman's first function of five features, with noise that grows with a sixth."""
    rng = np.random.default_rng(seed)
    x = rng.random((rows, FEATURES))
    mean = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    y = mean + 10 * x[:, 3] + 5 * x[:, 4] + (0.5 + 2 * x[:, 5]) * rng.standard_normal(rows)
    return pd.DataFrame(x, columns=[f"x{n}" for n in range(FEATURES)], copy=False), y


def peak_megabytes(who: int) -> int:
    return round(resource.getrusage(who).ru_maxrss / (1e6 if sys.platform == "darwin" else 976.6))


def fit(rows: int, device: str, folder: Path) -> dict[str, float]:
    from canet import CaNetRegressor

    model, training = CaNetRegressor(trainer={"accelerator": device}), table(rows, 0)
    features, y = table(TEST_ROWS, 1)
    started = time.perf_counter()
    model.fit(*training)
    fitted = time.perf_counter()
    intervals = model.predict_interval(features)
    rate = TEST_ROWS / (time.perf_counter() - fitted)
    model.save(folder)
    return {
        "rows": rows,
        "fit seconds": round(fitted - started),
        "rows predicted a second": round(rate),
        "peak MB": peak_megabytes(resource.RUSAGE_SELF),
        "model MB": round(sum(path.stat().st_size for path in folder.iterdir()) / 1e6),
        "coverage": round(((intervals["lower"] <= y) & (y <= intervals["upper"])).mean(), 4),
        "width": round((intervals["upper"] - intervals["lower"]).mean(), 3),
    }


def forecast(n_series: int, periods: int = 200, horizon: int = 13) -> str:
    """Weekly series of all sizes, each a wandering level with a yearly wave and noise."""
    from canet import CaNetRegressor

    rng, weeks = np.random.default_rng(0), np.arange(periods + horizon)[:, None]
    waves = 0.3 * np.sin(2 * np.pi * (weeks / 52 + rng.random(n_series)))
    walks = 0.02 * rng.standard_normal(waves.shape).cumsum(0)
    y = rng.poisson(np.exp(rng.uniform(1, 6, n_series) + waves + walks)).ravel()
    week = pd.date_range("2020-01-06", periods=len(weeks), freq="7D").repeat(n_series)
    X = pd.DataFrame({"week": week, "item": np.tile(np.arange(n_series), len(weeks))})
    columns, known = {"time": "week", "series": ["item"], "horizon": horizon}, periods * n_series
    started = time.perf_counter()
    model = CaNetRegressor(level=0.9, shape="even", columns=columns).fit(X[:known], y[:known])
    seconds, rows = time.perf_counter() - started, model.predict_interval(X[known:])
    held = ((rows["lower"] <= y[known:]) & (y[known:] <= rows["upper"])).mean()
    started = time.perf_counter()
    model.predict_totals(X[known:])
    return (
        f"{n_series:,} series of {periods} periods: {seconds:.0f} s to fit, "
        f"{time.perf_counter() - started:.0f} s for the total of {len(rows):,} rows, "
        f"{peak_megabytes(resource.RUSAGE_SELF):,} MB at the peak, coverage {held:.3f}"
    )


def write_receipts(path: Path, rows: int, products: int = 200, days: int = 730) -> None:
    """Products of all sizes, sold from eight to eight."""
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, products + 1)
    seconds = np.sort(86_400 * rng.integers(days, size=rows) + rng.integers(28_800, 72_000, rows))
    product = rng.choice(products, rows, p=shares / shares.sum())
    pd.DataFrame(
        {
            "receipt": np.arange(rows),
            "sold_at": pd.Timestamp("2023-01-02") + pd.to_timedelta(seconds, unit="s"),
            "product": np.char.add("P", product.astype(str)),
            "customer": rng.integers(50_000, size=rows),
            "units": 1 + rng.poisson(1, rows),
        }
    ).to_csv(path, index=False)


def command_seconds(folder: str, *overrides: str) -> float:
    run = Path(__file__).resolve().parents[1] / "run.py"
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, run, *overrides], check=True, cwd=folder, stdout=subprocess.DEVNULL
    )
    return time.perf_counter() - started


def from_receipts(rows: int) -> str:
    """The whole command, from the file to the report."""
    with tempfile.TemporaryDirectory() as folder:
        write_receipts(Path(folder, "receipts.csv"), rows)
        keys = "path=receipts.csv target=units time=sold_at series=[product] every=day horizon=14"
        seconds = command_seconds(folder, "data=table", *(f"data.{key}" for key in keys.split()))
    return (
        f"{rows:,} receipts, summed by day and fitted: {seconds:.0f} s, "
        f"{peak_megabytes(resource.RUSAGE_CHILDREN):,} MB at the peak"
    )


def with_text(rows: int, words: int) -> str:
    """Words are drawn by Zipf's law from 50,000, and each moves the outcome a little."""
    from canet import CaNetRegressor

    (features, y), rng = table(rows, 0), np.random.default_rng(0)
    letters = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (50_000, 7))
    known, odds = np.array(list(map("".join, letters)), dtype=object), 1 / np.arange(1, 50_001)
    drawn = rng.choice(len(known), (rows, 100), p=odds / odds.sum())
    y = y + rng.normal(0, 0.2, len(known))[drawn].sum(1)
    if words:
        features["text"] = list(map(" ".join, known[drawn[:, :words]]))
    started = time.process_time()
    model = CaNetRegressor().fit(features, y)
    seconds, held_out = time.process_time() - started, model.validation_
    return (
        f"{rows:,} rows with {words} words each: {seconds:.0f} s to fit, "
        f"{peak_megabytes(resource.RUSAGE_SELF):,} MB at the peak, "
        f"width {(held_out['upper'] - held_out['lower']).mean():.2f}"
    )


def predict_file(rows: int, model: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "new.csv").open("wb") as file:
            for start in range(0, rows, BLOCK):
                block = table(min(BLOCK, rows - start), 2 + start)[0].round(5)
                options = pyarrow.csv.WriteOptions(include_header=start == 0)
                pyarrow.csv.write_csv(pa.Table.from_pandas(block), file, options)
        seconds = command_seconds(
            folder, "task=predict", f"load={model.resolve()}", "input=new.csv"
        )
    return (
        f"task=predict, {rows:,} rows of CSV: {seconds:.0f} s, {rows / seconds:,.0f} rows a "
        f"second, {peak_megabytes(resource.RUSAGE_CHILDREN):,} MB at the peak"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="*", type=int, default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--csv-rows", type=int, default=5_000_000, help="for the last model")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--series", type=int, default=5_000, help="to forecast; 0 for none")
    parser.add_argument("--text-rows", type=int, default=100_000, help="0 for none")
    parser.add_argument("--receipts", type=int, default=1_000_000, help="to sum; 0 for none")
    options = parser.parse_args()
    model, results = Path("outputs/scale/model"), []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for rows in options.rows:
            results.append(pool.submit(fit, rows, options.device, model).result())
            print(results[-1], file=sys.stderr)
        print(pd.DataFrame(results).to_string(index=False), flush=True)
        if options.csv_rows:
            print(pool.submit(predict_file, options.csv_rows, model).result())
        if options.series:
            print(pool.submit(forecast, options.series).result())
        if options.receipts:
            print(pool.submit(from_receipts, options.receipts).result())
        for words in (0, 100) if options.text_rows else ():
            print(pool.submit(with_text, options.text_rows, words).result())


if __name__ == "__main__":
    main()
