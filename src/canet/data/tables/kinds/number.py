"""Columns of numbers, with their decimal marks, currencies and units."""

import contextlib
import re
import warnings
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from canet.data.tables.conventions import Conventions, Notation, refuse, refuse_strays
from canet.data.tables.kinds.column import Quantity, mostly
from canet.data.tables.strings import TEXT
from canet.errors import CaNetWarning, setting
from canet.saving.format import record

_DIGITS = {
    mark: rf"((\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    for mark, group in (".,", ",.")
}
_CURRENCY = r"(?:us|[acr]|au|ca|hk|nz)?\p{Sc}|usd|eur|gbp|chf|jpy|cny|inr|cad|aud"
_UNIT = r"%|[\pL°][\pL°²³/.·]{0,7}[23]?(?: \pL{1,6}\.?)?"
_CELL = (
    rf"(?i)^(?P<open>\(?)(?P<sign>[+−-]?) ?(?P<before>{_CURRENCY}|)\pZ?(?P<inner_sign>[−-]?)"
    r"(?P<digits>[\d.,](?:[\d.,]|[\pZ'’]\d{3})*(?:e[+-]?\d+)?)"
    rf"\pZ?(?P<after>{_CURRENCY}|{_UNIT}|)(?P<close>\)?)$"
)
_PLAIN = r"-?[0-9.,]+([eE][+-]?[0-9]+)?"
_ORDINALS = ("st", "nd", "rd", "th")
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|pid|uid|uuid|guid|key)$|^id[\W_]|^(index|order|row|no|#)\.?$|^unnamed: )"
    r"|[a-z](Id|ID)$"
)
_DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|datum|day|timestamp)($|[\W_])")
_SERIALS = (25_569, 73_050)  # 1970 to 2099, as a spreadsheet counts days


@record("number")
class Number(Quantity):
    kind = "number"

    @staticmethod
    def has_type(cells: pd.Series) -> bool:
        return pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells)

    @staticmethod
    def detect(counts: pd.Series) -> bool:
        parts = _parts(counts.index.to_series())
        valid = _reads_with(parts, ".") | _reads_with(parts, ",")
        units = parts["unit"][valid & parts["measure"]]
        # Many values in a few units are measures, which parsing refuses. Others are codes: 12A.
        measures = units.nunique() == 1 or (
            len(units) > 20 and units.value_counts(normalize=True).iloc[0] >= 0.5
        )
        return mostly(
            counts, valid & (~parts["measure"] | (measures and not units.isin(_ORDINALS).any()))
        )

    @staticmethod
    def observe(sample: pd.Series, conventions: Conventions) -> None:
        if not _is_numeric(sample) and conventions.own(sample, "decimal") is None:
            _note_mark(sample, _parts(conventions.number_text(sample)), conventions)

    @staticmethod
    def parse(cells: pd.Series, conventions: Conventions) -> pd.Series:
        if _is_numeric(cells):
            values = cells.to_numpy(float, na_value=np.nan)
        else:
            values = _parse_text(cells, conventions)
        found = conventions.remembered(cells, "markers") or []
        markers = [*conventions.rules.missing_numbers, *found]
        if markers:
            values = np.where(np.isin(values, markers), np.nan, values)
        if (unusable := np.abs(values) > 1e150).any():
            unmarked = unusable & conventions.text(cells).notna()
            if not _counted_as_missing(cells, unmarked, conventions):
                refuse_strays(cells, unmarked, "a usable number")
            values = np.where(unusable, np.nan, values)
        elif not markers and cells.dtype == np.float64:
            return cells
        return pd.Series(values, index=cells.index, name=cells.name, copy=False)

    @staticmethod
    def is_identifier(values: pd.Series, leads: bool) -> bool:
        named = bool(_ID_NAME.search(str(values.name)))
        if not (named or leads) or (values % 1 != 0).any() or not values.is_unique:
            return False
        # A first column that counts the rows, of which the training rows show most.
        counts_rows = 0 <= values.min() <= 20 and 30 <= len(values) > values.max() / 2
        return named or (counts_rows and not str(values.name).isdigit())

    @classmethod
    def learn(cls, values: pd.Series, notation: Notation) -> Self:
        if _DATE_NAME.search(str(values.name)) and values.dropna().between(*_SERIALS).all():
            warnings.warn(
                f"column {values.name!r} is read as numbers, but may be a spreadsheet's dates; if "
                "so, give its cells a date format and save the file again",
                CaNetWarning,
                stacklevel=2,
            )
        return super().learn(values, notation)

    def describe(self) -> str:
        if markers := " and ".join(f"{each:g}" for each in self.notation.get("markers", [])):
            return super().describe().replace("missing values", f"{markers} read as missing")
        return super().describe()


def _is_numeric(cells: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(cells)


def _parts(text: pd.Series) -> pd.DataFrame:
    """Each cell's ``digits``, its ``factor``, and its ``unit``: a currency or a ``measure``."""
    if text.str.fullmatch(_PLAIN, na=True).all():  # Arrow takes 14 ms to compile the full pattern.
        plain = text.astype(TEXT).fillna("")
        factor = np.where(plain.str.startswith("-"), -1, 1)
        own = {
            "digits": plain.str.lstrip("-").array,
            "factor": factor,
            "unit": "",
            "measure": False,
        }
        return pd.DataFrame(own, text.index)
    found = pyarrow.compute.extract_regex(pa.chunked_array(pa.array(text, pa.string())), _CELL)
    parts = pa.Table.from_struct_array(found).to_pandas().astype(TEXT).fillna("")
    whole = (parts["open"] == "") == (parts["close"] == "")
    whole &= (parts["before"] == "") | (parts["after"] == "")
    signs = parts["open"] + parts["sign"] + parts["inner_sign"]
    percent = parts["after"] == "%"
    unit = (parts["before"] + parts["after"]).mask(percent, "")
    currencies = {
        name: pyarrow.compute.match_substring_regex(name, f"(?i)^({_CURRENCY}|)$").as_py()
        for name in unit.unique()
    }
    columns = {
        "digits": parts["digits"].where(whole, "").str.replace(r"[^0-9.,eE+-]", "", regex=True),
        "factor": np.where(signs.isin(["", "+"]), 1, -1) * np.where(percent, 100, 1),
        "unit": unit,
        "measure": ~unit.map(currencies).astype(bool),
    }
    return pd.DataFrame(columns).set_axis(text.index)


def _reads_with(parts: pd.DataFrame, mark: str) -> pd.Series:
    return parts["digits"].str.fullmatch(_DIGITS[mark])


def _note_mark(cells: pd.Series, parts: pd.DataFrame, conventions: Conventions) -> None:
    point, comma = (_reads_with(parts, mark) for mark in ".,")
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    if points or commas:
        conventions.note(cells, "decimal", "." if points >= commas else ",")


def _parse_text(cells: pd.Series, conventions: Conventions) -> np.ndarray:
    text = conventions.number_text(cells)
    text = text.mask(text.str.lower() == "none")
    if conventions.own(cells, "decimal") == "." and conventions.rules.decimal != ",":
        with contextlib.suppress(pa.ArrowException):
            return _as_floats(text)
    parts = _parts(text)
    mark = _decimal_mark(cells, parts, conventions)
    valid = _reads_with(parts, mark)
    digits = parts["digits"].where(valid).str.replace("," if mark == "." else ".", "")
    values = _as_floats(digits.str.replace(",", ".")) / parts["factor"].to_numpy()

    unit = _unit(cells, parts[valid], conventions)
    foreign = valid & (parts["unit"] != "") & (parts["unit"].str.lower() != unit.lower())
    # A price needs no sign in every cell, but 950 beside 1.2k is in another unit.
    if (valid & ~foreign & parts["measure"]).any():
        foreign |= valid & (parts["unit"] == "") & (values != 0)
    stray = (text.notna() & ~valid) | foreign
    if stray.any() and not _counted_as_missing(cells, stray, conventions):
        first_is_foreign = unit and foreign[stray].iloc[0]
        refuse(
            cells,
            stray,
            f"which is not {f'in {unit}' if first_is_foreign else 'a number'} like the rest "
            f"({stray.sum():,} such); correct it, name it in {setting('data.missing')}, or name "
            f"the column in {setting('data.numbers')} to read such cells as missing, or train "
            f"with it in {setting('data.categories')}",
        )
    return np.where(stray, np.nan, values)


def _decimal_mark(cells: pd.Series, parts: pd.DataFrame, conventions: Conventions) -> str:
    _note_mark(cells, parts, conventions)
    mark, given = conventions.settle(cells, "decimal"), conventions.rules.decimal
    both_ways = _reads_with(parts, ".") & _reads_with(parts, ",")
    both_ways &= parts["digits"].str.contains("[.,]")
    if not both_ways.any():
        return mark or "."
    if given and given != mark:
        refuse(
            cells,
            _reads_with(parts, mark) & ~_reads_with(parts, given),
            f"which contradicts {setting('data.decimal')}; correct the cell or the key",
        )
    if not (conventions.semicolons or conventions.elsewhere("decimal")):
        both_ways &= parts["digits"].str.contains(",")
    if mark is None and both_ways.any():
        refuse(
            cells,
            both_ways,
            f"which may or may not have decimals; set {setting('data.decimal', 'point')} or "
            f"{setting('data.decimal', 'comma')}",
        )
    return str(conventions.note(cells, "decimal", mark or "."))


def _unit(cells: pd.Series, parts: pd.DataFrame, conventions: Conventions) -> str:
    """The training table's unit, else the most common one, or "" for none."""
    known = conventions.remembered(cells, "unit") or conventions.own(cells, "unit")
    # A model that was trained on plain numbers cannot tell what a measure is worth.
    if str(cells.name) in conventions.trained or parts["measure"].mean() < 0.5:
        parts = parts[~parts["measure"]]
    units = parts["unit"][parts["unit"] != ""]
    if known or units.empty:
        return known or ""
    return str(conventions.note(cells, "unit", units.value_counts().index[0]))


def _counted_as_missing(cells: pd.Series, stray: pd.Series, conventions: Conventions) -> bool:
    asked = conventions.rules.names_a_number(str(cells.name))
    if asked and stray.any():
        conventions.strays[str(cells.name)] += int(stray.sum())
    return asked


def _as_floats(text: pd.Series) -> np.ndarray:
    values: np.ndarray = pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return values
