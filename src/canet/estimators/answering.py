"""What a fitted method can be asked about new rows. Each answer is read from its predictions."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from canet import limits
from canet.data.inputs import Inputs
from canet.data.tables.inputs import as_thresholds
from canet.data.tables.novelty import Novelty
from canet.data.tables.total_keys import total_keys
from canet.errors import CaNetError, CaNetWarning, require_choice, require_number, setting
from canet.estimators.base import State, TableEstimator
from canet.predictions.adaptation import Adaptation
from canet.predictions.distribution import SIDES
from canet.predictions.intervals import Intervals
from canet.predictions.predictions import DistributionPredictions, IntervalPredictions, Predictions
from canet.predictions.shares import read_shares
from canet.predictions.tolerance import Tolerance
from canet.predictions.totals import Ties

_COLUMNS = pd.Index(Intervals._fields)


@dataclass(kw_only=True, eq=False, repr=False)
class Answering(RegressorMixin, TableEstimator[State]):  # type: ignore[misc]
    level: float = 0.95

    # Whether one fit serves every level.
    any_level: ClassVar[bool] = True
    # Whether it predicts a whole distribution, and so has quantiles and one-sided bounds.
    distributional: ClassVar[bool] = False

    __metadata_request__predict: ClassVar = {"return_interval": True}  # through a Pipeline

    def _predict(self, features: np.ndarray, level: float) -> Intervals:
        raise NotImplementedError

    def check_settings(self) -> None:
        """Raise ``CaNetError`` for an impossible setting, before any data is read."""
        require_number("level", self.level, 0, 1, strict=True)
        super().check_settings()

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

    def check_level(self, level: float) -> None:
        """Raise ``CaNetError`` if the model cannot give intervals at this level."""
        require_number("level", level, 0, 1, strict=True)
        if level != self.level and not self.any_level:
            raise self._only_own_level()

    def _asked_level(self, level: float | None) -> float:
        level = self.level if level is None else level
        self.check_level(level)
        return level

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

    def check_draws(self, wanted: str = "draws") -> None:
        self.require_distribution(wanted)

    def check_totals(self) -> None:
        self.check_draws("totals")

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
        level = self._asked_level(level)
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
        self.check_totals()
        level = self._asked_level(level)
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
