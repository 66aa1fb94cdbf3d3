"""How one table writes its cells: missing values, decimals, units, dates and clocks."""

from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from canet.data.tables.formulas import escaped, unescaped_cells
from canet.data.tables.names import fold
from canet.data.tables.rules import ColumnRules
from canet.data.tables.strings import TEXT
from canet.errors import CaNetError, setting

# "None" is left out: among words it is a category like any other.
_MISSING: tuple[str, ...] = ("", *"na n/a n.a. #n/a <na> nan nat null ? - -- – — .".split())  # noqa: SIM905
# A failed formula, which a workbook's reader gives as a blank.
_MISSING += ("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")

# One column's conventions, such as {"decimal": ",", "unit": "kg"}.
Notation = dict[str, Any]


class Conventions:
    """What a table has shown so far. ``trained`` is what the training table showed."""

    def __init__(
        self,
        rules: ColumnRules,
        semicolons: bool = False,
        trained: Mapping[str, Notation] | None = None,
    ) -> None:
        self.rules = rules
        # Files with semicolons mostly come from places that write 1.234 for a thousand and more.
        self.semicolons = semicolons
        markers = {*_MISSING, *(marker.strip().lower() for marker in rules.missing)}
        self.markers = sorted(markers | set(map(escaped, markers)))
        self.trained = dict(trained or {})
        self.shown: dict[Any, Notation] = {}
        self.strays: Counter[str] = Counter()

    def text(self, cells: pd.Series) -> pd.Series:
        """Stripped text, with NaN for each marker of a missing value."""
        text = unescaped_cells(cells.astype(TEXT)).str.strip()
        return text.mask(text.str.lower().isin(self.markers))

    def number_text(self, cells: pd.Series) -> pd.Series:
        typed = cells.dtype == object
        text = self.text(cells.map(_unambiguous, na_action="ignore") if typed else cells)
        # Full-width digits and the like.
        wide = text.str.contains(r"[^\x00-\x7f]", na=False).any()
        return text.str.normalize("NFKC") if wide else text

    def is_time(self, cells: pd.Series) -> bool:
        """Whether this is the column of ``data.time``."""
        return self.rules.time is not None and fold(str(cells.name)) == fold(self.rules.time)

    def own(self, cells: pd.Series, aspect: str) -> Any:
        return self.shown.get(cells.name, {}).get(aspect)

    def remembered(self, cells: pd.Series, aspect: str) -> Any:
        return self.trained.get(str(cells.name), {}).get(aspect)

    def note(self, cells: pd.Series, aspect: str, value: Any) -> Any:
        """A column keeps its first convention, so that all chunks of a file are read alike."""
        return self.shown.setdefault(cells.name, {}).setdefault(aspect, value)

    def elsewhere(self, aspect: str) -> set[Any]:
        return {notation[aspect] for notation in self.shown.values() if aspect in notation}

    def settle(self, cells: pd.Series, aspect: str) -> Any:
        """The column decides, else the user, else the other columns, else the training table."""
        elsewhere = self.elsewhere(aspect)
        answers = (
            self.own(cells, aspect),
            getattr(self.rules, aspect),
            elsewhere.pop() if len(elsewhere) == 1 else None,
            self.remembered(cells, aspect),
        )
        return next((answer for answer in answers if answer is not None), None)

    def messages(self) -> list[str]:
        return [
            f"column {name!r} is named in {setting('data.numbers')}, so {count:,} of its cells "
            "that are not numbers like the rest were read as missing"
            for name, count in self.strays.items()
        ]


def refuse(cells: pd.Series, mask: pd.Series | np.ndarray, why: str) -> NoReturn:
    """Name the first cell in ``mask``."""
    first = int(np.argmax(np.asarray(mask)))
    row = f"{cells.index.name or 'row'} {cells.index[first]}"
    raise CaNetError(f"column {cells.name!r} holds {str(cells.iloc[first])[:40]!r} on {row}, {why}")


def refuse_strays(cells: pd.Series, stray: pd.Series | np.ndarray, wanted: str) -> None:
    if stray.any():
        refuse(
            cells,
            stray,
            f"which is not {wanted}; correct it, name it in {setting('data.missing')}, or train "
            f"with the column in {setting('data.categories')}",
        )


def _unambiguous(cell: object) -> str:
    """A typed cell as text. A true 1.234 gains a zero, so that it cannot pass for 1234."""
    text = str(cell)
    risky = isinstance(cell, float | Decimal) and text[-4:-3] == "." and "e" not in text.lower()
    return text + "0" if risky else text
