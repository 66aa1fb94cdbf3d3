"""What a series' latest values say of its next ones, on the series' own level and scale."""

import math
from typing import Any, NamedTuple

import numpy as np

from canet.forecasting.means import changes_over, fading_mean, moving_mean

# The history's inputs in their order, each with the number of its columns.
_COLUMNS = {
    "step": 1,
    "difficulties": 9,
    "share repeated": 1,
    "share of zeros": 1,
    "distance to zero": 1,
    "long scale": 1,
    "ahead": 1,
    # From here on, an input changes its sign if the series is turned upside down.
    "long level": 1,
    "forecasts": 5,
    "season": 5,
    "local": 1,
    "recent level": 1,
    "turns": 30,
    "further": 0,  # and the long cycle's, and other columns'
}
ROUGHNESSES = 6  # the leading difficulties, which are each a mean size of changes
_MEMORIES = (0.2, 1.5, 4, 10, 30, 1e3)  # of the smoothed levels, in periods
_MOST = 100  # scales, at which an input is cut


def place(name: str) -> int:
    """Of that input's first column, among the history's."""
    return sum(list(_COLUMNS.values())[: list(_COLUMNS).index(name)])


def places(name: str) -> slice:
    return slice(place(name), place(name) + _COLUMNS[name])


class Cycles(NamedTuple):
    horizon: int
    season: int
    long: int  # the periods in a longer cycle, such as a year of days; or 0

    @property
    def window(self) -> int:
        """Whole seasons, which every input but those of the long cycle is made from."""
        seasons = max(math.ceil(120 / self.season), min(14, 350 // self.season), 3)
        return self.season * max(seasons, math.ceil(2 * self.horizon / self.season))

    @property
    def reach(self) -> int:
        """How many periods of history a forecast reads."""
        return max(self.window, 2 * self.long + 3 * self.season) if self.long else self.window


def frames(window: np.ndarray, season: int, pooled: np.ndarray) -> np.ndarray:
    """``(paths, 2)``: the last season's mean, and the size of a typical seasonal change.

    ``pooled`` is the mean and the spread of all series, for one that has too little of its own.
    """
    level = fading_mean(window[:, -max(season, 4) :], empty=pooled[:, 0])
    changes, count = np.abs(changes_over(window, season)), (~np.isnan(window)).sum(1)
    size = fading_mean(np.abs(window))
    # With less than two seasons, the spread stands in for the seasonal change.
    spread = fading_mean(np.abs(window - level[:, None])) + size / (count + 1)
    own = (fading_mean(changes, max(season, 8)) + fading_mean(changes)) / 2
    weight = (~np.isnan(changes)).sum(1) ** 2
    scale = np.maximum((weight * own + 4 * spread) / (weight + 4), 0.03 * spread + 1e-4 * size)
    # With each period of zeros, the other series' size says less of this one's.
    unknown = np.maximum(pooled[:, 1] * 0.5**count, 0.05 * pooled[:, 1].clip(max=1))
    return np.column_stack([level, np.where(scale > 0, scale, unknown)])


def lag_inputs(
    history: np.ndarray,
    frame: np.ndarray,
    path: np.ndarray,
    step: np.ndarray,
    cycles: Cycles,
    start: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """A simple local forecast in the path's frame, and inputs that are relative to it.

    ``history`` is ``(paths, cycles.reach)``. Each row is ``step`` periods past its path's end.
    ``start`` is a better forecast by smoothing than the one that is made here.
    """
    (horizon, season, long), (level, scale) = cycles, frame.T[:, :, None]
    whole = (history - level) / scale
    z, zero = whole[:, -cycles.window :], -level / scale
    phase, ahead = (step - 1) % season, np.minimum(step, horizon)

    def by_place(values: np.ndarray) -> np.ndarray:
        return values.reshape(len(z), -1, season).swapaxes(1, 2)

    # The season's shape: as recent differences from the trend, and as shares of it for longer.
    trend = moving_mean(z, season)
    recent, steady = (fading_mean(by_place(z - trend), memory) for memory in (2, 12))
    positive = (np.nan_to_num(z - zero) >= 0).all(1, keepdims=True) & (zero < 0)
    above_zero = fading_mean(by_place(trend - zero), 5, 1).clip(1e-6)
    shares = fading_mean(by_place(z - trend), 5) / above_zero
    shape = np.where(positive, -zero * shares, steady)
    adjusted = z - np.tile((shape + recent) / 2, cycles.window // season)
    levels = np.column_stack([fading_mean(adjusted, memory) for memory in _MEMORIES])[path]
    plain = np.column_stack([fading_mean(z, memory) for memory in _MEMORIES[:3]])[path]
    yearly = changes_over(z, season)
    drifts = np.column_stack([fading_mean(yearly, memory) for memory in (0.2, 3, 12, 1e3)])[path]

    same = by_place(z)[path, phase]  # (rows, seasons)
    usual = fading_mean(same, 4)
    filled = np.where(np.isnan(same), usual[:, None], same)
    long_level = fading_mean(z)
    long_scale = np.sqrt(fading_mean((z - long_level[:, None]) ** 2, empty=1))

    def roughness(values: np.ndarray, lag: int, memory: float) -> np.ndarray:
        return fading_mean(np.abs(changes_over(values, lag)), memory, 1)[path]

    # Smoothing suits a noisy series, and last season's value one that repeats itself closely.
    smoothed = shape[path, phase] + np.where(ahead <= season / 2, levels[:, 1], levels[:, 2])
    # A random walk's changes double over four times the span, and its last value is its level.
    span = max(horizon // 4, 1)
    wanders = roughness(adjusted, 4 * span, 1e3) / (roughness(adjusted, span, 1e3) + 1e-30)
    smoothed += ((wanders - 1.25) / 0.6).clip(0, 1) * (shape[path, phase] + levels[:, 0] - smoothed)
    seasons = np.ceil(ahead / season)
    repeated = filled[:, -1] + drifts[:, 2] * np.sqrt(seasons)
    rough, ragged = (
        roughness(adjusted, max(season // 2, 1), 60),
        roughness(yearly, max(season // 2, 1), 60),
    )
    share = rough**4 / (rough**4 + 3 * ragged**4 + 1e-30) * (season > 1)
    start = smoothed if start is None else start
    local = start + share * (repeated - start)

    difficulties = [
        roughness(adjusted, 1, 6),
        roughness(adjusted, 1, 60),
        roughness(adjusted, max(horizon // 2, 2), 60),
        ragged,
        fading_mean(np.abs(changes_over(same, 1)), 6, 1),
        fading_mean(np.abs(yearly), max(season / 2, 3), 1)[path],
        np.abs(local - zero[path, 0]),
        np.abs(levels[:, 1] - levels[:, 3]),
        (~np.isnan(z)).mean(1)[path],
    ]
    forecasts = [filled[:, -1], usual, np.median(filled[:, -5:], 1), levels[:, 0], levels[:, 3]]
    turns = [
        *(levels - levels[:, [2]])[:, [0, 1, 3, 4, 5]].T,
        plain[:, 0] - levels[:, 2],
        *drifts.T,
    ]
    profiles = [profile[path, phase] - shape[path, phase] for profile in (recent, steady)]
    named = {
        "step": [np.log(ahead + 0.05)],
        "difficulties": [np.log(size + 0.05) for size in difficulties],
        "share repeated": [share],
        "share of zeros": [fading_mean(np.where(np.isnan(z), np.nan, z == zero), 20)[path]],
        "distance to zero": [np.arcsinh(zero[path, 0])],
        "long scale": [np.log(long_scale[path] + 0.3)],
        "ahead": [(ahead - 0.8) / horizon],  # The first step's error is the least, but not nothing.
        "long level": [long_level[path] - local],
        "forecasts": [each - local for each in forecasts],
        "season": [filled[:, -2] - local, repeated - smoothed, *profiles, shape[path, phase]],
        "local": [local],
        "recent level": [plain[:, 2] - levels[:, 2]],
        # A ridge can then let the latest values fade, and a trend grow, with the step.
        "turns": [each * by for each in turns for by in (1, 1 / ahead, ahead / horizon)],
        "further": _long_cycle(whole, path, step, cycles, local) if long else [],
    }
    inputs = [column for name in _COLUMNS for column in named[name]]
    return local, np.column_stack(inputs).clip(-_MOST, _MOST).astype(np.float32)


def _long_cycle(
    whole: np.ndarray, path: np.ndarray, step: np.ndarray, cycles: Cycles, local: np.ndarray
) -> list[np.ndarray]:
    """How the series went on from the same point of the last two long cycles."""
    _, season, long = cycles

    def at(periods: np.ndarray, offsets: Any) -> np.ndarray:
        """The mean at these offsets from each row's period, which is counted from the origin."""
        cells = whole.shape[1] - 1 + periods[:, None] + np.asarray(offsets)
        known = (cells >= 0) & (cells < whole.shape[1])
        return fading_mean(
            np.where(known, whole[path[:, None], cells * known], np.nan), empty=np.nan
        )

    inputs, around = [], np.arange(-season, season + 1)
    for lag in (long, 2 * long):
        target = (step - 1) % long + 1 - lag
        start = at(np.full(len(step), -lag), range(1 - season, 1))
        then, nearby = at(target, [0]), at(target, around)
        inputs += [then - local, then - start - local, nearby - start, nearby - local]
    # Holidays keep their date where the cycle keeps the weekday.
    for lag in (long, long + 1, long + 2):
        target = (step - 1) % long + 1 - lag
        inputs.append(at(target, [0]) - at(target, season * np.array([-2, -1, 1, 2])))
    return [np.nan_to_num(each) for each in inputs]


def past_inputs(history: np.ndarray, path: np.ndarray, season: int) -> np.ndarray:
    """Of a column that is known up to the origin: its latest values against its usual ones."""
    centred = history - fading_mean(history)[:, None]
    z = centred / (np.sqrt(fading_mean(centred**2)) + 1e-300)[:, None]
    latest = [*np.nan_to_num(z[:, -3:]).T, fading_mean(z[:, -max(season, 4) :])]
    return np.column_stack(latest)[path].astype(np.float32)
