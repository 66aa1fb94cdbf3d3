"""A source turns a user's table into rows to learn from, and new rows into inputs.

This is the source of a plain table, whose rows are taken as they stand. Another kind overrides what
differs. Nothing after a source asks which kind it is.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from canet.data.inputs import Inputs
from canet.data.rows import Rows
from canet.data.schemes import Folds
from canet.data.sets.dataset import Dataset
from canet.data.tables.encoding import NAMES_UNITS, Encoder, Schema
from canet.data.tables.kinds import Category, Column
from canet.data.tables.names import find_column, match_column
from canet.data.tables.novelty import Novelty
from canet.data.tables.roles import group_cells, moments, predictions, units
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError, setting
from canet.model.additions import Additions
from canet.model.blend import Variance, choose_learners
from canet.model.calibration.strata import Strata
from canet.model.errors.copula import fit_copula
from canet.model.errors.density import Context, ErrorModel, fit_density
from canet.model.errors.horizon import Horizon, distances_in_time, fit_horizon
from canet.model.errors.outcome import Outcome, Parts
from canet.model.kinds.kinds import RowKinds
from canet.model.kinds.units import numbered_units
from canet.model.learners.learner import Effort, Learner
from canet.model.recipe import Recipe
from canet.predictions.adaptation import Adaptation
from canet.predictions.support import Support
from canet.predictions.totals import Copula, Ties
from canet.saving.format import record

Predict = Callable[[pd.DataFrame], pd.DataFrame]  # from new rows to their intervals
_UNITS_OF_A_PILE = 5
Own = TypeVar("Own", bound=Rows)


class Examples(NamedTuple):
    """What a fit learns from."""

    rows: Rows
    of_row: np.ndarray  # the training row whose outcome each has
    scale: Scale  # of the outcomes as the learners get them
    recipe: Recipe
    taught: Rows  # with the outcomes and weights that the learners get
    # From their centre to an error's variance, if the blend is to be a mean and not a median.
    variance: Variance | None = None


@record("table source")
@dataclass(frozen=True)
class Source:
    schema: Schema
    strata: Strata | None = field(default=None, kw_only=True)
    kinds: RowKinds | None = field(default=None, kw_only=True)

    has_kinds: ClassVar[bool] = True  # whether its rows may be of units, or in time, unannounced
    has_rate: ClassVar[bool] = False  # whether updates multiply each row's exposure
    is_table: ClassVar[bool] = True  # whether rows have columns to check, compare and explain by

    @property
    def encoder(self) -> Encoder:
        return self.schema.encoder

    @property
    def blended(self) -> str:
        """What a description calls the blend."""
        if self.kept_column:
            return "The prediction is kept as given. The centre of the bounds"
        return "The prediction"

    def require_table(self, wanted: str) -> None:
        if not self.is_table:
            raise CaNetError(
                f"{wanted} need a table's columns, and this model reads batches; in Python, give "
                "them to predict_interval"
            )

    def require_seen_outcomes(self, wanted: str, way_out: str) -> None:
        """Refuse what would take a censored outcome for the true one."""

    # For a fit.

    def network(self, recipe: Recipe, soft: bool) -> dict[str, Any]:
        """The settings of a neural method that the user has left open."""
        return recipe.paper_network(soft)

    def with_outcomes(self, rows: Own, table: pd.DataFrame) -> Own:
        """With what further columns say of each outcome."""
        return replace(rows, kept=self._kept(table)) if self.kept_column else rows

    def support(self, found: Support, rows: Rows, table: pd.DataFrame) -> Support:
        """A pile that only a few units or one stretch of time had is no limit for the others."""
        if not found.piles:
            return found
        time, unit = self._named_ties(table, rows.features).time, self.found_units(table)
        if time is None and self.kinds and self.kinds.time:
            time = self.kinds.times(rows.features, self.encoder)

        def lasts(own: np.ndarray) -> bool:
            early = None if time is None else time[own] <= np.median(time)
            throughout = early is None or (early.any() and not early.all())
            return bool(throughout and (unit is None or len(set(unit[own])) >= _UNITS_OF_A_PILE))

        return found.without([each for each in found.piles if not lasts(rows.y == each)], rows.y)

    def examples(self, rows: Rows, table: pd.DataFrame, recipe: Recipe) -> Examples:
        return Examples(rows, np.arange(len(rows)), self.schema.scale, recipe, rows)

    def learners(self, examples: Examples, trees: bool) -> list[Learner]:
        return choose_learners(examples.recipe, trees)

    @property
    def indicators(self) -> list[range]:
        """The inputs of each column of categories."""
        categories = (each for each in self.encoder.columns if isinstance(each, Category))
        return [self.encoder.inputs_of(c.name)[: c.indicators] for c in categories if c.indicators]

    @property
    def time_input(self) -> int | None:
        """The input by which later rows lie ahead of the training rows."""
        time = self.encoder.rules.roles(self.encoder.names).get("time")
        return self.encoder.inputs_of(time).start if time else None

    def horizon(
        self, rows: Rows, folds: Folds, cases: Rows, centre: np.ndarray
    ) -> tuple[Horizon | None, np.ndarray]:
        """How errors grow with the distance ahead; also each case's widening."""
        if self.time_input is None:
            return None, np.ones(len(cases))
        ahead, last = distances_in_time(rows, folds, self.time_input)
        return fit_horizon(cases, centre, self.time_input, ahead, last)

    def outcome(
        self, cases: Rows, context: Context, support: Support, folds: Folds
    ) -> tuple[Outcome, Parts]:
        """Also the cases' own parts, for which ``folds`` may hold them out."""
        return Outcome(), Outcome().parts(context, support)

    def density(
        self,
        cases: Rows,
        context: Context,
        scale: Scale,
        support: Support,
        folds: Folds,
        effort: Effort,
    ) -> ErrorModel:
        return fit_density(cases, context, scale, support, folds, *effort)

    def copula(self, cases: Rows, scores: np.ndarray, folds: np.ndarray, n_rows: int) -> Copula:
        return fit_copula(cases, scores, folds, n_rows, self.indicators)

    def once_each(self, cases: pd.DataFrame) -> pd.DataFrame:
        """Of a training row that several folds held out, the prediction by the latest."""
        return cases[~cases.index.duplicated(keep="last")]

    def trimmed(self) -> Self:
        """With only what new rows need."""
        return self

    # For new rows.

    def completed(self, table: pd.DataFrame) -> pd.DataFrame:
        """With any cells that the source can fill in itself."""
        return table

    def allowing_blanks(self) -> Self:
        """For rows that are only checked or scored, which no blank cell should stop."""
        return self

    def counted_once(self, table: pd.DataFrame, totals: np.ndarray, fate: str) -> np.ndarray:
        """A mask of the rows that count towards the totals whose numbers they have."""
        return np.ones(len(table), dtype=bool)

    def read(self, table: pd.DataFrame, novelty: Novelty) -> Inputs:
        """Rows that are unlike the training rows are counted in ``novelty``."""
        features, found = self.encoder.transform(table)
        stratum = kind = None
        if self.strata:
            stratum = self.strata.numbers(table, self.encoder)
            found.add(Novelty.count(0, {"stratum": dict.fromkeys(self.strata.names, stratum == 0)}))
        if self.kinds:
            for name in self.unencoded_columns:
                find_column(name, table)
            kind = self.kinds.of(table, features, self.encoder)
            if self.kinds.time:  # Later rows have intervals of their own.
                found.counts.pop("later", None)
        novelty.add(found)
        return Inputs(features, stratum, kind=kind, kept=self._kept(table))

    @property
    def own_inputs(self) -> str | None:
        """What an explanation calls the inputs that the source adds to the encoder's."""
        return None

    @property
    def frame_column(self) -> str | None:
        """The column that gives each row its own scale, if one does."""
        return None

    @property
    def kept_column(self) -> str | None:
        """The column that holds each row's prediction, if one does.

        It is also a feature and a learner, so the bounds make up for the errors that are foretold.
        """
        rules = self.encoder.rules
        return rules.roles(self.encoder.names)["prediction"] if rules.prediction else None

    def _kept(self, table: pd.DataFrame) -> np.ndarray | None:
        """With every digit, which a feature does not keep."""
        if not (name := self.kept_column):
            return None
        return predictions(table[find_column(name, table)], self.encoder.reader(table))

    @property
    def key_columns(self) -> list[Column]:
        """Those that the source reads itself, whether or not they are features too."""
        columns: list[Column] = list(self.strata.columns) if self.strata else []
        if (name := self._label_of_units) and not self.optional_columns:
            columns.insert(0, Category(name=name, categories=["new"], indicators=0))
        return columns

    @property
    def optional_columns(self) -> list[str]:
        """Those that are read if new rows have them. A row with no unit is of a new one."""
        name, encoder = self._label_of_units, self.encoder
        why = encoder.left_out.get(name or "", NAMES_UNITS)  # A text's words may still be read.
        was_a_feature = not encoder.rules.group and why == NAMES_UNITS
        return [name] if name and not was_a_feature else []

    @property
    def _label_of_units(self) -> str | None:
        units = self.kinds and self.kinds.units
        return units.columns[0] if units and not units.inputs else None

    @property
    def unencoded_columns(self) -> list[str]:
        """Those that new rows must have, though they are no features."""
        names = dict.fromkeys(column.name for column in self.key_columns)
        return [name for name in names if name in self.encoder.left_out]

    def ties(self, table: pd.DataFrame, inputs: Inputs, groups: Any = None) -> Ties:
        """What the rows of a total have in common."""
        ties = self._named_ties(table, inputs.features, groups)._replace(kind=inputs.kind)
        kinds = self.kinds
        if kinds and kinds.units and ties.unit is None and not self.encoder.rules.group:
            hashes = kinds.units.hashes_of(table, inputs.features, self.encoder)
            ties = ties._replace(unit=numbered_units(hashes))
        if kinds and kinds.time and not self.encoder.rules.time:
            ties = ties._replace(time=kinds.times(inputs.features, self.encoder))
        return ties

    def _named_ties(self, table: pd.DataFrame, features: np.ndarray, groups: Any = None) -> Ties:
        rules = self.encoder.rules
        if groups is not None:
            return Ties(features, units(group_cells(groups, len(table)), rules))
        if rules.group and (name := match_column(rules.group, table)):
            return Ties(features, units(table[name], rules))
        if rules.time and (name := match_column(rules.time, table)):
            return Ties(features, time=moments(table[name], rules))
        return Ties(features)

    def future_rows(self) -> pd.DataFrame:
        """The rows that the source itself knows to be coming."""
        raise CaNetError(
            f"only a model that was fitted with {setting('data.horizon')} has future rows"
        )

    def rows_without_a_file(self) -> pd.DataFrame:
        """What task=predict predicts when it is given no input."""
        raise CaNetError("task=predict needs input=FILE")

    def example_cells(self) -> pd.DataFrame:
        """Those of a valid new row that typical values cannot stand in for."""
        return pd.DataFrame(index=[0])

    # For new rows with outcomes.

    def found_units(self, table: pd.DataFrame) -> np.ndarray | None:
        """A label for each row's unit, if the fit found units and these rows name any."""
        if not (self.kinds and self.kinds.units):
            return None
        hashes = self.kinds.units.hashes_of(table, self.encoder.transform(table)[0], self.encoder)
        return hashes.astype(str).astype(object) if hashes.any() else None

    def windows(self, table: pd.DataFrame) -> list[np.ndarray]:
        """The rows, in the batches that can each be predicted once those before are known."""
        return [np.arange(len(table))]

    def reached(self, table: pd.DataFrame, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the rows that it is too late to predict, and of those that it has already."""
        return np.zeros(len(table), dtype=bool), np.zeros(len(table), dtype=bool)

    def after(self, table: pd.DataFrame, y: np.ndarray) -> Self:
        """The source once these outcomes are known."""
        return self

    def left_to_updates(self, adaptation: Adaptation, excess: float) -> Adaptation:
        """What ``after`` does not make up for. ``excess`` is the running sum of excess misses."""
        return adaptation

    # For a run.

    def before_test(self, data: Dataset) -> tuple[Self, Dataset, list[str]]:
        """As it was before these test rows; the data with the rows that it can score; warnings."""
        return self, data, []

    def scored_columns(self, table: pd.DataFrame, level: float) -> dict[str, np.ndarray]:
        """Further columns for test rows that have just been predicted."""
        return {}

    def additions(
        self,
        after: Self,
        data: Dataset,
        test: pd.DataFrame,
        level: float,
        predict: Predict,
        trained: bool,
    ) -> Additions:
        """``after`` has taken in the ``test`` rows, and ``predict`` uses it."""
        return Additions(tables={"kinds": self.kinds.table()} if self.kinds else {})
