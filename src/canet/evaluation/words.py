"""An evaluation in plain words. Nothing is decided here."""

from canet.evaluation.evaluation import Evaluation

_SKILLS = {
    "better": "has skill: it does better than any one figure for all rows",
    "worse": "has no skill: it does worse than one figure for all rows, so do not rely on it",
    "unclear": "shows no clear skill on these rows: one figure for all rows may do as well",
}
_EXCESS_CAUSES = {
    "": "",
    "tied": " That is no fault: outcomes that tie on a bound, such as zeros, are inside together.",
    "unbounded": " That is no fault: an interval with no upper bound can miss only below.",
}


def by_weight(evaluation: Evaluation) -> str:
    return ", by weight" if "weight" in evaluation.given else ""


def verdict_in_words(evaluation: Evaluation, aim: str) -> str:
    """The end of a sentence that gives the coverage. ``aim`` names the evaluation's level."""
    return {
        "short": f", which falls short of {aim}.",
        "unknown": f"; that is too few {evaluation.clusters.counted} to say whether {aim} holds.",
        "over": f", which exceeds {aim}.",
        "holds": f", which agrees with {aim}.",
    }[evaluation.verdict]


def coverage_in_words(evaluation: Evaluation, scored_on: str) -> str:
    held = f"the intervals held {evaluation.coverage} of the outcomes{by_weight(evaluation)}"
    verdict = verdict_in_words(evaluation, f"the level of {100 * evaluation.level:g}%")
    return f"On {scored_on}, {held}{verdict}{_EXCESS_CAUSES[evaluation.excess_cause]}"


def censoring_in_words(evaluation: Evaluation) -> list[str]:
    if "censored" not in evaluation.given or not evaluation.given["censored"].any():
        return []
    return [
        f"{evaluation.given['censored'].sum():,} of these outcomes are only known to be greater. "
        f"Coverage is judged on the {len(evaluation.rows):,} rows that were followed long enough "
        "to tell, which are weighted to stand for the others."
    ]


def skill_in_words(evaluation: Evaluation, estimate: str = "The coverage estimate") -> str:
    verdict, brier, margin = evaluation.skill
    if verdict == "absent":
        return "This model gives no coverage estimate for single rows."
    if verdict == "constant":
        return (
            f"{estimate} has no skill: nothing in the training rows told safe intervals from risky "
            f"ones, so every row gets {evaluation.rows['coverage'].iloc[0]:.1%}."
        )
    if verdict == "few outcomes":
        return f"{estimate} cannot be judged on so few misses or hits."
    if verdict == "few clusters":
        return f"{estimate} cannot be judged on so few {evaluation.clusters.counted}."
    return f"{estimate} {_SKILLS[verdict]} (Brier skill {brier:.3f} ± {margin:.3f}, 95% limits)."
