"""Figures as PNG bytes, in one style, with no global matplotlib state."""

import functools
import io
import warnings
from collections.abc import Callable
from typing import Any, ParamSpec

import matplotlib
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#1f6fb2", "#c8571b", "#7a8491"
_STYLE: Any = {
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "text.parse_math": False,  # A column name with two dollar signs is no formula.
}
Arguments = ParamSpec("Arguments")


def as_png(draw: Callable[Arguments, Figure]) -> Callable[Arguments, bytes]:
    @functools.wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> bytes:
        png = io.BytesIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|constrained_layout")
            draw(*args, **kwargs).savefig(png, format="png", dpi=100)
        return png.getvalue()

    return drawn


def panels(
    rows: int, columns: int, size: tuple[float, float] = (3.5, 2.8), **options: Any
) -> tuple[Figure, Any]:
    """``size`` is one panel's, in inches. The axes are always a ``(rows, columns)`` array."""
    figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def panel_row(
    count: int, per_row: int = 3, size: tuple[float, float] = (3.5, 2.8)
) -> tuple[Figure, Any]:
    """``count`` panels that wrap like words."""
    figure, axes = panels(-(-count // per_row), min(count, per_row), size)
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, axes.flat[:count]
