"""The default model."""

import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from canet import limits
from canet.data.schemes import FOLDS, FromOrigins, Rows, chunks
from canet.data.tables.novelty import Novelty
from canet.data.tables.roles import group_cells, moments, units
from canet.data.tables.rules import match_column
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError, CaNetWarning, require_choice, require_number
from canet.estimators.base import TrainingRows
from canet.estimators.interface import IntervalMethod
from canet.evaluation.background import Background, draw
from canet.evaluation.explanations import HISTORY, Ownership, unused_name
from canet.forecasting.history import History
from canet.forecasting.origins import as_forecasts
from canet.forecasting.pretrained import INPUTS, Pretrained, PretrainedLearner, check_pretrained
from canet.model.calibration.ladder import MOST_MISS
from canet.model.calibration.strata import Strata
from canet.model.default import DefaultModel, Plan, fit_default
from canet.model.features.category_means import CategoryMeans
from canet.model.features.step import FeatureStep, choose_steps
from canet.model.features.text import TextReading
from canet.model.learners.given import given_learners
from canet.model.learners.learner import Learner
from canet.model.recipe import Recipe
from canet.observer import Training
from canet.predictions.adaptation import Adaptation
from canet.predictions.calibration import SHAPES
from canet.predictions.choice import Choice
from canet.predictions.conformal import calibration_split, require_calibration_rows
from canet.predictions.distribution import Distribution
from canet.predictions.intervals import Intervals
from canet.predictions.support import Support
from canet.predictions.tolerance import Tolerance
from canet.predictions.totals import Ties, label_numbers
from canet.training.settings import check_network


@dataclass(kw_only=True, eq=False, repr=False)
class CaNetRegressor(IntervalMethod[DefaultModel]):
    """Narrow intervals that hold ``level``, each with the probability that it is right.

    It is a scikit-learn regressor. Its prediction is a weighted mean of several learners, which is
    called the blend.

    Args:
        level: The share of outcomes that the intervals should hold.
        random_state: Seeds the folds, the networks and the trees.
        calibration: ``"cross"`` learns from every row and holds the level closely. ``"split"`` sets
            some rows aside, for an exact finite-sample guarantee.
        calibration_share: The share of the rows that ``"split"`` sets aside.
        trees: Whether a forest and boosted trees join the Gaussian process or the network.
        support: Whether to keep bounds non-negative, or whole, if every training outcome is.
        minimum, maximum: Known limits of the target.
        lambda1, lambda2, lambda3: In the paper's loss, the weight of misses, the weight of the
            coverage estimate, and how sharply a hit is told from a miss. If None, lambda1 and
            lambda3 follow from the data, and lambda2 is 1e-5.
        members: How often the five folds are drawn; if None, twice up to 20,000 rows, then once.
        learners: scikit-learn regressors to add to the blend. Each is cloned for every fold. A
            model that has them can be pickled, but not saved.
        shape: ``"balanced"`` is the narrowest on average in which no row is planned to miss more
            than 1.5 times too often. ``"even"`` gives every row the level, with equal tails.
            ``"narrowest"`` is the narrowest on average, and may give up on hard rows.
        by: Columns in each combination of whose values the level must hold.
        effort: ``"normal"``, or ``"quick"``, which fits several times as fast for slightly wider
            intervals.
        pretrained: A Chronos model's hub name or folder, to join the blend. It needs a horizon.
        trainer: Arguments of Lightning's Trainer, such as ``{"accelerator": "gpu"}``.
        columns: How to read the table's columns, such as ``{"categories": ["zip"]}`` or
            ``{"time": "week", "series": ["store"], "horizon": 8}``. Each entry means what the
            config key ``data.NAME`` means: ``drop``, ``numbers``, ``categories``, ``dates``,
            ``texts``, ``missing``, ``decimal``, ``dayfirst``, ``yearfirst``, ``earliest_year``,
            ``copies``, ``group``, ``time``, ``time_format``, ``horizon``, ``series``, ``past``,
            ``season``, ``weight`` and ``forecast``.
    """

    calibration: str = "cross"
    calibration_share: float = 0.2
    trees: bool = True
    support: bool = True
    minimum: float | None = None
    maximum: float | None = None
    lambda1: float | None = None
    lambda2: float | None = None
    lambda3: float | None = None
    members: int | None = None
    learners: list[Any] | None = None
    shape: str = "balanced"
    by: list[str] | str | None = None
    effort: str = "normal"
    pretrained: str | os.PathLike[str] | None = None

    kind = "canet"
    state_type = DefaultModel
    distributional = forecasts = reads_text = True
    feature_steps: ClassVar[Sequence[type[FeatureStep]]] = (CategoryMeans, TextReading)

    def _lambdas(self) -> dict[str, float]:
        given = {"lambda1": self.lambda1, "lambda2": self.lambda2, "lambda3": self.lambda3}
        return {name: value for name, value in given.items() if value is not None}

    def check_settings(self) -> None:
        """Raise ``CaNetError`` for an impossible setting, before any data is read."""
        super().check_settings()
        check_network(**self._lambdas())
        require_choice("calibration", self.calibration, ("cross", "split"))
        require_number("calibration_share", self.calibration_share, 0, 1, strict=True)
        require_choice("shape", self.shape, SHAPES)
        require_choice("effort", self.effort, ("normal", "quick"))
        require_choice("trees", self.trees, (True, False))
        require_choice("support", self.support, (True, False))
        if not isinstance(self.learners, list | tuple | None):
            raise CaNetError("learners must be a list of regressors")
        for learner in self.learners or []:
            if not hasattr(learner, "fit") or isinstance(learner, type):
                raise CaNetError(
                    f"learners must be regressors with fit and predict, not {learner!r}"
                )
        if self.pretrained is not None:
            check_pretrained(self.pretrained)
        if self.members is not None:
            require_number("members", self.members, 1, limits.MAX_MEMBERS // FOLDS, whole=True)
        if self.minimum is not None:
            require_number("minimum", self.minimum, -math.inf)
        if self.maximum is not None:
            require_number("maximum", self.maximum, Support(self.minimum).low, strict=True)

    def _held_out(self, rows: Rows) -> np.ndarray:
        if self.calibration == "cross":
            count, counted = rows.calibration_count()
            require_calibration_rows(count, self.level, counted)
            return np.zeros(len(rows), dtype=bool)
        rows.scheme.check(split_calibration=True)
        held_out = calibration_split(rows, self.calibration_share, self.level, self.shape == "even")
        if len(np.unique(rows.scheme.units[~held_out])) < 2 * FOLDS:
            raise CaNetError("too few rows are left to train on; lower model.calibration_share")
        return held_out

    def _by(self) -> list[str]:
        return [] if self.by is None else [str(name) for name in np.ravel(self.by)]

    def _fit(self, rows: TrainingRows, training: Training) -> DefaultModel:
        support, (seen, aside) = Support(self.minimum, self.maximum), rows.fold
        support.require(rows.y)
        if self.support:
            support = Support.infer(rows.y[seen], self.minimum, self.maximum)
        encoder, scale = self.schema_.encoder, self.schema_.scale
        table = rows.table if len(rows) == len(rows.table) else rows.table.iloc[rows.position]
        history = self._history(table, rows.y)
        steps, step_values = choose_steps(self.feature_steps, table, encoder, rows, seen)
        read = [step.column for step in steps if isinstance(step, TextReading)]
        encoder = encoder.reading_texts(read, "that did not help on held-out rows")
        self.schema_ = replace(self.schema_, encoder=encoder)
        strata = Strata.learn(table, self._by(), encoder) if self._by() else None
        stratum = strata.numbers(table, encoder) if strata else None
        rows = replace(rows, stratum=stratum, step_values=step_values)
        own: Rows = rows.take(seen)
        recipe = Recipe(len(seen), self.members, self.effort == "quick")
        learners = given_learners(encoder, self.learners or [])
        if history:
            own, seen, recipe = as_forecasts(own, table, history, encoder, recipe)
            scale = Scale.fit(own.relative().y)
        if history and history.pretrained:
            learners.append(
                PretrainedLearner(history.pretrained.name, own.features.shape[1] - INPUTS)
            )
        asked = self.trees, learners, steps, self.level, self.shape, self._lambdas()
        plan = Plan(*asked, scale, support, encoder, strata, history)
        model = fit_default(own, plan, recipe, training)
        model = replace(model, rows=rows.position[seen[model.rows]])
        model = model.calibrated_on(rows.take(aside)) if len(aside) else model
        self.background_ = _drawn_background(model, own)
        if message := model.small_strata():
            warnings.warn(message, CaNetWarning, stacklevel=3)
        return model

    def _history(self, table: pd.DataFrame, y: np.ndarray) -> History | None:
        rules = self.schema_.encoder.rules
        if self.pretrained and not rules.horizon:
            raise CaNetError("model.pretrained forecasts series; set data.horizon, or leave it out")
        if not rules.horizon:
            return None
        if rules.forecast:
            raise CaNetError(
                "with data.horizon, leave out data.forecast; its column is read as known ahead"
            )
        history = History.fit(table, y, self.schema_.encoder)
        if not self.pretrained:
            return history
        return replace(
            history, pretrained=Pretrained.find(os.fspath(self.pretrained), history.cycles)
        )

    @cached_property
    def validation_(self) -> pd.DataFrame:
        """Intervals for training rows, each made without that row's outcome.

        It is a DataFrame with ``y`` and the columns of ``predict_interval``, indexed by position in
        the training table. A loaded model has it too.
        """
        return self._out_of_fold()

    def _validate(self, rows: TrainingRows) -> pd.DataFrame:
        return self._out_of_fold()

    def _out_of_fold(self, within: Any = None, accept: float | None = None) -> pd.DataFrame:
        model, estimate = self.state_, self.state_.coverage
        choice = self._choice(accept, within, model.calibration.level, "both")
        found = replace(choice, adaptation=None).columns(estimate.held_out)
        table = pd.DataFrame({"y": estimate.y} | found, index=model.rows)
        if model.history:  # Any of a row's origins, or the shortest steps would stand for all.
            table = table.sample(frac=1, random_state=0).sort_index(kind="stable")
        # Else a row that several backtests forecast is shown from the latest origin before it.
        return table[~table.index.duplicated(keep="last")]

    def _features(self, table: pd.DataFrame) -> tuple[np.ndarray, Novelty]:
        features, novelty = super()._features(table)
        model, encoder, stratum = self.state_, self.schema_.encoder, None
        if model.strata:
            stratum = model.strata.numbers(table, encoder)
            novelty.add(
                Novelty.count(0, {"stratum": dict.fromkeys(model.strata.names, stratum == 0)})
            )
        step_values = [step.read(table, encoder) for step in model.steps]
        if not model.history:
            return model.inputs(features, step_values, stratum), novelty
        found = model.history.read(table, encoder, novelty)
        features = found.after(features, encoder.inputs_of(model.history.time).start)
        return np.hstack([model.inputs(features, step_values, stratum), found.frame]), novelty

    def _ownership(self, table: pd.DataFrame, n_inputs: int) -> Ownership:
        model, encoder, plain = (
            self.state_,
            self.schema_.encoder,
            super()._ownership(table, n_inputs),
        )
        stepped = []
        with warnings.catch_warnings(action="ignore", category=CaNetWarning):  # given already
            for step in model.steps:  # Only a step's answer shows how many inputs it adds.
                stepped += [step.column] * step.transform(step.read(table[:1], encoder)).shape[1]
        history = [unused_name(HISTORY, plain.names)] if model.history else []
        frame = history * 3
        lags = history * (n_inputs - len(plain.owners + stepped + frame) - bool(model.strata))
        before = plain.owners + lags + stepped
        return Ownership(plain.names + history, before + frame, model.strata, len(before))

    def future_rows(self) -> pd.DataFrame:
        """List each series' next ``horizon`` periods, for a model that was fitted with a horizon.

        Returns:
            A DataFrame with the series' columns and the time. Add any columns that are known ahead,
            and pass it to ``predict_interval``.
        """
        check_is_fitted(self)
        if not self.state_.history:
            raise CaNetError("only a model that was fitted with data.horizon has future rows")
        return self.state_.history.future_rows(self.schema_.encoder)

    def _in_history(self, table: pd.DataFrame, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not (history := self.state_.history):
            return super()._in_history(table, y)
        series, periods, _ = history.places(table, self.schema_.encoder)
        return periods <= history.origins(series), history.at(series, periods)[0] == y

    def _with_history(self, table: pd.DataFrame, y: np.ndarray) -> None:
        if history := self.state_.history:
            history = history.extended(table, y, self.schema_.encoder).trimmed()
            self.state_ = replace(self.state_, history=history)

    def _windows(self, table: pd.DataFrame) -> list[np.ndarray]:
        if not (history := self.state_.history):
            return super()._windows(table)
        periods = history.places(table, self.schema_.encoder).periods
        numbers = (periods - history.end - 1).clip(0) // history.horizon
        return [np.flatnonzero(numbers == number) for number in np.unique(numbers)]

    def unencoded_columns(self) -> list[str]:
        """List the columns that new rows must have, though they are no features.

        Returns:
            Their names.
        """
        names, history = self.state_.strata.names if self.state_.strata else [], self.state_.history
        names = list(dict.fromkeys(names + (history.columns[: history.n_keys] if history else [])))
        return [name for name in names if name in self.schema_.encoder.left_out]

    def _predict_side(
        self, features: np.ndarray, level: float, side: str, adaptation: Adaptation | None
    ) -> Intervals:
        distribution = self.state_.updated(features, adaptation, *[level] * (side == "both"))
        return self.state_.coverage.intervals(distribution, level, side)

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        return self._predict_side(features, level, "both", None)

    def _choice(self, accept: Any, within: Any, level: float, side: str, X: Any = None) -> Choice:
        tolerance = None
        if within is not None and X is not None:
            tolerance = Tolerance.read(within, self._new_table(X), self.schema_.encoder.rules)
        elif within is not None:
            tolerance = Tolerance.fixed(within) or Tolerance(np.empty(0))
        adaptation = self.updates_.adaptation if self.updates_ else None
        return Choice(self.state_, adaptation, level, side, tolerance, accept)

    def _median(self, features: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [self.state_.distribution(features[at]).quantile(0.5) for at in chunks(len(features))]
        )

    def _distribution(self, features: np.ndarray) -> Distribution:
        return self.state_.updated(features, self.updates_.adaptation if self.updates_ else None)

    def check_totals(self) -> None:
        """Raise ``CaNetError`` if the model is not fitted, or lacks what totals need."""
        check_is_fitted(self)
        if not self.state_.copula:
            raise CaNetError("this model was saved before CaNet gave totals; fit it again")

    def _totals(
        self,
        table: pd.DataFrame,
        features: np.ndarray,
        totals: np.ndarray,
        level: float,
        groups: Any,
    ) -> Intervals:
        assert self.state_.copula
        ties = self._ties(table, features, groups)
        if ties.unit is None and self.state_.copula.unit_share > 0.02:
            warnings.warn(
                "rows of one unit share their errors, but these rows name no unit, so each counts "
                "as a unit of its own; if some share one, give the column of data.group, or groups",
                CaNetWarning,
                stacklevel=3,
            )
        found = self.state_.copula.totals(
            lambda rows: self._distribution(features[rows]), ties, totals, level
        )
        alone = np.flatnonzero(np.bincount(totals)[totals] == 1)
        if self.state_.calibration.shape == "even":  # Such a total is then the row's interval.
            found.coverage[totals[alone]] = self._predict_adapted(features[alone], level).coverage
        return found

    def _ties(self, table: pd.DataFrame, features: np.ndarray, groups: Any) -> Ties:
        encoder, rules = self.schema_.encoder, self.schema_.encoder.rules
        if history := self.state_.history:
            series, periods, new = history.places(table, encoder)
            labels = label_numbers(history.labels + new)[series]
            return Ties(features, series, periods - history.origins(series) - 1, labels)
        if groups is not None:
            return Ties(features, units(group_cells(groups, len(table)), rules))
        if rules.group and (name := match_column(rules.group, table)):
            return Ties(features, units(table[name], rules))
        if rules.time and (name := match_column(rules.time, table)):
            return Ties(features, time=moments(table[name], rules))
        return Ties(features)

    def _predict_mean(self, features: np.ndarray) -> np.ndarray:
        if self.state_.mean is None:  # Saved in format 1, whose answers must not change.
            return super()._predict_mean(features)
        means = np.empty(len(features))
        for rows in chunks(len(features)):
            means[rows] = self._distribution(features[rows]).expectation()
        return means

    def _needs_table_order(self) -> bool:
        """Not even for a built-in set, so that Python and the command line agree on it."""
        return False

    def most_miss(self) -> float:
        """Say how far the hardest rows may be planned to fall short of the level.

        Returns:
            How many times as often as the level allows they may miss.
        """
        return MOST_MISS if self.state_.calibration.shape == "balanced" else 1.0

    def _support(self) -> Support:
        return self.state_.calibration.support

    def resolved_settings(self, n_rows: int) -> dict[str, Any]:
        """Give the settings, with what the fit chose for those that were left open.

        Args:
            n_rows: The number of training rows.

        Returns:
            A dict like that of ``get_params``.
        """
        model, recipe = self.state_, Recipe(n_rows, self.members, self.effort == "quick")
        settings, support = super().resolved_settings(n_rows), model.calibration.support
        settings["trainer"] |= {k: v for k, v in (recipe.trainer(self.trainer) or {}).items() if v}
        return settings | {
            "learners": None,  # They are objects here, and a run records their configs.
            "members": recipe.repeats,
            "minimum": support.minimum,
            "maximum": support.maximum,
            "lambda1": model.ladder.lambda1[model.ladder.fitted] / model.scale.sd,
            "lambda2": 1e-5 if self.lambda2 is None else self.lambda2,
            "lambda3": self.lambda3 or "from the residuals",
        }

    def why_unsaved(self) -> str:
        """Say why the model cannot be saved.

        Returns:
            The reason, or an empty string if it can be saved.
        """
        foreign = [
            type(own).__name__ for own in self.learners or [] if not isinstance(own, Learner)
        ]
        if not foreign:
            return ""
        return f"save cannot write the learner {foreign[0]}, as a saved model holds no code"

    def _saved_settings(self) -> dict[str, Any]:
        if why := self.why_unsaved():
            raise CaNetError(
                f"{why}; pickle the model, or give the learner's predictions as a forecast"
            )
        # What CaNet's own kind of learner learnt is in the blend.
        plain = {"by": self._by() or None, "pretrained": self.pretrained and str(self.pretrained)}
        return super()._saved_settings() | {"learners": None} | plain

    def _saved_validation(self) -> None:
        """The state holds those rows already."""

    def describe(self) -> list[str]:
        """Say what the fit chose, such as the weight of each learner in the blend.

        Returns:
            A list of sentences.
        """
        model = self.state_
        shares = zip(model.blend.names, model.blend.weights, strict=True)
        weights = ", ".join(f"{name} {weight:.2f}" for name, weight in shares)
        rows = "out-of-fold" if self.calibration == "cross" else "held-out"
        support = model.calibration.support
        lambda1 = model.ladder.lambda1[model.ladder.fitted] / model.scale.sd
        notes = [
            f"The intervals' shape is {model.calibration.shape} (model.shape).",
            f"Bounds are {support.describe()} (model.support, .minimum, .maximum).",
            f"The prediction weighs: {weights}.",
            model.density.describe(),
            f"lambda1 is {lambda1:.3g}; the intervals are then calibrated on "
            f"{len(model.calibration.pools[0].scores):,} {rows} rows.",
        ]
        if model.strata:
            count, names = len(model.strata.combinations), " and ".join(model.strata.names)
            notes.append(f"The level is calibrated in each of the {count:,} groups by {names}.")
        if not model.coverage.recalibration_at(self.level).trust:
            notes.append("No estimate beat a constant out of fold, so all rows get one coverage.")
        return notes


def _drawn_background(model: DefaultModel, rows: Rows) -> Background:
    """With all the inputs that a new row has. A forecaster's are of its backtests, the latest."""
    tested = rows.scheme.backtest >= 0 if isinstance(rows.scheme, FromOrigins) else 1
    at = draw(rows.weights * tested)
    stratum = None if rows.stratum is None else rows.stratum[at]
    features = model.inputs(rows.features[at], [values[at] for values in rows.step_values], stratum)
    return Background(features if rows.frame is None else np.hstack([features, rows.frame[at]]))
