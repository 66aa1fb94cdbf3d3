"""What a model's batches show, and what to do about it."""

from typing import Any

from canet.monitoring.shift import ABSENT, BLANKS, STUCK, UNITS
from canet.report.commands import shell, typed
from canet.report.next_step import Step

Batches = list[dict[str, Any]]


def drift_began(batches: Batches) -> dict[str, Any] | None:
    """The batch in which the latest drift began, if there ever was an alarm."""
    onsets = [batch["onset"] for batch in batches if batch["drift"]]
    # A sound batch has that onset too, if its last rows happened to miss.
    since = (each for each in batches if onsets and each["onset"] == onsets[-1])
    return next((each for each in since if each["drift"] or fell_short(each)), None)


def fell_short(batch: dict[str, Any]) -> bool:
    """Beyond doubt, or during a drift by half as many misses again as the level allows."""
    if not batch["coverage"]:
        return False
    (share, _, high), level = batch["coverage"], batch["level"]
    return bool(high < level or (batch["drift"] and 1 - share > 1.5 * (1 - level)))


def _effect(factor: float, shift: float, rate: float = 1) -> str:
    if rate != 1:
        return f"multiplied the rate by {rate:,.2f}, and then the widths by {factor:,.2f}"
    words = f"made intervals {factor:,.2f} times as wide as fitted"
    if abs(shift) < 0.005:
        return words
    way = "up" if shift > 0 else "down"
    return f"{words}, and moved them {way} by {abs(shift):,.2f} of their fitted half-width"


def is_drifting(batches: Batches) -> bool:
    """As the latest outcomes showed."""
    return next((batch["drift"] for batch in reversed(batches) if batch["coverage"]), False)


def batch_lines(batches: Batches) -> list[str]:
    lines, shifted = [], len(batches)
    if began := drift_began(batches):
        over = "" if is_drifting(batches) else " The latest outcomes no longer show it."
        lines.append(
            f"Drift began in batch {began['number']:,}, at about {began['onset']}. The intervals "
            f"held {began['coverage'][0]:.1%} of that batch's outcomes.{over}"
        )
    updates = [batch for batch in batches if batch.get("adapted")]
    for batch in updates:
        if batch is began or batch is updates[-1]:
            lines.append(f"The update with batch {batch['number']:,} {_effect(*batch['adapted'])}.")
    while shifted and batches[shifted - 1]["shifted"]:
        shifted -= 1
    if shifted < len(batches) - 1:
        lines.append(f"Every batch since batch {batches[shifted]['number']:,} has had a shift.")
    return lines


def batch_steps(
    batches: Batches, columns: dict[str, Any], folder: str, fit: list[str]
) -> list[Step]:
    """``columns`` are the shifted ones of the latest batch. ``fit`` holds the model's overrides."""
    latest, model = batches[-1], f"load={typed(f'{folder}/model')}"
    update = shell(["task=update", model, "input=outcomes.csv"])
    yours = "with your file in place of outcomes.csv"
    faults = (ABSENT, BLANKS, STUCK, UNITS)
    if broken := [repr(name) for name, own in columns.items() if own["how"] in faults]:
        named = [*broken[:3], "..."] if len(broken) > 3 else broken
        advice = f"Next, check what fills {', '.join(named)}. "
        if latest["coverage"]:
            advice += (
                "If it is broken, mend the rows and update the earlier model again, since this one "
                "has adapted to the fault. If the change is real, refit on recent rows."
            )
            return [Step(advice)]
        advice += "If the change is real, refit on recent rows. If not, mend them and check again, "
        mended = shell(["task=monitor", model, "input=mended.csv"])
        return [Step(f"{advice}with your file in place of mended.csv:", mended)]
    if is_drifting(batches):
        refit = Step("Next, refit on recent rows.")
        if fit:
            advice = "Next, refit, with a file of recent rows in place of recent.csv:"
            refit = Step(advice, shell(["data=table", "data.path=recent.csv", *fit]))
        return [refit, Step(f"Until then, keep updating this model, {yours}:", update)]
    if not latest["safe"]:
        advice = (
            "Next, get outcomes for rows like these, and refit with them. Until then, distrust "
            f"their coverage estimates, and update as outcomes arrive, {yours}:"
        )
        return [Step(advice, update)]
    if latest["coverage"]:
        advice = "Next, check the coming rows before their outcomes are known, with your file in "
        return [Step(f"{advice}place of new.csv:", shell(["task=monitor", model, "input=new.csv"]))]
    return [Step(f"Next, when the outcomes arrive, check and adapt the model, {yours}:", update)]
