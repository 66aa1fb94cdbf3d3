"""How every method that makes intervals is fitted, updated, monitored and explained."""

import warnings
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, ClassVar, Generic, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from canet.data.inputs import Inputs
from canet.data.items.item import has_items
from canet.data.rows import Rows
from canet.data.tables.markers import refuse_markers
from canet.dependence.warning import warn_of_dependence
from canet.errors import CaNetWarning, require_choice
from canet.estimators.answering import Answering
from canet.estimators.base import State, TrainingRows
from canet.estimators.shaped import as_later_series, as_series
from canet.evaluation.explanations import EXPLAINED, explain_rows, typical_rows
from canet.evaluation.typical import draw, most_typical, recombined
from canet.forecasting.detection.messages import series_advice
from canet.metrics.clusters import row_weights
from canet.model.item_source import ItemSource
from canet.model.ownership import Ownership
from canet.model.source import Source
from canet.monitoring.batches import with_batch
from canet.monitoring.profile import Profile
from canet.monitoring.updating import Update, learn_outcomes
from canet.monitoring.watch import Watch, monitor_rows
from canet.observer import Observer, Training
from canet.paper.tuning import Tuning
from canet.predictions.intervals import Intervals


class Fit(NamedTuple, Generic[State]):
    source: Source
    state: State
    drawn: Inputs | None  # some training rows, among which the typical ones are chosen
    encoded: np.ndarray  # all training rows, by the encoder as the fit has left it


@dataclass(kw_only=True, eq=False, repr=False)
class IntervalMethod(Answering[State]):
    """The base of ``CaNetRegressor``, and of any other method that can be saved.

    A subclass is a dataclass whose fields are its settings. It gives ``kind``, the name under which
    it is saved, and ``state_type``, the dataclass that holds what it learns. Its
    ``_fit(rows, training)`` returns that state, and its ``_predict(features, level)`` returns
    ``Intervals``. It inherits the methods that are described under ``CaNetRegressor``, but for
    ``future_rows``; those that need a whole distribution raise ``CaNetError``.

    Args:
        level: The share of outcomes that the intervals should hold.
        random_state, trainer, columns: As for ``CaNetRegressor``.
    """

    __metadata_request__fit: ClassVar = {"observer": UNUSED}

    def _fit(self, rows: TrainingRows, training: Training) -> State:
        raise NotImplementedError

    def _held_out(self, rows: Rows) -> np.ndarray:
        return rows.scheme.validation()

    def _learn(self, rows: TrainingRows, training: Training) -> Fit[State]:
        drawn = Inputs(rows.features[draw(rows.weights)]) if self.source_.is_table else None
        return Fit(self.source_, self._fit(rows, training), drawn, rows.features)

    def _typical(self, rows: TrainingRows, drawn: Inputs) -> Inputs | None:
        mixed = recombined(drawn, self.ownership(rows.table, drawn).blocks())
        return most_typical(self.predictions_of(mixed), self.level)

    def _validate(self, rows: TrainingRows) -> pd.DataFrame:
        """Training rows that the model has not learnt from, with their intervals."""
        own = rows.take(np.flatnonzero(rows.held_out))
        intervals = self.predictions_of(Inputs(own.features)).intervals(self.level)
        return pd.DataFrame({"y": own.y} | intervals._asdict(), index=own.position)

    def _from_standard(
        self,
        lower: np.ndarray,
        upper: np.ndarray,
        coverage: np.ndarray | None = None,
        prediction: np.ndarray | None = None,
    ) -> Intervals:
        """Standardised values in the target's units. The prediction defaults to the midpoint."""
        prediction = (lower + upper) / 2 if prediction is None else prediction
        coverage = np.full(len(lower), np.nan) if coverage is None else coverage.astype(float)
        restore = self.schema_.scale.restore
        return Intervals(restore(lower), restore(upper), restore(prediction), coverage)

    def ownership(self, table: pd.DataFrame, like: Inputs) -> Ownership:
        return Ownership.of(self.source_, [], like)

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        observer: Observer | None = None,
    ) -> Self:
        """Learn from the rows ``X`` and their outcomes ``y``.

        Args:
            X: An array, or a pandas, polars or Arrow table. A table may hold numbers, categories,
                dates, text and blanks.
            y: Each row's outcome. For a neural method, batches may hold it. With a horizon, it may
                have a column for each series, or be left out if the headers of ``X`` are periods.
            sample_weight: How much each row counts, in the fit and towards the level. A weight of 0
                leaves the row out.
            groups: Each row's unit, such as its patient or store, if new rows will come from new
                units.
            observer: For the ``canet`` command, which follows progress and keeps checkpoints
                through this object. Leave it out.

        Returns:
            The model itself.
        """
        with self._fitting():
            self.check_settings()
            columns = None if observer and observer.has_shaped_rows else self.columns
            X, y, rules, shaping = as_series(X, y, sample_weight, columns)
            schema, rows = self._prepare(X, y, sample_weight, groups, rules)
            self.source_ = (ItemSource if has_items(rows.table) else Source)(schema)
            training = replace(self._training(observer), target_unit=schema.scale.sd)
            training.observer.outcomes_digest = sha256(rows.y.tobytes()).hexdigest()
            source, state, drawn, encoded = self._learn(rows, training)
            self._keep(source, state)
            self.shaping_ = shaping
            self.typical_ = self._typical(rows, drawn) if drawn else None
            self.validation_ = self._validate(rows)
            if not source.is_table:
                return self
            self.profile_ = self._summarise(replace(rows, features=encoded))
        self._advise(rows, training.observer.checks_dependence)
        return self

    def _summarise(self, rows: TrainingRows) -> Profile:
        # Rows that are set aside for a calibration may be fewer than those that are scored.
        tested = min(len(self.validation_), int(rows.held_out.sum()) or len(rows))
        profile = Profile.fit(self.schema_, rows.table, rows.position, rows)
        return profile.with_held_out(self.validation_, tested * float(rows.evidence.mean()))

    def _tells_kinds(self) -> bool:
        """Whether new units and later rows get intervals of their own, unasked."""
        return False

    def _advise(self, rows: TrainingRows, checks: bool) -> None:
        """Series and dependent rows are mostly one finding, and so one warning."""
        encoder, declared, advice = self.schema_.encoder, rows.scheme.declared, ""
        # A user who names units asks about new ones, and not about later periods.
        if checks and (encoder.rules.time or not declared):
            advice = series_advice(rows.cells, rows.y, encoder, self.has_sources)
        blind = checks and not declared and not self._tells_kinds()
        told = blind and warn_of_dependence(
            rows.cells, rows.standardised, encoder, self.level, advice
        )
        if not told and advice:
            warnings.warn(advice, CaNetWarning, stacklevel=3)

    def update(
        self,
        X: Any,
        y: Any = None,
        *,
        level: float | None = None,
        groups: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Adapt centre, width and coverage to new outcomes, in place and with no refit.

        If the errors have drifted from those that the model expects, it gives a ``CaNetWarning``.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            y: Their outcomes, in the form that ``fit`` had them.
            level: The level that updates keep the intervals at; by default the model's. The first
                update fixes it.
            groups: Each row's unit, as in ``fit``.
            sample_weight: How much each row counts, as in ``fit``.

        Returns:
            The model itself.
        """
        check_is_fitted(self)
        X, y, _, shaping = as_later_series(X, y, sample_weight, self.shaping_)
        if shaping and not len(X):  # The rows wait for the rest of their period.
            self.shaping_ = shaping
            return self
        table, schema = self.new_table(X), self.schema_
        self.source_.require_table("updates")
        update = learn_outcomes(self, table, y, level, groups, sample_weight)
        refuse_markers(update.rows["y"].to_numpy(), schema.encoder.rules, schema.scale)
        new, _ = self.with_update(update, table.iloc[update.rows.index])
        self.source_, self.updates_, self.batches_ = new.source_, new.updates_, new.batches_
        self.shaping_, verdict = shaping, update.verdict
        drift = [f"{verdict.drift} {verdict.coverage}"] if verdict.test.alarm else []
        for message in drift + update.warnings:
            warnings.warn(message, CaNetWarning, stacklevel=2)
        return self

    def with_update(
        self, update: Update, table: pd.DataFrame, name: str = ""
    ) -> tuple[Self, Watch]:
        """A copy that has learnt from these rows, and remembers them as a batch of that name."""
        updated = self.with_source(update.source)
        updated.updates_ = update.updates
        watch = Watch(updated)
        watch.add(table, update.rows.get("unit"))
        watch.add_intervals(update.rows, row_weights(update.rows))
        updated.batches_ = with_batch(self.batches_, watch.updated_batch(update, name))
        return updated, watch

    def monitor(self, X: Any, level: float | None = None, *, groups: Any = None) -> dict[str, Any]:
        """Check whether new rows have shifted from the training rows, without their outcomes.

        The model stays as it is.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            level: That of the intervals; by default the model's, or the one that updates keep.
            groups: Each row's unit, as in ``fit``.

        Returns:
            The content of ``monitor.json``, as a dict. It has ``shifted`` (true or false), the
            shifted ``columns`` by name with the most relied on first, and the
            ``expected_coverage``.
        """
        check_is_fitted(self)
        self.source_.require_table("checks for a shift")
        return monitor_rows(self, X, level, groups)

    def explain(self, X: Any, what: str = "width", level: float | None = None) -> pd.DataFrame:
        """Divide each row's width or prediction among the columns.

        The shares are Shapley values. They describe the model, not causes.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            what: ``"width"`` or ``"prediction"``.
            level: The share of outcomes that the intervals should hold; by default the model's.

        Returns:
            A DataFrame with ``typical``, the value for a typical row, and each column's share in
            the row's distance from that. Each row sums to what ``predict_interval`` gives.
        """
        require_choice("what", what, EXPLAINED)
        level = self._asked_level(level)
        inputs = self.read(table := self.new_table(X))
        self.source_.require_table("explanations")
        compared = typical_rows(self, inputs)
        return explain_rows(self, table, inputs, compared, what, level, progress=None)

    def tune(
        self, X: Any, y: Any, epsilon: float, observer: Observer | None = None
    ) -> Tuning | None:
        """Search for settings that reach ``level``, if the method does not reach it by itself.

        Args:
            X, y: The training rows and their outcomes.
            epsilon: How far the mean coverage estimate may be from the share of outcomes inside.
            observer: For the ``canet`` command, which follows progress and keeps checkpoints
                through this object. Leave it out.

        Returns:
            The settings found, with the search's trials; or None if there is nothing to search for,
            as for ``CaNetRegressor``.
        """
        return None

    def why_unsaved(self) -> str:
        """The reason, or nothing if it can be saved."""
        return ""

    def describe(self) -> list[str]:
        """Say what the fit chose, in a list of sentences."""
        return []
