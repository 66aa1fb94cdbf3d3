"""The interface of every method that makes intervals."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from canet.data.schemes import Rows, chunks
from canet.data.tables.inputs import as_quantiles, as_table, as_thresholds, has_names, plain_number
from canet.data.tables.novelty import Novelty
from canet.data.tables.roles import group_cells
from canet.data.tables.rules import find_column, match_column
from canet.data.tables.timelike import holding_numbered_series
from canet.dependence.series_advice import series_advice
from canet.dependence.warning import warn_of_dependence
from canet.errors import CaNetError, CaNetWarning, require_choice, require_number
from canet.estimators.base import MIN_ROWS, State, TableEstimator, TrainingRows
from canet.evaluation.background import Background, draw
from canet.evaluation.explanations import EXPLAINED, Ownership, share_table
from canet.metrics.clusters import row_weights
from canet.metrics.intervals import crps
from canet.monitoring.batches import with_batch
from canet.monitoring.profile import Profile
from canet.monitoring.updating import Update, new_weights, update_model
from canet.monitoring.watch import Watch, absent_columns
from canet.observer import Observer, Training
from canet.paper.tuning import Tuning
from canet.predictions.acceptance import Acceptance
from canet.predictions.adaptation import Adaptation
from canet.predictions.choice import Choice
from canet.predictions.distribution import SIDES, Distribution
from canet.predictions.intervals import Intervals
from canet.predictions.support import Support
from canet.predictions.tolerance import Tolerance

_COLUMNS = pd.Index(Intervals._fields)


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

    def _validate(self, rows: TrainingRows) -> pd.DataFrame:
        """Training rows that the model has not learnt from, with their intervals."""
        own = rows.take(np.flatnonzero(rows.held_out))
        intervals = self._predict_chunks(own.features, self.level)
        return pd.DataFrame({"y": own.y} | intervals._asdict(), index=own.position)

    def _from_standard(
        self,
        lower: np.ndarray,
        upper: np.ndarray,
        coverage: np.ndarray | None = None,
        prediction: np.ndarray | None = None,
    ) -> Intervals:
        """Standardised values in the target's units. The prediction defaults to the midpoint."""
        prediction = (lower + upper) / 2 if prediction is None else prediction.clip(lower, upper)
        coverage = np.full(len(lower), np.nan) if coverage is None else coverage.astype(float)
        restore = self.schema_.scale.restore
        return Intervals(restore(lower), restore(upper), restore(prediction), coverage)

    def _predict_side(
        self, features: np.ndarray, level: float, side: str, adaptation: Adaptation | None
    ) -> Intervals:
        intervals = self._predict(features, level)
        if not adaptation:
            return intervals
        tracked = (
            intervals if level == adaptation.level else self._predict(features, adaptation.level)
        )
        return adaptation.apply(intervals, adaptation.anchors(tracked), level)

    def _predict_chunks(
        self,
        features: np.ndarray,
        level: float,
        side: str = "both",
        adaptation: Adaptation | None = None,
    ) -> Intervals:
        result = np.empty((len(Intervals._fields), len(features)))
        for rows in chunks(len(features)):
            result[:, rows] = self._predict_side(features[rows], level, side, adaptation)
        return Intervals(*result)

    def _predict_adapted(self, features: np.ndarray, level: float, side: str = "both") -> Intervals:
        adaptation = self.updates_.adaptation if self.updates_ else None
        return self._predict_chunks(features, level, side, adaptation)

    def _median(self, features: np.ndarray) -> np.ndarray | None:
        """As fitted, for a method that has one apart from its prediction."""
        return None

    def _predict_mean(self, features: np.ndarray) -> np.ndarray:
        return self._predict_adapted(features, self.level).prediction

    def _distribution(self, features: np.ndarray) -> Distribution:
        raise NotImplementedError

    def _totals(
        self,
        table: pd.DataFrame,
        features: np.ndarray,
        totals: np.ndarray,
        level: float,
        groups: Any,
    ) -> Intervals:
        """``totals`` is the number of each row's total, from 0."""
        raise NotImplementedError

    def _windows(self, table: pd.DataFrame) -> list[np.ndarray]:
        """The rows, in the batches that can each be predicted once those before are known."""
        return [np.arange(len(table))]

    def _in_history(self, table: pd.DataFrame, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the rows that a forecaster's history has reached, and of those that it holds."""
        return np.zeros(len(table), dtype=bool), np.zeros(len(table), dtype=bool)

    def _with_history(self, table: pd.DataFrame, y: np.ndarray) -> None:
        """A forecaster takes these outcomes into its history."""

    def _support(self) -> Support | None:
        """The values to which the method keeps its bounds, if it does."""
        return None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        observer: Observer | None = None,
    ) -> Self:
        """Learn from the rows ``X`` and their outcomes ``y``.

        Args:
            X: An array, or a pandas, polars or Arrow table. A table may hold numbers, categories,
                dates, text and blanks.
            y: Each row's outcome.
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
            with holding_numbered_series() as numbered:
                self.schema_, rows = self._prepare(X, y, sample_weight, groups)
            training = replace(self._training(observer), target_unit=self.schema_.scale.sd)
            self.background_ = Background(rows.features[draw(rows.weights)])
            # It may leave columns out of the schema, and add inputs to the background.
            state = self._fit(rows, training)
            self._keep(self.schema_, state)
            blocks = self._ownership(rows.table, self.background_.features.shape[1]).blocks()
            self.background_ = self._narrowed(self.background_.recombined(blocks))
        self.validation_ = self._validate(rows)
        self.profile_ = self._summarise(rows)
        self._advise(rows, numbered, training.observer.checks_dependence)
        return self

    def _summarise(self, rows: TrainingRows) -> Profile:
        # Rows that are set aside for a calibration may be fewer than those that are scored.
        tested = min(len(self.validation_), int(rows.held_out.sum()) or len(rows))
        profile = Profile.fit(self.schema_, rows.table, rows.position, rows.scheme)
        return profile.with_held_out(self.validation_, tested * float(rows.evidence.mean()))

    def _advise(self, rows: TrainingRows, numbered: list[str], checks: bool) -> None:
        """Series, dependent rows and numbered series are mostly one finding, and so one warning."""
        encoder, declared, advice = self.schema_.encoder, rows.scheme.declared, ""
        # A user who names units asks about new ones, and not about later periods.
        if checks and (encoder.rules.time or not declared):
            table = rows.table if len(rows) == len(rows.table) else rows.table.iloc[rows.position]
            advice = series_advice(table, rows.y, encoder, self.forecasts)
        told = (checks and not declared) and warn_of_dependence(
            rows.table, rows.standardised, rows.position, encoder, self.level, advice
        )
        if not told and (message := ". Otherwise, ".join(filter(None, [advice, *numbered]))):
            warnings.warn(message, CaNetWarning, stacklevel=3)

    def update(
        self,
        X: Any,
        y: Any,
        *,
        level: float | None = None,
        groups: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Adapt centre, width and coverage to new outcomes, in place and with no refit.

        If the errors have drifted from those that the model expects, it gives a ``CaNetWarning``.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            y: Their outcomes.
            level: The level that updates keep the intervals at; by default the model's. The first
                update fixes it.
            groups: Each row's unit, as in ``fit``.
            sample_weight: How much each row counts, as in ``fit``.

        Returns:
            The model itself.
        """
        update, _ = self._update(X, y, level, groups, sample_weight)
        drift = [f"{update.verdict.drift} {update.verdict.coverage}"] * update.verdict.test.alarm
        for message in drift + update.warnings:
            warnings.warn(message, CaNetWarning, stacklevel=2)
        return self

    def _update(
        self,
        X: Any,
        y: Any,
        level: float | None,
        groups: Any = None,
        sample_weight: Any = None,
        *,
        positions: np.ndarray | None = None,
        source: str = "",
    ) -> tuple[Update, Watch]:
        """It also adds the batch to the model's history."""
        table = self._new_table(X)
        update = update_model(self, table, y, level, groups, sample_weight, positions)
        rows, watch = update.rows, Watch(self)
        new = rows.index if positions is None else np.searchsorted(positions, rows.index)
        watch.add(table.iloc[new], rows.get("unit"))
        watch.add_intervals(rows, row_weights(rows))
        self.batches_ = with_batch(self.batches_, watch.updated_batch(update, source))
        return update, watch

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
        level, watch, novelty = self._monitored_level(level), Watch(self), Novelty()
        table, rules, messages = as_table(X), self.schema_.encoder.rules, list[str]()
        if self.schema_.named and has_names(X):
            watch.absent = absent_columns(self.schema_.encoder, table.columns)
            X = table.assign(**dict.fromkeys(watch.absent))
        if not len(table := self._new_table(X)):
            raise CaNetError("X has no rows to monitor")
        if groups is not None:
            groups = group_cells(groups, len(table))
        elif rules.group and (name := match_column(rules.group, table)):
            groups = table[name]
        weight = new_weights(self.schema_, table, None, messages)
        self._watch(watch, table, level, groups, weight, novelty)
        return watch.result(level) | {"warnings": messages + novelty.messages()}

    def _monitored_level(self, level: float | None) -> float:
        """Refuses what cannot be monitored, before any row is read."""
        check_is_fitted(self)
        if not self._profile():
            raise CaNetError(
                "this model was saved before CaNet could monitor rows, and holds no summary of its "
                "training rows; fit it again"
            )
        if level is None:
            level = self.updates_.adaptation.level if self.updates_ else self.level
        self.check_level(level)
        return level

    def _watch(
        self,
        watch: Watch,
        table: pd.DataFrame,
        level: float,
        groups: pd.Series | None,
        weight: np.ndarray | None,
        novelty: Novelty,
    ) -> None:
        """Adds some rows, but for those of weight zero."""
        if weight is not None and not (counted := weight > 0).all():
            table, weight = table[counted], weight[counted]
            groups = None if groups is None else groups[counted]
        if len(table):
            watch.add_intervals(self.predict_interval(table, level, novelty=novelty), weight)
            watch.add(table, groups)

    def check_level(self, level: float) -> None:
        """Raise ``CaNetError`` if the model cannot give intervals at this level.

        Args:
            level: The share of outcomes that the intervals should hold.
        """
        require_number("level", level, 0, 1, strict=True)
        if level != self.level and not self.any_level:
            raise self._only_own_level()

    def _only_own_level(self) -> CaNetError:
        return CaNetError(
            f"{self.kind} was fitted for level {self.level:g} and gives no other; fit it again"
        )

    def require_distribution(self, wanted: str) -> None:
        """Raise ``CaNetError`` if the method predicts intervals only, and no whole distribution.

        Args:
            wanted: What was asked for, such as ``"quantiles"``, for the message.
        """
        if not self.distributional:
            raise CaNetError(f"{self.kind} gives intervals only; {wanted} need model=canet")

    def check_side(self, side: str) -> None:
        """Raise ``CaNetError`` if the method cannot give bounds on this side.

        Args:
            side: ``"both"``, ``"upper"`` or ``"lower"``.
        """
        require_choice("side", side, SIDES)
        if side != "both":
            self.require_distribution("one-sided bounds")

    def check_choice(self, within: Any, accept: Any, side: str = "both") -> None:
        """Refuse a tolerance, or a share to accept, that this method cannot give.

        Args:
            within, accept, side: As in ``predict_interval``.
        """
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
        features, index = self._encode(X, novelty)
        if within is None and accept is None:
            values = np.column_stack(self._predict_adapted(features, level, side))
            return pd.DataFrame(values, index, _COLUMNS.copy())
        choice = self._choice(accept, within, level, side, X)
        rows = choice.table(features).set_axis(index)
        if accept and novelty is None and choice.refers_all(rows["accepted"].to_numpy()):
            warnings.warn(choice.none_accepted(features), CaNetWarning, stacklevel=2)
        return rows

    def _choice(self, accept: Any, within: Any, level: float, side: str, X: Any = None) -> Choice:
        raise NotImplementedError

    def _acceptance(
        self, accept: float, within: Any, level: float, side: str = "both"
    ) -> Acceptance:
        return self._choice(accept, within, level, side).acceptance

    def _none_accepted(self, X: Any, accept: float, within: Any, level: float) -> str:
        choice = self._choice(accept, within, level, "both")
        return choice.none_accepted(self._encode(X, Novelty())[0])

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
        self.require_distribution("probabilities")
        features, _ = self._encode(X, novelty)
        chances = np.empty(len(features))
        lower = as_thresholds(lower, len(features), "lower")
        upper = as_thresholds(upper, len(features), "upper")
        if crossed := int((lower > upper).sum()):
            raise CaNetError(f"lower is above upper in {crossed:,} rows; the two may be swapped")
        for rows in chunks(len(features)):
            chances[rows] = self._distribution(features[rows]).between(lower[rows], upper[rows])
        return chances

    def predict(self, X: Any, return_interval: bool = False) -> Any:
        """Predict each row's mean outcome.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            return_interval: Whether to call ``predict_interval`` instead, which a Pipeline cannot
                otherwise reach.

        Returns:
            An array with a number for each row, or the DataFrame of ``predict_interval``.
        """
        if return_interval:
            return self.predict_interval(X)
        return self._predict_mean(self._encode(X, None)[0])

    def predict_quantiles(
        self, X: Any, quantiles: Any, *, novelty: Novelty | None = None
    ) -> pd.DataFrame:
        """Predict quantiles of each row's outcome.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            quantiles: Shares between 0 and 1, such as ``[0.1, 0.5, 0.9]``.
            novelty: For the ``canet`` command, which collects what is unusual about the rows in
                this object. Leave it out, and you get warnings instead.

        Returns:
            A DataFrame with the index of ``X`` and a column for each quantile, named like ``q0.1``.
        """
        self.require_distribution("quantiles")
        shares = as_quantiles(quantiles)
        features, index = self._encode(X, novelty)
        values = np.empty((len(features), len(shares)))
        for rows in chunks(len(features)):
            values[rows] = self._distribution(features[rows]).quantiles(shares).T
        return pd.DataFrame(values, index, [f"q{plain_number(share)}" for share in shares])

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
        self.require_distribution("probabilities")
        features, _ = self._encode(X, novelty)
        thresholds, chances = as_thresholds(above, len(features)), np.empty(len(features))
        for rows in chunks(len(features)):
            chances[rows] = self._distribution(features[rows]).exceedance(thresholds[rows])
        return chances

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
        return self._explained(X, what, level, observer=Observer(progress=None), warns=True)

    def _explained(
        self,
        X: Any,
        what: str,
        level: float | None,
        permutations: int | None = None,
        observer: Observer | None = None,
        *,
        side: str = "both",
        warns: bool = False,
    ) -> pd.DataFrame:
        """Each background row gives two ``permutations``. By default all are used."""
        require_choice("what", what, EXPLAINED)
        level = self.level if level is None else level
        self.check_level(level)
        table = self._new_table(X)
        features, index = self._encode(table, None if warns else Novelty())
        background = self._background() or self._background_of(features)
        used = None if permutations is None else max(permutations // 2, 1)

        def explained(inputs: np.ndarray) -> np.ndarray:
            found = self._predict_adapted(inputs, level, side)
            values = found.upper - found.lower if what == "width" else found.prediction
            if not np.isfinite(values).all():
                raise CaNetError(
                    f"the {what} is not finite at level {level:g}, so it has no shares; "
                    "lower the level, or fit on more rows"
                )
            return values

        ownership = self._ownership(table, background.features.shape[1])
        compared, observer = background.features[:used], observer or Observer()
        return share_table(explained, features, compared, ownership, observer).set_axis(index)

    def _ownership(self, table: pd.DataFrame, n_inputs: int) -> Ownership:
        encoder = self.schema_.encoder
        return Ownership(
            encoder.names, [c.name for c in encoder.columns for _ in range(c.n_inputs)]
        )

    def _narrowed(self, drawn: Background) -> Background:
        found = self._predict_adapted(drawn.features, self.level)
        return drawn.narrowed(np.column_stack([found.upper - found.lower, found.prediction]))

    def _background_of(self, features: np.ndarray) -> Background:
        """For a model of an earlier release."""
        old = "this model was saved before CaNet gave explanations, and holds no typical rows"
        if len(features) < MIN_ROWS:
            raise CaNetError(f"{old}; give at least {MIN_ROWS} rows to compare, or fit it again")
        message = f"{old}, so the rows given stand in for them; fit it again for lasting shares"
        warnings.warn(message, CaNetWarning, stacklevel=4)
        return self._narrowed(Background(features[draw(np.ones(len(features)))]))

    def check_totals(self) -> None:
        """Raise ``CaNetError`` if the model cannot give totals."""
        raise CaNetError(f"{self.kind} gives intervals only; totals need model=canet")

    def predict_totals(
        self,
        X: Any,
        by: Any = None,
        level: float | None = None,
        *,
        groups: Any = None,
        novelty: Novelty | None = None,
    ) -> pd.DataFrame:
        """Give an interval for the sum of the outcomes in each group of rows.

        The sum is as likely to fall below its interval as above it.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            by: The columns whose values make the groups. Without them there is one total.
            level: The share of sums that the intervals should hold; by default the model's.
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
        table = self._new_table(X)
        wanted: Any = [] if by is None else np.ravel(np.array(by, dtype=object))
        names = list(dict.fromkeys(find_column(str(name), table) for name in wanted))
        if taken := [name for name in names if name in _COLUMNS]:
            raise CaNetError(f"totals have a column {taken[0]!r} of their own; rename yours")
        keys, totals = table[names].reset_index(drop=True), np.zeros(len(table), dtype=int)
        if names:
            totals = keys.groupby(names, dropna=False, observed=True).ngroup().to_numpy(int)
        features, values = self._encode(table, novelty)[0], np.empty((0, len(_COLUMNS)))
        if len(table):
            values = np.column_stack(self._totals(table, features, totals, level, groups))
        keys = keys.iloc[np.unique(totals, return_index=True)[1]].reset_index(drop=True)
        return keys.join(pd.DataFrame(values, columns=_COLUMNS.copy()))

    def row_crps(self, X: Any, y: np.ndarray) -> np.ndarray:
        """Score each row's distribution by the continuous ranked probability score.

        Args:
            X: The new rows, with the columns that ``fit`` saw.
            y: Their outcomes, as an array.

        Returns:
            An array with a score for each row, which is NaN if the method has no distribution.
        """
        scores = np.full(len(y), np.nan)
        if self.distributional:
            features, _ = self._encode(X, Novelty())
            for rows in chunks(len(y)):
                scores[rows] = crps(self._distribution(features[rows]).quantiles, y[rows])
        return scores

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
        """Say why the model cannot be saved.

        Returns:
            The reason, or an empty string if it can be saved.
        """
        return ""

    def describe(self) -> list[str]:
        """Say what the fit chose.

        Returns:
            A list of sentences.
        """
        return []
