"""The keys that several tasks read, checked and in the form that the library takes."""

from typing import TYPE_CHECKING, Any

from canet.cli.tasks.task import as_list
from canet.errors import CaNetError, require_choice, require_number

if TYPE_CHECKING:
    from canet.metrics.calibration import Binning

_MOST_LEVELS = 100


def further_levels(given: Any) -> list[float]:
    levels = as_list(given)
    if len(levels) > _MOST_LEVELS:
        raise CaNetError(f"levels has {len(levels):,} values; give at most {_MOST_LEVELS}")
    for level in levels:
        require_number("each of levels", level, 0, 1, strict=True)
    return levels


def binning(settings: dict[str, Any]) -> "Binning":
    from canet.metrics.calibration import Binning

    n_bins, kind = settings["ece_bins"], settings["ece_binning"] or "equal_width"
    require_number("ece_bins", 1 if n_bins is None else n_bins, 1, 10_000, whole=True)
    require_choice("ece_binning", kind, ("equal_width", "equal_mass"))
    return Binning(n_bins, kind == "equal_mass")


def figure_formats(given: Any) -> list[str]:
    for suffix in as_list(given):
        require_choice("figures", suffix, ("pdf", "svg", "png"))
    return as_list(given)
