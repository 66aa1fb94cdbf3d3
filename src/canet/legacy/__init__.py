"""What only the models of earlier formats need: their migrations, and their own predictors."""

from canet.legacy import records
from canet.legacy.format1 import from_format_1
from canet.legacy.format2 import Saved, from_format_2

__all__ = ["migrate", "records"]


def migrate(content: Saved, version: int) -> Saved:
    """As today's format would hold it."""
    for step in (from_format_1, from_format_2)[version - 1 :]:
        content = step(content)
    return content
