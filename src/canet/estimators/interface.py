"""The interface of every method that makes intervals."""

import warnings
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, ClassVar, Generic, NamedTuple, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from canet import limits
from canet.data.inputs import Inputs
from canet.data.items.item import has_items
from canet.data.schemes import Rows
from canet.data.tables.inputs import as_thresholds
from canet.data.tables.markers import refuse_markers
from canet.data.tables.novelty import Novelty
from canet.data.tables.total_keys import total_keys
from canet.dependence.warning import warn_of_dependence
from canet.errors import CaNetError, CaNetWarning, require_choice, require_number, setting
from canet.estimators.base import State, TableEstimator, TrainingRows
from canet.estimators.shaped import as_later_series, as_series
from canet.evaluation.explanations import EXPLAINED, explain_rows, typical_rows
from canet.evaluation.typical import draw, most_typical, recombined
from canet.forecasting.advice import series_advice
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
from canet.predictions.adaptation import Adaptation
from canet.predictions.distribution import SIDES
from canet.predictions.intervals import Intervals
from canet.predictions.predictions import DistributionPredictions, IntervalPredictions, Predictions
from canet.predictions.shares import read_shares
from canet.predictions.tolerance import Tolerance
from canet.predictions.totals import Ties

_COLUMNS = pd.Index(Intervals._fields)


class Fit(NamedTuple, Generic[State]):
    source: Source
    state: State
    drawn: Inputs | None  # some training rows, among which the typical ones are chosen
    encoded: np.ndarray  # all training rows, by the encoder as the fit has left it


@dataclass(kw_only=True, eq=False, repr=False)
class IntervalMethod(RegressorMixin, TableEstimator[State]):  # type: ignore[misc]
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

    level: float = 0.95

    # Whether one fit serves every level.
    any_level: ClassVar[bool] = True
    # Whether it predicts a whole distribution, and so has quantiles and one-sided bounds.
    distributional: ClassVar[bool] = False

    __metadata_request__fit: ClassVar = {"observer": UNUSED}
    __metadata_request__predict: ClassVar = {"return_interval": True}  # through a Pipeline

    def _fit(self, rows: TrainingRows, training: Training) -> State:
        raise NotImplementedError

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        raise NotImplementedError

    def check_settings(self) -> None:
        """Raise ``CaNetError`` for an impossible setting, before any data is read."""
        require_number("level", self.level, 0, 1, strict=True)
        super().check_settings()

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

    def predictions_of(self, inputs: Inputs) -> Predictions:
        return IntervalPredictions(inputs, self._predict, self.level, adaptation=self._adaptation)

    @property
    def _adaptation(self) -> Adaptation | None:
        return self.updates_.adaptation if self.updates_ else None

    def predictions(self, X: Any, novelty: Novelty | None = None) -> Predictions:
        """What every answer about the rows ``X`` is read from."""
        return self.predictions_of(self.read(self.new_table(X), novelty))

    def distributions(
        self, X: Any, novelty: Novelty | None, wanted: str
    ) -> DistributionPredictions:
        """As ``predictions``, for a question that takes a whole distribution."""
        self.require_distribution(wanted)
        return cast(DistributionPredictions, self.predictions(X, novelty))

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

    def check_level(self, level: float) -> None:
        """Raise ``CaNetError`` if the model cannot give intervals at this level."""
        require_number("level", level, 0, 1, strict=True)
        if level != self.level and not self.any_level:
            raise self._only_own_level()

    def _only_own_level(self) -> CaNetError:
        return CaNetError(
            f"{self.kind} was fitted for level {self.level:g} and gives no other; fit it again"
        )

    def require_distribution(self, wanted: str) -> None:
        """Raise ``CaNetError``, which names what was ``wanted``, if it predicts intervals only."""
        if not self.distributional:
            raise CaNetError(
                f"{self.kind} gives intervals only; {wanted} need {setting('model', 'canet')}"
            )

    def check_side(self, side: str) -> None:
        """Raise ``CaNetError`` if the method cannot give bounds on this side."""
        require_choice("side", side, SIDES)
        if side != "both":
            self.require_distribution("one-sided bounds")

    def check_choice(self, within: Any, accept: Any, side: str = "both") -> None:
        """Refuse a tolerance, or a share to accept, that this method cannot give."""
        if within is not None:
            self.require_distribution("tolerances (within)")
            Tolerance.fixed(within)
            if side != "both":
                raise CaNetError("within sets both bounds; leave out side")
        if accept is not None:
            self.require_distribution("accepted rows (accept)")
            require_number("accept", accept, 0, 1, strict=True)

    def predict_interval(
        self,
        X: Any,
        level: float | None = None,
        side: str = "both",
        *,
        within: Any = None,
        accept: float | None = None,
        novelty: Novelty | None = None,
    ) -> pd.DataFrame:
        """Give each row an interval, with the probability that it holds the outcome.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            level: The share of outcomes that the intervals should hold; by default the model's.
            side: With ``"upper"`` or ``"lower"``, that bound alone holds the level, and the other
                is the end of the target's range.
            within: Puts the bounds at this distance from the prediction, whatever the level: a
                number, a share such as ``"10%"``, a column of ``X``, or a number for each row.
            accept: Adds the column ``accepted``, which marks as many rows as it can while this
                share of the marked rows is inside its interval.
            novelty: For the ``canet`` command, which collects what is unusual about the rows in
                this object. Leave it out, and you get warnings instead.

        Returns:
            A DataFrame with the index of ``X``. It has the bounds ``lower`` and ``upper``, the
            ``prediction``, and ``coverage``, which is the estimated probability that the row's
            outcome is between its bounds.
        """
        level = self.level if level is None else level
        self.check_level(level)
        self.check_side(side)
        self.check_choice(within, accept, side)
        table = self.new_table(X)
        if within is None and accept is None:
            found = self.predictions_of(self.read(table, novelty)).intervals(level, side)
            return pd.DataFrame(np.column_stack(found), table.index, _COLUMNS.copy())
        predictions = self.distributions(table, novelty, "tolerances")
        rules = self.schema_.encoder.rules
        tolerance = None if within is None else Tolerance.read(within, table, rules)
        choice = predictions.choice(level, side, tolerance, accept)
        rows = predictions.chosen(choice).set_axis(table.index)
        if accept and novelty is None and choice.refers_all(rows["accepted"].to_numpy()):
            warnings.warn(predictions.none_accepted(choice), CaNetWarning, stacklevel=2)
        return rows

    def predict_coverage(
        self, X: Any, lower: Any, upper: Any, *, novelty: Novelty | None = None
    ) -> np.ndarray:
        """Estimate the chance that each row's outcome is between two bounds of your choice.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            lower, upper: One bound for all rows, or one for each. Both count as inside, and they
                may be infinite.
            novelty: For the ``canet`` command, which collects what is unusual about the rows in
                this object. Leave it out, and you get warnings instead.

        Returns:
            An array with a probability for each row.
        """
        rows = self.distributions(X, novelty, "probabilities")
        lower = as_thresholds(lower, len(rows), "lower")
        upper = as_thresholds(upper, len(rows), "upper")
        if crossed := int((lower > upper).sum()):
            raise CaNetError(f"lower is above upper in {crossed:,} rows; the two may be swapped")
        if novelty is None and (doubt := rows.support.extrapolation(np.append(lower, upper))):
            warnings.warn(doubt, CaNetWarning, stacklevel=2)
        return rows.between(lower, upper)

    def predict(self, X: Any, return_interval: bool = False) -> Any:
        """Predict each row's mean outcome.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            return_interval: Whether to call ``predict_interval`` instead, which a Pipeline cannot
                otherwise reach.

        Returns:
            An array with a number for each row, or the DataFrame of ``predict_interval``.
        """
        return self.predict_interval(X) if return_interval else self.predictions(X).mean()

    def predict_quantiles(
        self, X: Any, quantiles: Any, *, novelty: Novelty | None = None
    ) -> pd.DataFrame:
        """Predict quantiles of each row's outcome.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            quantiles: Shares between 0 and 1, such as ``[0.1, 0.5, 0.9]``. The name of a column
                of ``X``, or a pandas Series with the index of ``X``, gives each row its own.
            novelty: For the ``canet`` command, which collects what is unusual about the rows in
                this object. Leave it out, and you get warnings instead.

        Returns:
            A DataFrame with the index of ``X`` and a column for each quantile, named like ``q0.1``
            or ``q_NAME``. A row whose own share is blank gets NaN.
        """
        table = self.new_table(X)
        asked = read_shares(quantiles, table, self.schema_.encoder.rules)
        rows = self.distributions(table, novelty, "quantiles")
        return pd.DataFrame(rows.named_quantiles(asked), table.index)

    def predict_probability(
        self, X: Any, above: Any, *, novelty: Novelty | None = None
    ) -> np.ndarray:
        """Estimate the chance that each row's outcome is above a threshold.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            above: One threshold for all rows, or one for each.
            novelty: For the ``canet`` command, which collects what is unusual about the rows in
                this object. Leave it out, and you get warnings instead.

        Returns:
            An array with a probability for each row.
        """
        rows = self.distributions(X, novelty, "probabilities")
        thresholds = as_thresholds(above, len(rows))
        if novelty is None and (doubt := rows.support.extrapolation(thresholds)):
            warnings.warn(doubt, CaNetWarning, stacklevel=2)
        return rows.above(thresholds)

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
        level = self.level if level is None else level
        self.check_level(level)
        inputs = self.read(table := self.new_table(X))
        self.source_.require_table("explanations")
        compared = typical_rows(self, inputs)
        return explain_rows(self, table, inputs, compared, what, level, progress=None)

    def check_draws(self, wanted: str = "draws") -> None:
        self.require_distribution(wanted)

    def check_totals(self) -> None:
        self.check_draws("totals")

    def predict_totals(
        self,
        X: Any,
        by: Any = None,
        level: float | None = None,
        side: str = "both",
        *,
        groups: Any = None,
        novelty: Novelty | None = None,
    ) -> pd.DataFrame:
        """Give an interval for the sum of the outcomes in each group of rows.

        The sum is as likely to fall below a two-sided interval as above it.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            by: The columns whose values make the groups. Without them there is one total.
            level: The share of sums that the intervals should hold; by default the model's.
            side: With ``"upper"`` or ``"lower"``, that bound alone holds the level, and the other
                is the end of the sum's range.
            groups: Each row's unit, as in ``fit``.
            novelty: For the ``canet`` command, which collects what is unusual about the rows in
                this object. Leave it out, and you get warnings instead.

        Returns:
            A DataFrame with a row for each group. It has the ``by`` columns, then ``lower``,
            ``upper``, ``prediction`` and ``coverage``.
        """
        level = self.level if level is None else level
        self.check_totals()
        self.check_level(level)
        self.check_side(side)
        table = self.new_table(X)
        keys, totals = total_keys(table, by, _COLUMNS, self.schema_.encoder)
        fate = "are left out of the totals"
        if len(table) and not (counted := self.source_.counted_once(table, totals, fate)).all():
            table, totals = table[counted], totals[counted]
        rows, values = self.distributions(table, novelty, "totals"), np.empty((0, len(_COLUMNS)))
        if len(table):
            ties = self._ties(table, rows, groups)
            values = np.column_stack(rows.totals(ties, totals, level, side))
        return keys.join(pd.DataFrame(values, columns=_COLUMNS.copy()))

    def _ties(self, table: pd.DataFrame, rows: DistributionPredictions, groups: Any) -> Ties:
        ties = self.source_.ties(table, rows.inputs, groups)
        column = self.schema_.encoder.rules.group
        if ties.unit is None and (column or rows.tied_by_unit):
            way_out = f"add the column {column!r}" if column else "give groups, as in fit"
            raise CaNetError(
                "a unit's rows share their errors, so totals and draws need each row's unit; "
                + way_out
            )
        return ties

    def sample(
        self,
        X: Any,
        draws: int,
        *,
        seed: int = 0,
        groups: Any = None,
        novelty: Novelty | None = None,
    ) -> np.ndarray:
        """Draw outcomes for all the rows together, such as whole paths of series.

        Rows that err together are drawn together, as in ``predict_totals``.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            draws: How many outcomes to draw for each row.
            seed: The same rows and seed give the same draws.
            groups: Each row's unit, as in ``fit``.
            novelty: For the ``canet`` command, which collects what is unusual about the rows in
                this object. Leave it out, and you get warnings instead.

        Returns:
            An array of the shape ``(rows, draws)``. Each column is one possible future.
        """
        self.check_draws()
        table = self.new_table(X)
        require_number("draws", draws, 1, limits.MAX_CELLS // max(len(table), 1), whole=True)
        require_number("seed", seed, 0, whole=True)
        rows = self.distributions(table, novelty, "draws")
        if not len(table):
            return np.empty((0, int(draws)))
        fate = "are drawn beside their parts; leave their rows out when you add up draws"
        self.source_.counted_once(table, np.zeros(len(table), int), fate)
        return rows.samples(self._ties(table, rows, groups), int(draws), int(seed))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the R² of the predictions, as any of scikit-learn's regressors does.

        Args:
            X, y: The rows to score, and their outcomes.
            sample_weight: How much each row counts.

        Returns:
            A number that is at most 1, and greater is better.
        """
        check_is_fitted(self)
        self.source_.require_seen_outcomes("R² scores", "compare settings in a sweep")
        return float(super().score(X, y, sample_weight))

    def row_crps(self, X: Any, y: np.ndarray) -> np.ndarray:
        """Give each row's continuous ranked probability score, or NaN without a distribution."""
        return self.predictions(X, Novelty()).crps(y)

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
