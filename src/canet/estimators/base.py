"""What every fitted object shares: reading tables, saving and loading."""

import copy
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from canet import limits
from canet.data.inputs import Inputs
from canet.data.items.item import COLUMN, has_items, is_loader
from canet.data.rows import Rows
from canet.data.schemes import Fold, fold_of
from canet.data.tables.encoding import Encoder, Schema
from canet.data.tables.inputs import as_numbers, as_table, has_names
from canet.data.tables.novelty import Novelty
from canet.data.tables.roles import read_scheme, refuse_unlearnable, weights
from canet.data.tables.rules import OWN_SOURCES, ColumnRules
from canet.data.tables.scaling import Scale
from canet.errors import CaNetError, CaNetWarning, require_number, setting
from canet.forecasting.shaping.step import Shaping
from canet.model.source import Source
from canet.monitoring.batches import Batch
from canet.monitoring.profile import Profile
from canet.monitoring.updates import Updates
from canet.observer import Observer, Training
from canet.saving.format import RECORDS, write_model

State = TypeVar("State")
MIN_ROWS = 10
_KEPT_BESIDE_THE_STATE = ("updates", "typical", "profile", "batches", "shaping")

ESTIMATORS: dict[str, type["TableEstimator[Any]"]] = {}


class FitArguments(NamedTuple):
    """What ``fit`` was given, as a table."""

    table: pd.DataFrame
    y: Any
    groups: Any


@dataclass(frozen=True, kw_only=True)
class TrainingRows(Rows):
    z: np.ndarray  # y, standardised
    held_out: np.ndarray  # a mask of the rows that shaped neither the encoding nor the scale
    position: np.ndarray  # in the caller's X, of which rows with no weight are left out
    table: pd.DataFrame  # the caller's X

    @property
    def cells(self) -> pd.DataFrame:
        """These rows of ``table``."""
        return self.table if len(self) == len(self.table) else self.table.iloc[self.position]

    @property
    def fold(self) -> Fold:
        return fold_of(self.held_out)

    @property
    def standardised(self) -> Rows:
        return Rows(self.features, self.z, self.scheme, self.weight)


@dataclass(kw_only=True, eq=False, repr=False)
class TableEstimator(BaseEstimator, Generic[State]):  # type: ignore[misc]
    random_state: int | None = 0
    trainer: dict[str, Any] | None = None
    columns: dict[str, Any] | None = None

    # The name under which it is saved, and the dataclass that holds what it learnt.
    kind: ClassVar[str]
    state_type: ClassVar[type]
    has_sources: ClassVar[bool] = False  # whether it follows the rules in ``OWN_SOURCES``
    reads_text: ClassVar[bool] = False
    reads_batches: ClassVar[bool] = False  # whether a backbone can read inputs of any shape
    # A run sets this for a built-in set, whose published figures came from its own column order.
    on_published_set = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "kind" in vars(cls):
            ESTIMATORS[cls.kind] = cls

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def check_settings(self) -> None:
        """Refuse impossible settings, before any data is read."""
        if isinstance(self.random_state, int | float | str):
            require_number(setting("seed"), self.random_state, 0, 2**32 - 1, whole=True)
        rules = ColumnRules.parse(self.columns)
        for key in OWN_SOURCES:
            if getattr(rules, key) and not self.has_sources:
                raise CaNetError(
                    f"{self.kind} reads plain outcomes only; {setting(f'data.{key}')} needs "
                    f"{setting('model', 'canet')}"
                )
        # Here and in every fit, torch is imported late, so that predicting never needs it.
        from canet.training.trainer import check_trainer

        check_trainer(self.trainer)

    def _held_out(self, rows: Rows) -> np.ndarray:
        """A mask of the rows that must not shape the model. ``rows`` has no features yet."""
        return np.zeros(len(rows), dtype=bool)

    def _needs_table_order(self) -> bool:
        """The user's backbone may read its inputs as a sequence, as a convolution does."""
        return self.on_published_set or bool(getattr(self, "backbone", None))

    def most_miss(self) -> float:
        """How many times as often as the level allows the hardest rows may be planned to miss."""
        return 1.0

    def _scale(self, y: np.ndarray) -> Scale:
        return Scale.fit(y)

    def _is_for_the_backbone(self, X: Any) -> bool:
        return isinstance(X, Mapping) or getattr(X, "ndim", 2) > 2

    def _given(self, X: Any, y: Any, groups: Any) -> FitArguments:
        any_shape = self.reads_batches and self._is_for_the_backbone(X)
        if not (any_shape or is_loader(X) or has_items(X)):
            return FitArguments(as_table(X), y, groups)
        if not self.reads_batches:
            raise CaNetError(
                f"{self.kind} reads tables only; batches need {setting('model', 'canet_deep')}"
            )
        if has_items(X):
            return FitArguments(X, y, groups)
        from canet.data.items.loaders import item_table, labelled

        table, y, unit = labelled(item_table(X, ["train"]), y)
        return FitArguments(table, y, unit if groups is None else groups)

    def _prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        rules: ColumnRules | None = None,
    ) -> tuple[Schema, TrainingRows]:
        table, y, groups = self._given(X, y, groups)
        rules = rules or ColumnRules.parse(self.columns)
        items = has_items(table)
        rules = replace(rules, copies=False) if items else rules
        limits.require_table_size(*table.shape)
        target = as_numbers(y, "y", len(table), rules)
        if len(table) == 1:
            raise CaNetError("1 sample is too few to fit; add rows")
        weight, position = weights(table, rules, sample_weight), np.arange(len(table))
        refuse_unlearnable(table, target, rules, weight)
        whole, scheme = table, read_scheme(table, target, rules, groups)
        rows = Rows(np.empty((len(table), 0)), target, scheme, weight)
        if weight is not None and not weight.all():
            position = np.flatnonzero(weight)
            table, rows, target = table.iloc[position], rows.take(position), target[position]
        rows.scheme.check()
        held_out = self._held_out(rows)
        if rows.scheme.n_units < MIN_ROWS:
            counted, count = rows.scheme.counted, rows.scheme.n_units
            raise CaNetError(f"a fit needs at least {MIN_ROWS} {counted} but there are {count}")
        seen = target[~held_out]
        if seen.min() == seen.max():
            raise CaNetError(f"the target is {seen[0]:g} in every training row; nothing to predict")
        learn = Encoder.of_items if items else Encoder.fit
        encoder = learn(table[~held_out] if held_out.any() else table, rules)
        if not self.reads_text:
            encoder = encoder.reading_texts((), f"which only {setting('model', 'canet')} reads")
        if has_names(X) and not self._needs_table_order():
            encoder = encoder.by_name()
        name = "y" if getattr(y, "name", None) is None else str(y.name)
        schema = Schema(
            encoder, items or has_names(X), name, self._scale(seen), float(target.std())
        )
        features = table[[COLUMN]].to_numpy() if items else encoder.transform(table)[0]
        z = schema.scale.standardize(target)
        more = {"z": z, "held_out": held_out, "position": position, "table": whole}
        return schema, TrainingRows(features, target, rows.scheme, rows.weight, **more)

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        from canet.training.isolation import isolated

        before = getattr(self, "source_", None)
        try:
            with isolated():
                yield
        except BaseException:
            # Half of a new fit and half of an old one is no model.
            if getattr(self, "source_", None) is not before:
                for name in [name for name in vars(self) if name.endswith("_")]:
                    delattr(self, name)
            raise

    def _training(self, observer: Observer | None) -> Training:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        return Training(int(seed), self.trainer, observer or Observer())

    def _keep(self, source: Source, state: State) -> None:
        self.source_, self.state_, schema = source, state, source.schema
        self.updates_: Updates | None = None
        self.batches_: list[Batch] = []
        self.shaping_: Shaping | None = None
        self.typical_: Inputs | None = None
        self.profile_ = Profile()
        self.n_features_in_ = len(schema.encoder.names)
        if schema.named:
            self.feature_names_in_ = np.array(schema.encoder.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    @property
    def schema_(self) -> Schema:
        return self.source_.schema

    def with_source(self, source: Source) -> Self:
        """A copy that reads new rows through another source. This one stays as it is."""
        other = copy.copy(self)
        other.source_ = source
        return other

    def new_table(self, X: Any) -> pd.DataFrame:
        """``X`` with the training table's column names."""
        if not hasattr(self, "state_"):
            check_is_fitted(self)
        if not (self.source_.is_table or has_items(X)):
            from canet.data.items.loaders import item_table

            return item_table(X)
        if self.source_.is_table and (is_loader(X) or has_items(X)):
            raise CaNetError("this model was fitted on a table; give it a table, and not batches")
        table = as_table(X)
        if self.schema_.named and has_names(X):
            return self.source_.completed(table)
        if table.shape[1] != self.n_features_in_:
            raise CaNetError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        names = self.schema_.encoder.names
        return table if set(table) == set(names) else table.set_axis(names, axis=1)

    def unencoded_columns(self) -> list[str]:
        """List the columns that new rows must have, though they are no features."""
        return self.source_.unencoded_columns

    def read(self, table: pd.DataFrame, novelty: Novelty | None = None) -> Inputs:
        """Rows unlike the training rows are added to ``novelty``, or else warned of."""
        found = Novelty() if novelty is None else novelty
        inputs = self.source_.read(table, found)
        for message in found.messages() if novelty is None else ():
            warnings.warn(message, CaNetWarning, stacklevel=4)
        return inputs

    def resolved_settings(self, n_rows: int) -> dict[str, Any]:
        """Give the settings, with what a fit on this many rows chose for those left open."""
        from canet.training.trainer import DEFAULTS

        given = {key: value for key, value in (self.trainer or {}).items() if value is not None}
        trainer = DEFAULTS | {"precision": "32-true"} | given
        return {**self.get_params(deep=False), "trainer": trainer}

    def _saved_settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = self.get_params(deep=False)
        if not isinstance(self.random_state, Integral):
            settings["random_state"] = None
        if self.trainer:
            watching = ("callbacks", "profiler")
            settings["trainer"] = {k: v for k, v in self.trainer.items() if k not in watching}
        if self.columns:
            rules = asdict(ColumnRules.parse(self.columns))
            settings["columns"] = {key: rules[key] for key in self.columns}
        return settings

    def with_backbone(self, backbone: Any) -> Self:
        """For ``load``: this module stands in for the class that the saved model names."""
        raise CaNetError(f"backbone= is for a DeepCaNet, and this is a {self.kind}; use allow=")

    def disclosure(self) -> str:
        """What a saved copy gives away of single training rows, if anything."""
        return ""

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model as JSON and safetensors, for ``canet.load``.

        Args:
            folder: Where to write ``model.json`` and ``arrays.safetensors``.
        """
        self.write(folder)
        if disclosure := self.disclosure():
            warnings.warn(disclosure, CaNetWarning, stacklevel=2)

    def write(self, folder: str | os.PathLike[str]) -> None:
        """As ``save``, for a caller that passes on the ``disclosure`` itself."""
        check_is_fitted(self)
        content = {"kind": self.kind, "settings": self._saved_settings(), "source": self.source_}
        content |= {name: getattr(self, f"{name}_") for name in _KEPT_BESIDE_THE_STATE}
        write_model(Path(folder), content | {"state": self.state_})

    @classmethod
    def from_saved(cls, content: dict[str, Any]) -> Self:
        """From what ``save`` wrote, with its records built."""
        estimator, state = cls(**content["settings"]), content["state"]
        state = _structure(state, cls.state_type) if isinstance(state, dict) else state
        estimator._keep(content["source"], state)
        for name in content.keys() & _KEPT_BESIDE_THE_STATE:
            setattr(estimator, f"{name}_", content[name])
        if "validation" in content:  # Formats 1 to 3 held these rows.
            table = pd.DataFrame(content["validation"])
            estimator.validation_ = table.set_index("row").rename_axis(None)
        return estimator


def _structure(saved: dict[str, Any], state_type: type) -> Any:
    """A method's own dataclass, which may hold arrays and records."""
    import cattrs

    converter = cattrs.Converter()
    for ready in (np.ndarray, *RECORDS.values()):
        converter.register_structure_hook(ready, lambda value, _: value)
    return converter.structure(saved, state_type)
