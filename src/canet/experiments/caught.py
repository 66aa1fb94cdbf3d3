"""CaNet's warnings as messages, for a task that shows them after its results."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from canet.errors import CaNetWarning


@contextmanager
def caught_warnings() -> Iterator[list[str]]:
    """The list is filled when the block ends. Other libraries' warnings are dropped."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=CaNetWarning) as caught:
        yield messages
    messages += [str(each.message) for each in caught if issubclass(each.category, CaNetWarning)]
