"""The source of a set of series, whose rows are forecasts from each series' history."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from canet.data.inputs import Inputs
from canet.data.rows import Rows
from canet.data.schemes import Folds
from canet.data.sets.dataset import Dataset
from canet.data.tables.kinds import Category, Column
from canet.data.tables.novelty import Novelty
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError, CaNetWarning, listed
from canet.forecasting.fans import fan_table
from canet.forecasting.history import History
from canet.forecasting.local import CombinationLearner, LocalLearner, LongLevelLearner
from canet.forecasting.naive import seasonal_naive
from canet.forecasting.notes import ended_in_words, history_notes
from canet.forecasting.origins import FromOrigins, as_forecasts
from canet.forecasting.readers import InputPlaces
from canet.forecasting.recipe import SeriesRecipe
from canet.forecasting.replay import Replay
from canet.forecasting.results import NAIVE, naive_in_words, step_results
from canet.forecasting.shared_errors import label_numbers, path_parts
from canet.forecasting.sparse import SparseDemand
from canet.forecasting.spread import ForecastSpread
from canet.forecasting.subtotals import counted_twice, find_sums
from canet.model.additions import Additions
from canet.model.blend import smooth_learner
from canet.model.errors.density import Context
from canet.model.errors.outcome import Outcome, Parts
from canet.model.learners.boosting import BoostingLearner
from canet.model.learners.learner import Effort, Learner
from canet.model.learners.ridge import AfterRidge
from canet.model.recipe import Recipe
from canet.model.source import Examples, Predict, Source
from canet.predictions.adaptation import Adaptation
from canet.predictions.support import Support
from canet.predictions.totals import Copula, Ties, crossed
from canet.saving.format import record


@record("series source")
@dataclass(frozen=True)
class SeriesSource(Source):
    history: History

    has_kinds = False

    def examples(self, rows: Rows, table: pd.DataFrame, recipe: Recipe) -> Examples:
        own = SeriesRecipe(**vars(recipe))
        forecasts, of_row = as_forecasts(rows, table, self.history, self.encoder, own)
        trained = int((~forecasts.scheme.stands_for_new()).sum())
        own, taught = replace(own, n_rows=trained), forecasts.relative()
        return Examples(forecasts, of_row, Scale.fit(taught.y), own, taught)

    @property
    def _places(self) -> InputPlaces:
        return self.history.reader.places(after=self.encoder.n_inputs)

    def learners(self, examples: Examples, trees: bool) -> list[Learner]:
        first = self._places.lags
        learners = [ridge := CombinationLearner(first), LocalLearner(first)]
        if not examples.recipe.few_rows:
            learners.append(smooth_learner(examples.recipe))
        if trees:
            learners.append(LongLevelLearner(BoostingLearner(longer=2.5), first))
            learners.append(AfterRidge(BoostingLearner(), ridge))
        return learners

    @property
    def time_input(self) -> None:
        """A history counts steps instead, and the spread follows those."""

    def outcome(
        self, cases: Rows, context: Context, support: Support, folds: Folds
    ) -> tuple[Outcome, Parts]:
        own, demand = list(self._places.table), list(self._places.demand)
        if not demand or support.low != 0:
            return super().outcome(cases, context, support, folds)
        found = SparseDemand.fit(own, demand, cases, context, support)
        return found, found.parts(context, support)

    def density(
        self,
        cases: Rows,
        context: Context,
        scale: Scale,
        support: Support,
        folds: Folds,
        effort: Effort,
    ) -> ForecastSpread:
        signs, lags = self._places.signs.start, self._places.lags
        return ForecastSpread.fit(
            signs, lags, self._first_pretrained(), scale, support, cases, context
        )

    def _first_pretrained(self) -> int | None:
        """The place of a pretrained model's inputs, which follow all the history's others."""
        if not self.history.pretrained:
            return None
        others = replace(self.history, pretrained=None).no_forecasts().inputs
        return self.encoder.n_inputs + int(others.shape[1])

    def copula(self, cases: Rows, scores: np.ndarray, folds: np.ndarray, n_rows: int) -> Copula:
        assert isinstance(cases.scheme, FromOrigins)
        parts = path_parts(scores, cases.scheme, label_numbers(self.history.labels))
        # The model's own error is in the backtests' errors too, but may be too small to show.
        return Copula(parts, np.full((1, 1), n_rows**-0.5))

    def once_each(self, cases: pd.DataFrame) -> pd.DataFrame:
        """From any of a row's origins, or the shortest steps would stand for all."""
        return super().once_each(cases.sample(frac=1, random_state=0).sort_index(kind="stable"))

    def trimmed(self) -> Self:
        return replace(self, history=self.history.trimmed())

    def read(self, table: pd.DataFrame, novelty: Novelty) -> Inputs:
        inputs = super().read(table, novelty)
        found = self.history.read(table, self.encoder, novelty)
        time_input = self.encoder.inputs_of(self.history.time).start
        return Inputs(found.after(inputs.features, time_input), inputs.stratum, found.frame)

    @property
    def own_inputs(self) -> str:
        return "history"

    @property
    def key_columns(self) -> list[Column]:
        labels = self.history.labels
        return super().key_columns + [
            Category(name=name, categories=[str(each[at]) for each in labels], indicators=0)
            for at, name in enumerate(self.history.keys)
        ]

    def ties(self, table: pd.DataFrame, inputs: Inputs, groups: Any = None) -> Ties:
        series, periods, new = places = self.history.places(table, self.encoder)
        self.history.refuse_repeats(places, self.encoder)
        steps = periods - self.history.known(series, periods).origins - 1
        labels = label_numbers(self.history.labels + new)[series]
        return Ties(inputs.features, series, steps, labels)

    @property
    def optional_columns(self) -> list[str]:
        return self.history.columns[self.history.n_keys :]

    def completed(self, table: pd.DataFrame) -> pd.DataFrame:
        return self.history.series_labels.completed(table, self.encoder.reader(table.columns))

    def allowing_blanks(self) -> Self:
        return replace(self, history=replace(self.history, planned={}))

    def counted_once(self, table: pd.DataFrame, totals: np.ndarray, fate: str) -> np.ndarray:
        """A series that is the sum of others is left out, and warned of as meeting ``fate``."""
        history = self.history
        series, periods, _ = history.places(table, self.encoder)
        latest = history.end + np.arange(1 - history.cycles.window, 1)
        every = np.arange(len(history.ends))[:, None]
        outcomes = history.at(every, latest + 0 * every)[0]
        parts = find_sums(outcomes, label_numbers(history.labels), history.n_keys)
        twice = counted_twice(parts, series, crossed(totals, periods - periods.min()))
        if names := [history.name_of(each) for each in np.unique(series[twice])]:
            message = f"sums of other series {fate} ({listed(names, 8)})"
            warnings.warn(message, CaNetWarning, stacklevel=3)
        return ~twice

    def future_rows(self) -> pd.DataFrame:
        if ended := ended_in_words(self.history):
            warnings.warn(ended, CaNetWarning, stacklevel=3)
        return self.history.future_rows(self.encoder)

    @property
    def known_ahead(self) -> list[str]:
        """The columns that a forecast needs and that the history cannot supply."""
        read = {*(column.name for column in self.encoder.columns), *self.unencoded_columns}
        read -= {self.history.time, *self.history.columns}
        return [name for name in self.encoder.names if name in read]

    def rows_without_a_file(self) -> pd.DataFrame:
        if not (names := self.known_ahead):
            return self.future_rows()
        them = "them" if len(names) > 1 else "it"
        raise CaNetError(
            f"the model reads {listed(names, 8)} as known ahead; give input=FILE with {them} for "
            f"the coming periods, or train again with {them} in data.past"
        )

    def example_cells(self) -> pd.DataFrame:
        return self.history.future_rows(self.encoder)[:1].dropna(axis=1)

    def windows(self, table: pd.DataFrame) -> list[np.ndarray]:
        return self.history.windows(self.history.places(table, self.encoder).periods)

    def reached(self, table: pd.DataFrame, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        series, periods, _ = self.history.places(table, self.encoder)
        origins, doubted = self.history.known(series, periods).origins, self.history.doubted
        again = pd.MultiIndex.from_arrays([series, periods, y]).isin(list(map(tuple, doubted)))
        return periods <= origins, again | (self.history.at(series, periods)[0] == y)

    def after(self, table: pd.DataFrame, y: np.ndarray) -> Self:
        return replace(self, history=self.history.after(table, y, self.encoder))

    def left_to_updates(self, adaptation: Adaptation, excess: float) -> Adaptation:
        """The history has taken in any change of size or of spread. Only the slow sum is left."""
        return replace(adaptation, shift=0.0, factor=math.exp(excess), opened=None)

    def before_test(self, data: Dataset) -> tuple[Self, Dataset, list[str]]:
        y, history = data.target.to_numpy(float), self.history
        # Test rows may have a Saturday opening, which the training rows' calendar lacks.
        column = history.period_column(self.encoder)
        times = self.encoder.values(data.features.iloc[data.test], history.time)
        history = replace(history, clock=history.clock.including(column, times, history.end))
        reached = replace(self, history=history).reached(
            data.features.iloc[data.test], y[data.test]
        )[0]
        if len(data.train):
            if reached.any():  # The saved history holds the answers, so the table's replaces it.
                history = history.emptied()
            history = history.extended(data.features.iloc[data.train], y[data.train], self.encoder)
            return self._replaying(history.trimmed(), data), data, []
        if reached.all():
            raise CaNetError(
                f"the model's history has reached every period in {data.name}; give later rows, or "
                "give the whole table as data.path=FILE to test on its latest rows"
            )
        skipped = (
            f"{reached.sum():,} of {len(reached):,} rows are of periods that the model's history "
            "has reached, and are not scored"
        )
        data = replace(data, test=data.test[~reached])
        return self._replaying(history, data), data, [skipped] if reached.any() else []

    def _replaying(self, before: History, data: Dataset) -> Self:
        table, y = data.features.iloc[data.test], data.target.to_numpy(float)[data.test]
        return replace(self, history=Replay.of(before, table, y, self.encoder))

    def scored_columns(self, table: pd.DataFrame, level: float) -> dict[str, np.ndarray]:
        series, periods, _ = self.history.places(table, self.encoder)
        naive = dict(zip(NAIVE, seasonal_naive(self.history, series, periods, level), strict=True))
        step = periods - self.history.known(series, periods).origins
        return {"step": step, "series": series, "period": periods} | naive

    def additions(
        self,
        after: Self,
        data: Dataset,
        test: pd.DataFrame,
        level: float,
        predict: Predict,
        trained: bool,
    ) -> Additions:
        start, end = self.history.at_start, after.history
        facts, tables = step_results(test, level)
        facts |= {"horizon": start.horizon, "season": start.season, "known_ahead": self.known_ahead}
        facts["ended"] = [end.name_of(series) for series in np.flatnonzero(end.ended)]
        ahead = None if self.known_ahead else predict
        tables["fans"] = fan_table(self.encoder, start, end, test, level, ahead)
        notes = history_notes(self.encoder, start, end, data, trained)
        return Additions(
            {"forecast": facts},
            tables,
            notes,
            verdict=[naive_in_words(facts.get("comparison"), tested=bool(len(test)))],
            use="forecast rows that have the columns known ahead",
            use_without_a_file="" if self.known_ahead else "forecast the coming periods",
            any_row=False,
            why_not_later="they need the model's history from before the test",
        )
