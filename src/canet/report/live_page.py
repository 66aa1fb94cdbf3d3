"""A sweep's dashboard while it runs: the parts that need no summary, fed by a small script."""

from pathlib import Path
from typing import Any

from canet.report.page import Section, write_page
from canet.report.sweep_data import FIGURE_NAMES, redraw_command

FILTERS = Section("Filters", chart="filters")
# The page shows this section only where a lambda varies.
CALIBRATION = Section(
    "Calibration error (ECE) by epoch",
    "The gap between estimated and observed coverage on validation rows; lower is better. A line "
    "is a setting's mean over its seeds and splits, and its band is their range.",
    chart="ece",
)
EXPLORER = Section(
    "Jobs' results",
    "A point is a job: hover for its settings, and click for its report. Drag to zoom, and click "
    "twice to zoom out.",
    chart="explorer",
)
JOBS = Section("Jobs", "Click a heading to sort.", chart="jobs")


def write_live_page(path: Path, folder: Path, progress: dict[str, Any]) -> None:
    write_page(
        path,
        "sweep.html",
        title=f"Sweep {folder.resolve().name}",
        about="This page follows the sweep. The comparisons appear when it ends.",
        sections=[FILTERS, CALIBRATION, EXPLORER, JOBS],
        data={"progress": progress, "names": FIGURE_NAMES, "redraw": redraw_command(folder)},
    )
