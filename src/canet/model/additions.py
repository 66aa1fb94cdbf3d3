"""What a source adds to a run's folder."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Additions:
    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    verdict: list[str] = field(default_factory=list)  # sentences that follow the one on coverage
    # What task=predict would do with the model: given a file, and given none if it needs none.
    use: str = "add intervals to new rows"
    use_without_a_file: str = ""
    advice: str = ""  # the next step, for a model that no command on a file can serve
    any_row: bool = True  # whether rows that a run makes up, such as a grid, can be predicted
    why_not_later: str = ""  # if the saved model cannot predict the test rows again
