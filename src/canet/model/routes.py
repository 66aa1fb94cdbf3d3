"""A default model for each kind of row. Each learns from rows that were held out in its own way."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from canet.data.inputs import KNOWN, LATER, NEW, Inputs
from canet.data.rows import Rows
from canet.data.schemes import ByUnit, InTime, OfKnownUnits, Scheme
from canet.model.default import DefaultModel, Route
from canet.model.features.step import FeatureStep, StepValues
from canet.model.fitting import Plan, fit_default
from canet.model.kinds.kinds import RowKinds
from canet.model.kinds.units import UnitEffects, numbered_units
from canet.model.recipe import Recipe
from canet.model.source import Examples, Source
from canet.observer import Training
from canet.predictions.totals import SharedError


class KindRows(NamedTuple):
    """The table as the model of one kind learns it."""

    source: Source
    rows: Rows
    steps: list[FeatureStep]
    hidden: list[int]  # the inputs that are shown as zero


def _asked_kind(scheme: Scheme) -> int:
    """The kind that the user's keys say the test rows and the guarantee are for."""
    return NEW if isinstance(scheme, ByUnit) else LATER if isinstance(scheme, InTime) else KNOWN


def rows_of_each_kind(
    source: Source, rows: Rows, table: pd.DataFrame, steps: list[FeatureStep], values: StepValues
) -> dict[int, KindRows]:
    """The asked kind's first. ``values`` gains what the units' own step reads."""
    kinds, encoder, asked = source.kinds or RowKinds(), source.encoder, _asked_kind(rows.scheme)
    schemes: dict[int, Scheme] = {asked: rows.scheme}
    of_units: list[FeatureStep] = []
    if units := kinds.units:
        hashes = units.hashes_of(table, rows.features, encoder)
        unit = numbered_units(hashes)
        if asked != LATER:
            copies = rows.scheme.key if asked == KNOWN else np.arange(len(rows))
            schemes[KNOWN] = OfKnownUnits(copies, unit)
        schemes.setdefault(NEW, ByUnit(unit))
        if not units.inputs:
            of_units = [UnitEffects.of(units)]
            values[of_units[0].key] = units.numbers(hashes)
    if kinds.time:
        schemes.setdefault(LATER, InTime(kinds.times(rows.features, encoder)))

    def own_rows(kind: int, scheme: Scheme) -> KindRows:
        own, features, hidden = steps if kind == NEW else steps + of_units, rows.features, []
        if kind == NEW and units and kinds.id and units.inputs:
            features, hidden = features.copy(), units.inputs  # An id says nothing of a new unit.
            features[:, hidden] = 0
        step_values = tuple(values[step.key] for step in own)
        taught = replace(rows, features=features, scheme=scheme, step_values=step_values)
        if kind == asked:
            return KindRows(source, taught, own, hidden)
        rules = replace(encoder.rules, group=None, time=kinds.time if kind == LATER else None)
        schema = replace(source.schema, encoder=replace(encoder, rules=rules))
        return KindRows(replace(source, schema=schema), taught, own, hidden)

    return {kind: own_rows(kind, scheme) for kind, scheme in schemes.items()}


def fit_each_kind(
    taught: dict[int, KindRows],
    table: pd.DataFrame,
    fold: tuple[np.ndarray, np.ndarray],
    recipe: Recipe,
    plan: Plan,
    training: Training,
    trees: bool,
) -> tuple[DefaultModel, Source, Examples]:
    """One model, its source, and the asked kind's examples. ``plan`` has the user's learners."""
    (seen, kept_back), models, examples = fold, dict[int, DefaultModel](), list[Examples]()
    for kind, (source, rows, steps, _) in taught.items():
        aside = bool(models)
        examples.append(source.examples(rows.take(seen), table, replace(recipe, aside=aside)))
        learners = [*source.learners(examples[-1], trees), *plan.learners]
        any_level = aside or (not rows.scheme.declared and len(taught) > 1)
        own = replace(plan, learners=learners, steps=steps, any_level=any_level)
        models[kind] = fit_default(
            source, examples[-1], own, training.aside() if aside else training
        )
        if len(kept_back) and not aside:
            models[kind] = models[kind].calibrated_on(rows.take(kept_back))
    source = next(iter(taught.values())).source
    if kinds := source.kinds:
        figures = {kinds.name(kind): _held_out_figures(each) for kind, each in models.items()}
        source = replace(source, kinds=replace(kinds, held_out=figures))
    return _joined(models, taught), source, examples[0]


def _joined(models: dict[int, DefaultModel], taught: dict[int, KindRows]) -> DefaultModel:
    """The first, with a route to each of the others."""
    (asked, first), *others = models.items()
    if not others:
        return first
    served = _served(list(models))
    encoded = np.arange(taught[asked].rows.features.shape[1])
    routes, end = [], _n_features(first, taught[asked])
    for kind, model in others:
        start, end = end, end + _n_features(model, taught[kind]) - len(encoded)
        shown = np.where(np.isin(encoded, taught[kind].hidden), -1, encoded)
        routes.append(Route(served[kind], model, np.append(shown, np.arange(start, end))))
    assert first.copula
    parts = [
        # A later time's errors are shared by new units too.
        replace(part, kinds=served[kind] + ([NEW + LATER] if kind == LATER else []))
        for kind, model in models.items()
        for part in _shared(kind, model, taught[kind])
    ]
    return replace(
        first,
        routes=routes,
        n_features=_n_features(first, taught[asked]),
        later_spread=_later_spread(models),
        copula=replace(first.copula, parts=parts),
    )


def _served(models: list[int]) -> dict[int, list[int]]:
    """The kinds of rows that each model predicts. The first takes those that have no model."""
    own = {KNOWN: KNOWN, NEW: NEW, LATER: LATER, NEW + LATER: NEW}
    chosen = {kind: model if model in models else models[0] for kind, model in own.items()}
    return {model: [kind for kind in chosen if chosen[kind] == model] for model in models}


def _n_features(model: DefaultModel, taught: KindRows) -> int:
    one = taught.rows.take(np.arange(1))
    values = {step.key: own for step, own in zip(model.steps, one.step_values, strict=True)}
    return int(model.inputs(Inputs(one.features), values).features.shape[1])


def _later_spread(models: dict[int, DefaultModel]) -> float:
    """By how much later rows of known units err more than their other rows."""
    known, later = (
        float(np.median(own.outcome.spread(own.coverage.held_out.mixture))) if own else 0.0
        for own in map(models.get, (KNOWN, LATER))
    )
    return math.sqrt(max(later**2 - known**2, 0))


def _shared(kind: int, model: DefaultModel, taught: KindRows) -> list[SharedError]:
    """The parts of the errors that rows of this kind have in common."""
    assert model.copula
    parts, scheme = list(model.copula.parts), taught.rows.scheme
    if isinstance(scheme, OfKnownUnits):  # A unit's effect is a mean of its few training rows.
        share = 1 / (1 + np.bincount(scheme.unit)[scheme.unit].mean())
        parts.append(SharedError("unit", np.full((1, 1), math.sqrt(share))))
    elif kind == NEW:  # And the mean of all units is one of few.
        share = model.copula.unit_share / scheme.n_units
        parts.append(SharedError("all", np.full((1, 1), math.sqrt(share))))
    return parts


def _held_out_figures(model: DefaultModel) -> list[float]:
    """As ``RowKinds.held_out`` has them."""
    estimate = model.coverage
    lower, upper, *_ = estimate.intervals(estimate.held_out, model.calibration.level)
    inside = (lower <= estimate.y) & (estimate.y <= upper)
    assert model.rows is not None
    figures = [len(np.unique(model.rows)), float(inside.mean()), float(np.mean(upper - lower))]
    return figures if np.isfinite(upper).all() else figures[:2]
