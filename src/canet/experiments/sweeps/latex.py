"""Tables for a paper."""

import pandas as pd

from canet.report.contests import MISSED

_ESCAPES = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    sign: f"\\text{name}{{}}"
    for sign, name in zip(
        "\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"), strict=True
    )
}
_ESCAPES[MISSED] = "\\dag{}"


def tabular(table: pd.DataFrame, block: str, notes: list[str]) -> str:
    """Of text cells, under a heading for each value of the column ``block``."""
    if not len(table):
        return comments(notes)
    names, lines = list(table.columns.drop(block)), []
    for title, own in table.groupby(block, sort=False):
        heading = f"\\multicolumn{{{len(names)}}}{{l}}{{\\emph{{{escaped(title)}}}}} \\\\"
        lines += ["\\midrule", heading, *map(row, own[names].to_numpy().tolist())]
    return comments(notes) + ruled("l" + "r" * (len(names) - 1), [row(names), *lines])


def comments(notes: list[str]) -> str:
    notes = ["Needs \\usepackage{booktabs}.", *notes]
    return "".join(f"% {' '.join(note.split())}\n" for note in notes)


def ruled(alignments: str, lines: list[str]) -> str:
    start = [f"\\begin{{tabular}}{{{alignments}}}", "\\toprule"]
    return "\n".join([*start, *lines, "\\bottomrule", "\\end{tabular}"]) + "\n"


def escaped(text: str) -> str:
    return text.translate(str.maketrans(_ESCAPES))


def row(cells: list[str]) -> str:
    return " & ".join(map(escaped, cells)) + " \\\\"
