"""The models of earlier formats, rewritten as today's."""

from canet.saving.migrations.format1 import from_format_1
from canet.saving.migrations.format2 import Saved, from_format_2
from canet.saving.migrations.format3 import from_format_3


def migrate(content: Saved, version: int) -> Saved:
    """As today's format would hold it."""
    for step in (from_format_1, from_format_2, from_format_3)[version - 1 :]:
        content = step(content)
    return content
