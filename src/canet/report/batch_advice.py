"""What a history of batches says, and what to do about it."""

from typing import Any

from canet.monitoring.shift import ABSENT, BLANKS, STUCK, UNITS
from canet.report.commands import shell, typed
from canet.report.next_step import Step

Batches = list[dict[str, Any]]


def drift_began(batches: Batches) -> dict[str, Any] | None:
    """The batch in which the latest drift began, if there ever was an alarm."""
    onsets = [batch["onset"] for batch in batches if batch["drift"]]
    return next((each for each in batches if onsets and each["onset"] == onsets[-1]), None)


def is_drifting(batches: Batches) -> bool:
    """As the latest outcomes showed."""
    return next((batch["drift"] for batch in reversed(batches) if batch["coverage"]), False)


def history_lines(batches: Batches) -> list[str]:
    lines, shifted = [], len(batches)
    if began := drift_began(batches):
        over = "" if is_drifting(batches) else " The latest outcomes no longer show it."
        lines.append(f"Drift began in batch {began['number']:,}, at about {began['onset']}.{over}")
    while shifted and batches[shifted - 1]["shifted"]:
        shifted -= 1
    if shifted < len(batches) - 1:
        lines.append(f"Every batch since batch {batches[shifted]['number']:,} has had a shift.")
    return lines


def batch_step(batches: Batches, columns: dict[str, Any], folder: str) -> Step:
    """``columns`` are the shifted ones of the latest batch."""
    latest, model = batches[-1], f"load={typed(f'{folder}/model')}"
    update = shell(["task=update", model, "input=outcomes.csv"])
    faults = (ABSENT, BLANKS, STUCK, UNITS)
    if broken := [repr(name) for name, own in columns.items() if own["how"] in faults]:
        named = [*broken[:3], "..."] if len(broken) > 3 else broken
        advice = f"Next, check what fills {', '.join(named)}. "
        if latest["coverage"]:
            return Step(
                f"{advice}If it is broken, mend the rows and update the earlier model again, since "
                "this one has adapted to the fault. If the change is real, refit on recent rows."
            )
        advice += "If the change is real, refit on recent rows. If not, mend them and check again:"
        return Step(advice, shell(["task=monitor", model, "input=mended.csv"]))
    if is_drifting(batches):
        return Step("Next, refit on recent rows. Until then, keep updating this model:", update)
    if not latest["safe"]:
        advice = (
            "Next, get outcomes for rows like these, and refit with them. Until then, distrust "
        )
        return Step(f"{advice}their coverage estimates, and update as outcomes arrive:", update)
    if latest["coverage"]:
        advice = "Next, check the coming rows before their outcomes are known:"
        return Step(advice, shell(["task=monitor", model, "input=new.csv"]))
    return Step("Next, when the outcomes arrive, check and adapt the model with them:", update)
