"""Drawing a finished job's page again."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from canet.cli.tasks.options import figure_formats
from canet.cli.tasks.task import Job
from canet.errors import CaNetError
from canet.experiments.folder.ownership import Ledger

if TYPE_CHECKING:
    from canet.report.canvas import Drawing


def redraw_page(
    job: Job, folder: Path, write_page: Callable[[Path, Path], dict[str, "Drawing"]]
) -> None:
    from canet.report.canvas import save_figures

    formats = figure_formats(job.settings["figures"])
    try:
        with Ledger(folder, "run").staged() as scratch:
            save_figures(write_page(folder, scratch), scratch, formats)
    except FileNotFoundError as error:
        raise CaNetError(
            f"the report needs the missing {error.filename}; repeat the run in a new folder"
        ) from error
