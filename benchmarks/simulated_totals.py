"""Forecast totals of simulated series, whose true distribution is known."""

import warnings

import numpy as np
import pandas as pd
from scipy.stats import norm

from canet import CaNetRegressor

LEVEL, HORIZON = 0.9, 13


def forecaster(values: np.ndarray, days: int) -> tuple[CaNetRegressor, pd.DataFrame]:
    """Fitted on ``(periods, series)`` but for the last horizon, whose rows it also gives."""
    periods, n_series = values.shape
    time = pd.date_range("2020-01-06", periods=periods, freq=f"{days}D").repeat(n_series)
    X = pd.DataFrame({"time": time, "item": np.tile(np.arange(n_series), periods)})
    columns = {"time": "time", "series": ["item"], "horizon": HORIZON}
    model, known = CaNetRegressor(level=LEVEL, shape="even", columns=columns), -HORIZON * n_series
    return model.fit(X[:known], values.ravel()[:known]), X[known:]


def independent(weeks: int, n_series: int = 5_000) -> dict[str, float]:
    """The total of all series, each of which is a fixed level and normal noise of sd 10."""
    rng = np.random.default_rng(0)
    values = rng.uniform(50, 150, n_series) + rng.normal(0, 10, (weeks + HORIZON, n_series))
    model, new = forecaster(values, 7)
    total = model.predict_totals(new).iloc[0]
    true_width = 2 * norm.ppf((1 + LEVEL) / 2) * 10 * np.sqrt(len(new))
    return {"weeks": weeks, "times the true width": (total["upper"] - total["lower"]) / true_width}


def sparse(share: float, n_series: int = 400, days: int = 365) -> dict[str, float]:
    """Each series' total. On that ``share`` of the days it sells two units on average."""
    rng, shape = np.random.default_rng(0), (days + HORIZON, n_series)
    values = (rng.random(shape) < share) * (1 + rng.poisson(1, shape))
    model, new = forecaster(values, 1)
    totals, sold = model.predict_totals(new, by=["item"]), values[-HORIZON:].sum(0)
    sold = sold[totals["item"].astype(int)]
    return {
        "share of days": share,
        "times the expected total": totals["prediction"].mean() / (2 * share * HORIZON),
        "held": ((totals["lower"] <= sold) & (sold <= totals["upper"])).mean(),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for trial, sizes in ((independent, (200, 60)), (sparse, (0.02, 0.05, 0.1, 0.3))):
        print(pd.DataFrame(map(trial, sizes)).round(3).to_string(index=False), flush=True)
