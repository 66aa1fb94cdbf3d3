"""What calendars have in common that skip no period for a holiday and make no exceptions."""

from typing import Self

import numpy as np


class Unbroken:
    """A period's place in the season is its number."""

    @property
    def unbroken(self) -> Self:
        return self

    def including(self, times: np.ndarray) -> Self:
        return self

    def places(self, numbers: np.ndarray) -> np.ndarray:
        return numbers

    def numbers(self, places: np.ndarray, closed: int) -> np.ndarray:
        return places
