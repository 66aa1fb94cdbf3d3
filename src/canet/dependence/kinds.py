"""The units and the time of a table: those that the user named, and those that its values show."""

from dataclasses import replace

import numpy as np
import pandas as pd

from canet.data.rows import Rows
from canet.data.schemes import ByUnit, InTime
from canet.data.tables.encoding import DROPPED, Encoder
from canet.dependence import blocked
from canet.dependence.blocked import Candidate
from canet.dependence.candidates import Candidates, candidates_of
from canet.dependence.traits import trait_candidates
from canet.model.kinds.kinds import RowKinds
from canet.model.kinds.units import Units
from canet.model.source import Source


def with_kinds(source: Source, rows: Rows, table: pd.DataFrame) -> tuple[Source, np.ndarray]:
    """The source that tells kinds of rows apart, if there are any; and the rows' features then."""
    encoder, features = source.encoder, rows.features
    roles = encoder.rules.roles(encoder.names)
    if isinstance(rows.scheme, ByUnit) and "group" not in roles:
        return source, features  # No column names them, so new rows cannot be told from known ones.
    unit, time = None, roles.get("time")
    standardised = replace(rows, y=source.schema.scale.standardize(rows.y))
    if some := candidates_of(table, standardised, encoder, generous=True):
        with np.errstate(all="ignore"):
            if time is None:
                time = _time(some)
            if "group" not in roles:
                times = [*filter(None, [time]), *(each.name for each in some.moments)]
                unit = _unit(some, encoder, times)
        if "group" in roles:
            unit = Candidate(roles["group"], np.empty(0), ())
    if not unit and (not time or "time" in roles):
        return source, features

    kinds = RowKinds(time=time)
    if unit and not unit.traits:
        kinds = replace(kinds, id=unit.name)
        if unit.inputs and (unit.labels or _names_series(unit.name, time, table, encoder)):
            features = np.delete(features, list(unit.inputs), 1)
            encoder, unit = encoder.without_labels(unit.name), replace(unit, inputs=())
        elif unit.inputs:
            encoder = encoder.with_unbounded(unit.name)
    if unit:
        units = Units(list(unit.traits or [unit.name]), list(unit.inputs))
        kinds = replace(kinds, units=units.learnt(table, replace(rows, features=features), encoder))
    if time:
        encoder = encoder.with_unbounded(time)
        kinds = replace(kinds, last=float(kinds.times(features, encoder).max()))
    return replace(source, schema=replace(source.schema, encoder=encoder), kinds=kinds), features


def _names_series(name: str, time: str | None, table: pd.DataFrame, encoder: Encoder) -> bool:
    """As a quantity, a shop's number would mix each shop's course with its neighbours'."""
    if time is None:
        return False
    parsed = {each: encoder.values(table, each) for each in (name, time)}
    return name in encoder.series_numbers(parsed, time)


def _time(some: Candidates) -> str | None:
    usable = [
        each
        for each in some.moments
        if each.inputs and pd.Series(each.values).nunique() >= InTime.least_moments
    ]
    found = blocked.find_time(some.features, some.y, usable)
    return found.name if found else None


def _unit(some: Candidates, encoder: Encoder, times: list[str]) -> Candidate | None:
    """An id comes before traits. One that the user dropped is not read, nor the only column."""
    ids = [
        each
        for each in some.units
        if encoder.left_out.get(each.name) != DROPPED and len(each.inputs) < encoder.n_inputs
    ]
    # The errors of a curve cluster by a lone measurement's values too, though they are no units.
    traits = [
        each
        for each in trait_candidates(some.features, encoder, times)
        if len(each.inputs) > 1 or not blocked.is_smooth(some.features[:, each.inputs[0]], some.y)
    ]
    # A weight in whole kilograms looks like an id, but with its fellow traits it tells more apart.
    finer = [each for each in traits if any(_refines(each, own) for own in ids)]
    rest = [each for each in traits if not any(each is own for own in finer)]
    return blocked.find_units(some.features, some.y, finer + ids + rest)


def _refines(traits: Candidate, own: Candidate) -> bool:
    """Not if they only split a true id's units by what seldom changes, such as being married."""
    more = traits.values.max() / own.values.max()
    return bool(own.name in traits.traits and more > (4 if own.labels else 1.4))
