"""A user's own table as a data set."""

import warnings
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from canet.data.schemes import Fold, InTime, Scheme
from canet.data.sets.dataset import Dataset
from canet.data.tables import summary_rows
from canet.data.tables.cells import CellReader
from canet.data.tables.conventions import Notation
from canet.data.tables.inputs import read_bounds
from canet.data.tables.names import find_column
from canet.data.tables.reading import TableFile
from canet.data.tables.roles import events, exposures, read_scheme, refuse_unlearnable, weights
from canet.data.tables.rules import ColumnRules
from canet.data.tables.shaped import Shape, Target
from canet.errors import CaNetError, CaNetWarning, listed, naming_keys, require_number


def open_table(path: Path | str | None, settings: dict[str, Any]) -> tuple[TableFile, ColumnRules]:
    """``settings`` are the keys of ``conf/data/table.yaml``."""
    if not path:
        raise CaNetError("data=table needs data.path=FILE and data.target=COLUMN")
    given = {rule.name: settings.get(rule.name) for rule in fields(ColumnRules)}
    rules = ColumnRules.parse(given | {"target": None})
    keys = ("encoding", "separator", "header", "sheet")
    options = {key: settings[key] for key in keys if settings.get(key) is not None}
    return TableFile(Path(str(path)), known=tuple(rules.series), **options), rules


@naming_keys()
def load_table(
    path: Path | str | None,
    target: Target,
    split: int = 0,
    test_share: float = 0.2,
    name: str | None = None,
    shape: Shape | None = None,
    **settings: Any,
) -> Dataset:
    """``shape`` may rearrange the file's rows, before they are split."""
    require_number("data.split", split, 0, whole=True)
    require_number("data.test_share", test_share, 0, 0.95)
    file, rules = open_table(path, settings)
    data, _ = _load(file, rules, target, [], shape)
    train, test = data.scheme.test_rows(split, test_share)
    n_units = data.scheme.n_units
    if rules.time:
        if not len(train):
            raise CaNetError(f"column {rules.time!r} has too few times to keep some for a test")
        if split and len(test):
            train, test = _earlier_origin(data.scheme, train, split, test_share)
            unused = len(data.target) - len(train) - len(test)
            data.notes.append(
                f"data.split={split} tests an earlier stretch of {rules.time!r}, and leaves out "
                f"the {unused:,} rows after it."
            )
        elif len(test):
            data.notes.append(f"The test rows are the latest by {rules.time!r}.")
    elif rules.group:
        data.notes.append(
            f"{rules.group!r} names {n_units:,} units, of which "
            f"{data.scheme.take(test).n_units:,} are kept whole for the test."
        )
    elif n_units < len(data.target):
        data.notes.append(
            f"{len(data.target) - n_units:,} rows repeat another; each stays with its copies "
            "in every split (data.copies)."
        )
    return replace(data, name=name or data.name, train=train, test=test, split=split)


def _earlier_origin(scheme: Scheme, train: np.ndarray, split: int, share: float) -> Fold:
    """Each split divides the training rows of the one before, so that no row is tested twice."""
    for number in range(1, split + 1):
        earlier, later = scheme.take(train).test_rows(0, share)
        train, test = train[earlier], train[later]
        if len(np.unique(scheme.key[train])) < InTime.least_moments:
            raise CaNetError(
                f"with data.time, each data.split tests an earlier stretch, and {split} leaves too "
                f"little to train on; keep it below {number}, or lower data.test_share"
            )
    return Fold(train, test)


def load_intervals(
    path: Path,
    target: str | None,
    lower: str | None,
    upper: str | None,
    coverage: str | None = None,
    name: str | None = None,
    **settings: Any,
) -> tuple[Dataset, list[pd.Series]]:
    """Features and outcomes, with the bounds that another tool gave them, and any estimates."""
    file, rules = open_table(path, settings)
    if rules.event:
        raise CaNetError(
            "task=assess needs every outcome to have been seen; with data.event, use task=train"
        )
    if rules.exposure:
        raise CaNetError("task=assess reads an exposure as any feature; leave out data.exposure")
    names = [lower or "lower", upper or "upper", *([] if coverage is None else [coverage])]
    data, bounds = _load(file, rules, target or "y", names)
    return replace(data, name=name or data.name), bounds


def _load(
    file: TableFile,
    rules: ColumnRules,
    target: Target,
    bounds: list[str],
    shape: Shape | None = None,
) -> tuple[Dataset, list[pd.Series]]:
    table, name = file.read(), file.path.name
    n_read, shaping, semicolons = len(table), None, file.separator == ";"
    with file.named_in_errors():
        summary_rows.refuse_labelled(table)
    target = target[0] if isinstance(target, list) and len(target) == 1 else target
    target = list(map(str, target)) if isinstance(target, list) else target and str(target)
    if shape and (shaped := shape(table, target, CellReader(rules, semicolons))):
        table, target, rules, shaping = shaped
    outcomes = _outcome_columns(table, target, bounds, name)
    forced = _forced_kinds(table, rules, outcomes, name)
    with file.named_in_errors():
        typed, notations = _typed(table, outcomes, forced, CellReader(rules, semicolons))
    usable = typed[outcomes].notna().all(axis=1)
    lacking = "no target or no bounds" if bounds else "no target"
    if len(bounds) > 2:
        lacking += " or no estimate"
    notes = [f"Read {len(typed):,} rows from {name}; {(~usable).sum():,} had {lacking}."]
    if shaping:
        notes = [f"Read {n_read:,} rows from {name}, which make {len(typed):,} periods of series."]
    if unit := notations[outcomes[0]].get("unit"):
        notes.append(f"The target is in {unit}.")
    if not usable.any():
        raise CaNetError(f"every row of {name} has {lacking}")
    typed = typed[usable] if not usable.all() else typed
    y, *limits = (typed.pop(column) for column in outcomes)
    numbers = [column for column, kind in forced.items() if kind == "number" and column in typed]
    columns = asdict(replace(rules, numbers=numbers, notations=notations))
    rows = np.arange(len(y))
    data = Dataset(name, typed, y, rows, rows[:0], 0, columns=columns, notes=notes, shaping=shaping)
    weight, roles = weights(typed, rules), rules.roles(table, name)
    with file.named_in_errors():  # Test rows would otherwise be refused only after the fit.
        for role, check in (("exposure", exposures), ("event", events)):
            if role in roles:
                check(typed[roles[role]], CellReader(rules))
    refuse_unlearnable(typed, y.to_numpy(), rules, weight)
    scheme = read_scheme(typed, y.to_numpy(), rules)
    group = scheme.key if rules.group or scheme.n_units < len(y) else None
    time = scheme.key if rules.time else None
    return replace(data, group=group, time=time, weight=weight), limits


def _outcome_columns(
    table: pd.DataFrame, target: Target, bounds: list[str], name: str
) -> list[str]:
    """The target's name in the table, and then the bounds'."""
    if target is None or target == []:
        present = listed(list(table.columns), 12)
        raise CaNetError(f"set data.target to the column to predict; {name} has {present}")
    outcomes = [find_column(str(column), table, name) for column in (target, *bounds)]
    if len(set(outcomes)) < len(outcomes):
        keys = ["data.target", "data.lower", "data.upper", "data.coverage"][: len(outcomes)]
        raise CaNetError(f"{', '.join(keys[:-1])} and {keys[-1]} must be different columns")
    return outcomes


def _forced_kinds(
    table: pd.DataFrame, rules: ColumnRules, outcomes: list[str], name: str
) -> dict[str, str]:
    """Those that the rules give. An outcome must be a number, and have no other role."""
    forced = rules.forced_kinds(table, name)
    if clash := [column for column in outcomes if forced.get(column, "number") != "number"]:
        raise CaNetError(f"{clash[0]!r} must be read as numbers; take it out of the column lists")
    roles = rules.roles(table, name)
    if clash := [role for role, column in roles.items() if column in outcomes]:
        raise CaNetError(f"data.{clash[0]} must name another column than {roles[clash[0]]!r}")
    if "group" in roles:
        forced[roles["group"]] = "category"
    return forced


def _typed(
    table: pd.DataFrame, outcomes: list[str], forced: dict[str, str], reader: CellReader
) -> tuple[pd.DataFrame, dict[str, Notation]]:
    """The table with its cells parsed, and how each column was written."""
    kinds = {column: forced.get(column) or reader.kind(table[column]) for column in table}
    if kinds[outcomes[0]] != "number":
        raise CaNetError(
            f"the target {outcomes[0]!r} reads as a {kinds[outcomes[0]]}, and CaNet predicts "
            "numbers; choose another, or name it in data.numbers to skip the rows in which it "
            "is no number"
        )
    kinds |= dict.fromkeys(outcomes, "number")
    read = {k: v for k, v in kinds.items() if v != "dropped" and k not in outcomes[1:]}
    typed = reader.convert(table, read)
    for column in outcomes[1:]:
        typed[column] = read_bounds(reader, table[column])
    summary_rows.refuse_sum(typed[outcomes[0]])
    for message in reader.messages():
        warnings.warn(message, CaNetWarning, stacklevel=2)
    notations = {c: reader.notation(c) | reader.rules.notations.get(c, {}) for c in typed}
    # A dropped column keeps its cells, since it may still name units or groups.
    typed = typed.join(table.drop(columns=typed.columns))[table.columns].reset_index(drop=True)
    return typed, notations
