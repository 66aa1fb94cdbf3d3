"""An export's inputs, outputs and parameters, in MLflow's types."""

import re
from typing import Any

from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from canet.data.tables.kinds import Category, Column, Number
from canet.estimators.assessor import CoverageAssessor
from canet.estimators.base import TableEstimator
from canet.experiments.export.example import may_be_whole, read_columns
from canet.predictions.intervals import Intervals
from canet.serving.answers import TOLERANCE, bound_columns

# Labels that change if they are read as numbers, such as 007, 1.10 and 1e5.
_CODE = re.compile(r"[-+]?(0\d[\d.]*|\d*\.\d*0|[\d.]+e[-+]?\d+|\d{16,})|\+\d+")


def signature(model: TableEstimator[Any]) -> Any:
    marked = bool(model.schema_.encoder.rules.missing)
    types = {name: _input_type(column, marked) for name, column in read_columns(model).items()}
    if isinstance(model, CoverageAssessor):
        types |= {name: AnyType() for name in bound_columns(model)}
    optional = model.source_.optional_columns
    types |= {name: AnyType() for name in optional if name not in types}
    inputs = [ColSpec(own, name, required=name not in optional) for name, own in types.items()]
    if isinstance(model, CoverageAssessor):
        return ModelSignature(Schema(inputs), Schema([ColSpec("double", "coverage")]))
    outputs = [ColSpec("double", name) for name in Intervals._fields]
    if model.distributional:
        outputs.append(ColSpec("boolean", "accepted"))
        if TOLERANCE not in types:
            inputs.append(ColSpec(AnyType(), TOLERANCE, required=False))
    parameters = [
        ParamSpec("level", "double", float(model.level)),
        ParamSpec("side", "string", "both"),
        ParamSpec("within", "string", None),
        ParamSpec("accept", "double", None),
    ]
    return ModelSignature(Schema(inputs), Schema(outputs), ParamSchema(parameters))


def _input_type(column: Column, marked: bool) -> Any:
    """MLflow's own types refuse much that a table holds, so ``any`` leaves most columns to CaNet.

    ``long`` takes no blank, ``double`` no 64-bit integer, ``string`` no column that is all NaN,
    and ``datetime`` no time zone. ``marked`` is whether the user has named markers of a blank.
    """
    if isinstance(column, Category) and any(map(_CODE.fullmatch, column.categories)):
        return "string"
    if isinstance(column, Number) and not (may_be_whole(column) or marked):
        written = column.notation.keys() - {"decimal"} or column.notation.get("decimal") == ","
        return AnyType() if written else "double"
    return AnyType()
