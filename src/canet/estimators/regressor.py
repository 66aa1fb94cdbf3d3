"""The default model."""

import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from canet import limits
from canet.data.inputs import KNOWN, Inputs
from canet.data.rows import Rows
from canet.data.schemes import FOLDS
from canet.data.tables.novelty import Novelty
from canet.data.tables.rules import ColumnRules
from canet.dependence.kinds import with_kinds
from canet.errors import CaNetError, CaNetWarning, require_choice, require_number, setting
from canet.estimators.base import TrainingRows
from canet.estimators.distributional import DistributionMethod
from canet.estimators.interface import Fit
from canet.estimators.sources import source_of
from canet.evaluation.typical import draw
from canet.forecasting.chronos_files import check_pretrained
from canet.model.calibration.strata import Strata
from canet.model.default import DefaultModel
from canet.model.features.category_means import CategoryMeans
from canet.model.features.step import FeatureStep, choose_steps
from canet.model.features.text import TextReading
from canet.model.fitting import Plan
from canet.model.learners.given import given_learners
from canet.model.learners.learner import Learner
from canet.model.learners.process import ProcessLearner
from canet.model.ownership import Ownership
from canet.model.recipe import Recipe
from canet.model.routes import fit_each_kind, rows_of_each_kind
from canet.observer import Training
from canet.predictions.calibration import SHAPES
from canet.predictions.conformal import calibration_split, require_calibration_rows
from canet.predictions.support import Support
from canet.training.settings import check_network


@dataclass(kw_only=True, eq=False, repr=False)
class CaNetRegressor(DistributionMethod[DefaultModel]):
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
        pretrained: A Chronos model's hub name or folder, to pool with. It needs a horizon.
        trainer: Arguments of Lightning's Trainer, such as ``{"accelerator": "gpu"}``.
        columns: How to read the table's columns, such as ``{"categories": ["zip"]}`` or
            ``{"time": "week", "series": ["store"], "horizon": 8}``. Each entry means what the
            config key ``data.NAME`` means: ``drop``, ``numbers``, ``categories``, ``dates``,
            ``texts``, ``missing``, ``real``, ``decimal``, ``dayfirst``, ``yearfirst``,
            ``earliest_year``, ``copies``, ``group``, ``time``, ``time_format``, ``horizon``,
            ``series``, ``past``, ``season``, ``every``, ``absent``, ``target``, ``ahead``,
            ``holidays``, ``weight``, ``exposure``, ``event``, ``prediction`` and ``forecast``.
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
    has_sources = reads_text = True
    feature_steps: ClassVar[Sequence[type[FeatureStep]]] = (CategoryMeans, TextReading)

    def _lambdas(self) -> dict[str, float]:
        given = {"lambda1": self.lambda1, "lambda2": self.lambda2, "lambda3": self.lambda3}
        return {name: value for name, value in given.items() if value is not None}

    def check_settings(self) -> None:
        super().check_settings()
        check_network(**self._lambdas())
        require_choice("calibration", self.calibration, ("cross", "split"))
        require_number("calibration_share", self.calibration_share, 0, 1, strict=True)
        require_choice("shape", self.shape, SHAPES)
        require_choice("effort", self.effort, ("normal", "quick"))
        require_choice("trees", self.trees, (True, False))
        require_choice("support", self.support, (True, False))
        if self._is_censored():
            self._check_for_censoring()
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
            require_number("maximum", self.maximum, -math.inf)
            require_number("maximum", self.maximum, Support(self.minimum).low, strict=True)

    def _is_censored(self) -> bool:
        """By the settings, since these refusals come before a fit has chosen the source."""
        return bool(ColumnRules.parse(self.columns).event)

    def _check_for_censoring(self) -> None:
        for key, value in (("shape", "narrowest"), ("calibration", "split")):
            if getattr(self, key) == value:
                raise CaNetError(
                    f"{setting(f'model.{key}', value)} needs every outcome to have been seen; "
                    f"with {setting('data.event')}, leave it out"
                )
        if self.learners:
            raise CaNetError(
                f"{setting('model.learners')} cannot learn from censored outcomes; with "
                f"{setting('data.event')}, leave them out"
            )

    def check_choice(self, within: Any, accept: Any, side: str = "both") -> None:
        if (within is not None or accept is not None) and self._is_censored():
            raise CaNetError(
                "within and accept need every outcome to be seen; with "
                f"{setting('data.event')}, ask for a bound or for the chance of outlasting a time"
            )
        super().check_choice(within, accept, side)

    def _held_out(self, rows: Rows) -> np.ndarray:
        if self.calibration == "cross":
            count, counted = rows.calibration_count()
            require_calibration_rows(count, self.level, counted)
            return np.zeros(len(rows), dtype=bool)
        rows.scheme.check(split_calibration=True)
        held_out = calibration_split(rows, self.calibration_share, self.level, self.shape == "even")
        if len(np.unique(rows.scheme.units[~held_out])) < 2 * FOLDS:
            raise CaNetError(
                f"too few rows are left to train on; lower {setting('model.calibration_share')}"
            )
        return held_out

    def _by(self) -> list[str]:
        return [] if self.by is None else [str(name) for name in np.ravel(self.by)]

    def _recipe(self, n_rows: int) -> Recipe:
        return Recipe(n_rows, self.members, self.effort == "quick")

    def _learn(self, rows: TrainingRows, training: Training) -> Fit[DefaultModel]:
        support, seen, table = Support(self.minimum, self.maximum), rows.fold.train, rows.cells
        support.require(rows.y)
        if self.support:
            units = rows.scheme.units[seen]
            support = Support.infer(rows.y[seen], self.minimum, self.maximum, units)
        source = source_of(self.schema_, table, rows.y, support, self.pretrained)
        rows = source.with_outcomes(rows, table)
        if source.has_kinds and self._tells_kinds():
            source, features = with_kinds(source, rows, table)
            rows = replace(rows, features=features)
        own_cells = table if len(seen) == len(table) else table.iloc[seen]
        support = source.support(support, rows.take(seen), own_cells)
        steps, values = choose_steps(self.feature_steps, table, source.encoder, rows, seen)
        read = [step.column for step in steps if isinstance(step, TextReading)]
        encoder = source.encoder.reading_texts(read, "that did not help on held-out rows")
        strata = Strata.learn(table, self._by(), encoder) if self._by() else None
        source = replace(source, schema=replace(source.schema, encoder=encoder), strata=strata)
        rows = replace(rows, stratum=strata.numbers(table, encoder) if strata else None)

        taught = rows_of_each_kind(source, rows, table, steps, values)
        recipe = self._recipe(len(seen))
        given = given_learners(encoder, self.learners or [])
        plan = Plan(self.level, self.shape, self._lambdas(), support, given, steps)
        model, source, first = fit_each_kind(
            taught, table, rows.fold, recipe, plan, training, self.trees
        )
        if strata and (message := strata.too_small(model.calibration)):
            warnings.warn(message, CaNetWarning, stacklevel=3)

        self._keep_rows(model, rows.position[seen], rows.y[seen])
        at = draw(first.rows.weights * first.rows.scheme.stands_for_new())
        own, kind = first.rows.take(at), np.full(len(at), KNOWN) if source.kinds else None
        drawn = model.inputs(
            Inputs(own.features, own.stratum, own.frame, kind, own.kept),
            {key: each[seen[first.of_row[at]]] for key, each in values.items()},
        )
        return Fit(source.trimmed(), model.without_rows(), drawn, rows.features)

    def _tells_kinds(self) -> bool:
        """Split calibration is exact only if the rows that it was made for all get one model."""
        return self.calibration == "cross"

    def read(self, table: pd.DataFrame, novelty: Novelty | None = None) -> Inputs:
        inputs, steps = super().read(table, novelty), {s.key: s for s in self.state_.all_steps}
        values = {key: step.read(table, self.schema_.encoder) for key, step in steps.items()}
        return self.state_.inputs(inputs, values)

    def ownership(self, table: pd.DataFrame, like: Inputs) -> Ownership:
        stepped, encoder = [], self.schema_.encoder
        with warnings.catch_warnings(action="ignore", category=CaNetWarning):  # given already
            for step in self.state_.all_steps:  # Only its answer shows how many inputs it adds.
                stepped += [step.column] * step.transform(step.read(table[:1], encoder)).shape[1]
        return Ownership.of(self.source_, stepped, like)

    def future_rows(self) -> pd.DataFrame:
        """List each series' next ``horizon`` periods, for a model that was fitted with a horizon.

        Returns:
            A DataFrame with the series' columns and the time. Add any columns that are known ahead,
            and pass it to ``predict_interval``.
        """
        check_is_fitted(self)
        return self.source_.future_rows()

    def _needs_table_order(self) -> bool:
        """Not even for a built-in set, so that Python and the command line agree on it."""
        return False

    def _fitted_lambda1(self) -> float:
        ladder = self.state_.ladder
        lambda1: float = ladder.lambda1[ladder.fitted] / self.state_.scale.sd
        return lambda1

    def resolved_settings(self, n_rows: int) -> dict[str, Any]:
        model, recipe = self.state_, self._recipe(n_rows)
        settings, support = super().resolved_settings(n_rows), model.calibration.support
        settings["trainer"] |= {k: v for k, v in (recipe.trainer(self.trainer) or {}).items() if v}
        return settings | {
            "learners": None,  # They are objects here, and a run records their configs.
            "members": recipe.repeats,
            "minimum": support.minimum,
            "maximum": support.maximum,
            "lambda1": self._fitted_lambda1(),
            "lambda2": 1e-5 if self.lambda2 is None else self.lambda2,
            "lambda3": self.lambda3 or "from the residuals",
        }

    def why_unsaved(self) -> str:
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

    def disclosure(self) -> str:
        model = self.state_
        if model.rows is not None:
            return "this model is of an earlier format, and holds its training rows until refitted"
        blends = [model.blend, *(route.model.blend for route in model.routes)]
        if any(ProcessLearner.name in blend.names for blend in blends):
            return (
                "this model's Gaussian process holds the training rows' inputs, from which their "
                "outcomes can be worked out too; share it only with those who may see them"
            )
        return ""

    def describe(self) -> list[str]:
        """Say what the fit chose, such as each learner's weight, in a list of sentences."""
        model = self.state_
        shares = zip(model.blend.names, model.blend.weights, strict=True)
        weights = ", ".join(f"{name} {weight:.2f}" for name, weight in shares)
        rows = "out-of-fold" if self.calibration == "cross" else "held-out"
        support = model.calibration.support
        notes = [
            f"The intervals' shape is {model.calibration.shape} (model.shape).",
            f"Bounds are {support.describe()} (model.support, .minimum, .maximum).",
            f"{self.source_.blended} weighs: {weights}.",
            model.density.describe(),
            f"lambda1 is {self._fitted_lambda1():.3g}; the intervals are then calibrated on "
            f"{len(model.calibration.pools[0].scores):,} {rows} rows.",
        ]
        if self.shaping_:
            notes = self.shaping_.describe() + notes
        if kinds := self.source_.kinds:
            notes += kinds.describe()
        if strata := self.source_.strata:
            count, names = len(strata.combinations), " and ".join(strata.names)
            notes.append(f"The level is calibrated in each of the {count:,} groups by {names}.")
        if not model.coverage.recalibration_at(self.level).trust:
            notes.append("No estimate beat a constant out of fold, so all rows get one coverage.")
        if disclosure := self.disclosure():
            notes.append(f"Once saved, {disclosure}.")
        return notes
