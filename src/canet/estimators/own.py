"""The user's own method, which needs no import of ours."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from canet import plugins
from canet.data.inputs import Inputs
from canet.data.schemes import ByUnit
from canet.errors import CaNetError, setting
from canet.estimators.base import TrainingRows
from canet.estimators.interface import IntervalMethod
from canet.observer import Training
from canet.predictions.intervals import Intervals

_CALLS = {"fit": "fit(X, y)", "predict_interval": "predict_interval(X, level)"}
_PROBED_ROWS = 100


@dataclass(frozen=True)
class OwnFit:
    method: Any
    knows_level: bool  # whether it was told the level when it was built or fitted
    probe: np.ndarray  # some validation rows


@dataclass(kw_only=True, eq=False, repr=False)
class OwnMethod(IntervalMethod[OwnFit]):
    """``spec`` builds an object with ``fit(X, y)`` and ``predict_interval(X, level)``."""

    spec: plugins.Spec

    def __post_init__(self) -> None:
        self.kind = str(self.spec["_target_"])  # type: ignore[misc]

    def check_settings(self) -> None:
        if isinstance(target := plugins.resolve(self.kind), type):
            self._require_methods(target)
        super().check_settings()

    def _require_methods(self, method: Any) -> None:
        for name, call in _CALLS.items():
            if not callable(getattr(method, name, None)):
                raise CaNetError(f"{self.kind} is no interval method; give it the method {call}")

    @contextmanager
    def _running(self, what: str) -> Iterator[None]:
        """The command line would take some errors for bad input, and show no traceback."""
        try:
            yield
        except CaNetError:
            raise
        except Exception as error:
            raise RuntimeError(
                f"{self.kind} raised {type(error).__name__} in {what}: {error}"
            ) from error

    def _call(self, method: Any, name: str, *arrays: np.ndarray, **offered: Any) -> Any:
        """It gets copies, and those of the ``offered`` that it names."""
        signature = inspect.signature(function := getattr(method, name))
        taken = {key: value for key, value in offered.items() if key in signature.parameters}
        try:
            signature.bind(*arrays, **taken)
        except TypeError as error:
            raise CaNetError(
                f"{self.kind}.{name} cannot be called: {error}; make it {_CALLS[name]}"
            ) from error
        with self._running(name):
            return function(*(array.astype(float) for array in arrays), **taken)

    def _fit(self, rows: TrainingRows, training: Training) -> OwnFit:
        seen = rows.take(rows.fold.train)
        offered = {
            "level": self.level,
            "random_state": training.seed,
            "groups": seen.scheme.units.copy() if isinstance(seen.scheme, ByUnit) else None,
            "sample_weight": seen.weight,
        }
        with self._running("its constructor"):
            method = plugins.build(self.spec, **offered)
        self._require_methods(method)
        taken = _parameters(plugins.resolve(self.kind)) | _parameters(method.fit)
        for name, key in (("groups", "data.group"), ("sample_weight", "data.weight")):
            if offered[name] is not None and name not in taken:
                raise CaNetError(
                    f"{self.kind} takes no {name}; give its fit a parameter of that name, or "
                    f"leave out {setting(key)}"
                )
        if "level" not in taken | _parameters(method.predict_interval):
            raise CaNetError(
                f"{self.kind} takes no level, so it cannot aim at {self.level:g}; give its "
                "constructor, fit or predict_interval a parameter of that name"
            )
        self._call(method, "fit", seen.features, seen.y, **offered)
        return OwnFit(method, "level" in taken, rows.features[rows.held_out][:_PROBED_ROWS])

    def check_level(self, level: float) -> None:
        super().check_level(level)
        if level != self.level and not self._follows(level):
            raise self._only_own_level()

    def _follows(self, level: float) -> bool:
        method, probe = self.state_.method, self.state_.probe
        asked = "level" in _parameters(method.predict_interval)
        if not asked or not getattr(method, "any_level", True):
            return False
        if not self.state_.knows_level:
            return True
        # One that was built for a level may still take the argument, and ignore or refuse it.
        try:
            own, other = (self._predict(probe, each)[:2] for each in (self.level, level))
        except RuntimeError:
            return False
        return not np.array_equal(own, other)

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        result = self._call(self.state_.method, "predict_interval", features, level=level)
        given = self._by_name(result)
        found = {name: self._numbers(name, given[name], len(features)) for name in given}
        lower, upper = found["lower"], found["upper"]
        if crossed := int((lower > upper).sum()):
            self._refuse(
                f"lower above upper in {crossed:,} of {len(lower):,} rows",
                "the two may be swapped, or need sorting",
            )
        coverage = found.get("coverage", np.full(len(lower), np.nan))
        if len(wrong := coverage[(coverage < 0) | (coverage > 1)]):
            self._refuse(f"the coverage {wrong[0]:g}", "return a probability from 0 to 1")
        return Intervals(lower, upper, found.get("prediction", (lower + upper) / 2), coverage)

    def _by_name(self, result: Any) -> dict[str, Any]:
        if hasattr(result, "_asdict"):
            result = result._asdict()
        elif isinstance(result, tuple | list) and len(result) <= len(Intervals._fields):
            result = dict(zip(Intervals._fields, result, strict=False))
        way_out = "return lower and upper in a dict, a DataFrame or a tuple"
        if not isinstance(result, Mapping | pd.DataFrame):
            if hasattr(result, "shape"):
                self._refuse(f"one array of shape {tuple(result.shape)}", way_out)
            self._refuse("None" if result is None else f"a {type(result).__name__}", way_out)
        given = {name: result[name] for name in Intervals._fields if result.get(name) is not None}
        if absent := [name for name in ("lower", "upper") if name not in given]:
            self._refuse(f"no {absent[0]}", way_out)
        return given

    def _numbers(self, name: str, given: Any, count: int) -> np.ndarray:
        way_out = "return one finite number for each row"
        try:
            values = np.array(given, dtype=float)
        except (TypeError, ValueError, RuntimeError):
            self._refuse(f"{name} as a {type(given).__name__} that is no array of numbers", way_out)
        if values.shape not in ((count,), (count, 1)):
            self._refuse(f"{name} of shape {values.shape} for {count:,} rows", way_out)
        if len(wrong := values[~np.isfinite(values)]):
            what = "NaN" if np.isnan(wrong[0]) else "an infinity"
            self._refuse(f"{what} as {name}, in {len(wrong):,} of {count:,} rows", way_out)
        return values.ravel()

    def _refuse(self, fault: str, way_out: str) -> NoReturn:
        raise CaNetError(f"{self.kind}.predict_interval returned {fault}; {way_out}")

    def _needs_table_order(self) -> bool:
        return True

    def _typical(self, rows: TrainingRows, drawn: Inputs) -> None:
        """Explaining takes thousands of predictions, and this method may be slow or random."""

    def why_unsaved(self) -> str:
        return f"{self.kind} is your own class, and a saved model holds no code"

    def _saved_settings(self) -> dict[str, Any]:
        raise CaNetError(f"{self.why_unsaved()}; save it in your own way")

    def resolved_settings(self, n_rows: int) -> dict[str, Any]:
        return {"trainer": None}

    def describe(self) -> list[str]:
        return [
            f"{self.kind} saw all but {len(self.validation_):,} training rows, which validate it."
        ]


def _parameters(function: Any) -> set[str]:
    return set(inspect.signature(function).parameters)
