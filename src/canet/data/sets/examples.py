"""The tables of the README and the tutorials. All are simulated: no row describes a real thing."""

import numpy as np
import pandas as pd

_PRICE_BY_TOWN = {"Ashford": 2_400, "Brook": 3_000, "Cliffside": 4_400, "Dunmore": 1_900}  # per m²
# What a phrase does to the price, and how much less sure it makes it. Both are shares.
_PHRASES = {
    "with a new kitchen": (0.06, 0.0),
    "with a view of the lake": (0.15, 0.05),
    "beside a busy road": (-0.10, 0.0),
    "in need of renovation": (-0.22, 0.13),
    "close to schools": (0.0, 0.0),
    "with a cellar": (0.0, 0.0),
}
_MOODS = ("Bright", "Quiet", "Cosy", "Spacious", "Charming", "Modern")
_KINDS = ("cottage", "terraced house", "family home", "bungalow", "town house")
_STORES, _WEEKS = 20, 156


def houses(rows: int, seed: int) -> pd.DataFrame:
    """Prices are the less sure for old houses, and for some that the description tells apart."""
    rng = np.random.default_rng(seed)
    town = pd.Series(rng.choice(list(_PRICE_BY_TOWN), rows))
    area = rng.lognormal(np.log(110), 0.3, rows).round()
    built = (2024 - rng.gamma(2, 20, rows)).clip(1850).astype(int)
    garden = rng.random(rows) < 0.6
    said = rng.random((rows, len(_PHRASES))) < 0.2
    effect, doubt = (said @ np.array(list(_PHRASES.values()))).T
    noise = (0.035 + 0.07 * (built < 1950) + doubt) * rng.standard_normal(rows)
    change = effect + 0.05 * garden + 0.001 * (built - 1990) + noise
    openings = zip(rng.choice(_MOODS, rows), rng.choice(_KINDS, rows), said, strict=True)
    return pd.DataFrame(
        {
            "town": town,
            "area": area.astype(int),
            "rooms": (area / 28 + rng.normal(0, 0.6, rows)).round().clip(1).astype(int),
            "built": built,
            "garden": np.where(garden, "yes", "no"),
            "description": [
                f"{mood} {kind} {', '.join(np.array(list(_PHRASES))[own])}".strip()
                for mood, kind, own in openings
            ],
            "price": (town.map(_PRICE_BY_TOWN) * area * np.exp(change)).round(-2).astype(int),
        }
    )


def sales(seed: int) -> pd.DataFrame:
    """Each store has a size, a yearly season and a slow drift. All share each week's luck."""
    rng = np.random.default_rng(seed)
    size = rng.lognormal(np.log(200), 0.6, _STORES)
    season = np.sin(2 * np.pi * np.arange(_WEEKS)[:, None] / 52) * rng.uniform(0.1, 0.3, _STORES)
    drift = rng.normal(0, 0.015, (_WEEKS, _STORES)).cumsum(axis=0)
    units = rng.poisson(size * np.exp(season + drift + rng.normal(0, 0.03, (_WEEKS, 1))))
    store = np.tile(np.arange(_STORES), _WEEKS)
    weeks = pd.date_range("2023-01-02", periods=_WEEKS, freq="7D").strftime("%Y-%m-%d")
    return pd.DataFrame(
        {
            "week": weeks.repeat(_STORES),
            "store": [f"S{number + 1:02d}" for number in store],
            "region": np.array(["north", "south", "east", "west"])[store % 4],
            "units": units.ravel(),
        }
    )


def example_tables() -> dict[str, tuple[str, pd.DataFrame]]:
    """Each by its file's name, with what it holds."""
    later = houses(400, seed=2)
    later["price"] = (1.12 * later["price"]).round(-2).astype(int)
    return {
        "houses.csv": ("sold houses, with a description in words", houses(1_500, seed=0)),
        "new_houses.csv": ("houses with no price yet", houses(400, seed=1).drop(columns="price")),
        "later_houses.csv": ("houses sold after prices rose by 12%", later),
        "sales.csv": (f"weekly sales of {_STORES} stores over three years", sales(seed=0)),
    }
