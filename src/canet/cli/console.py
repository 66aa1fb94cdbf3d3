"""What the terminal shows."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path

from canet.errors import CaNetError
from canet.saving.files import read_json

_LABELS = {
    "cp": "coverage",
    "unbounded": "share with no upper bound",
    "iw": "mean width",
    "iw_std": "mean width, in sd of the target",
    "interval_score": "interval score",
    "crps": "CRPS",
    "integrated_brier": "integrated Brier score",
    "km_gap": "largest gap to Kaplan-Meier",
    "mae": "mean absolute error",
    "ac": "mean coverage estimate",
    "ece1": "ECE1",
    "ece1_floor": "ECE1 expected from noise alone",
    "brier_skill": "Brier skill over any constant",
    "auroc": "AUROC, hits against misses",
    "coverage_mae": "error against the exact coverage",
    "coverage_mae_constant": "the same, for a constant",
    "brier_skill_exact": "Brier skill of the exact coverage",
}
MOST_COLUMNS = 15


def escape_unprintable() -> None:
    """A name that the terminal's encoding lacks is then shown as an escape, as on stderr."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr, flush=True)


def shown(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def require_results(folder: Path, names: tuple[str, ...]) -> None:
    if lost := [name for name in names if not (folder / name).exists()]:
        raise CaNetError(
            f"the finished run in {folder} has lost {lost[0]}; repeat it in a new folder"
        )


def show_metrics(metrics: dict[str, float | None], own: Sequence[str] = ()) -> None:
    for key, label in (_LABELS | {name: name for name in own}).items():
        if (value := metrics.get(key)) is not None:
            text = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
            print(f"  {label:<34}{text:>11}")


def show_job(folder: Path, name: str, keys: tuple[str, ...], skipped: bool) -> None:
    metrics = read_json(path) if (path := folder / "metrics.json").exists() else {}
    figures = [f"{k}={metrics[k]:.3f}" for k in keys if metrics.get(k) is not None]
    print(f"{'skipped' if skipped else 'done':<8} {name}  {' '.join(figures)}", flush=True)


def show_sweep(folder: Path, lines: list[str]) -> None:
    print("", *lines, sep="\n")
    print(f"Summary: {shown(folder / 'summary.csv')}\nReport:  {shown(folder / 'report.html')}")
