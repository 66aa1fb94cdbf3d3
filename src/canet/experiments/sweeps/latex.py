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
    lines = [f"% {' '.join(note.split())}" for note in ["Needs \\usepackage{booktabs}.", *notes]]
    if len(table):
        names = list(table.columns.drop(block))
        lines += [f"\\begin{{tabular}}{{l{'r' * (len(names) - 1)}}}", "\\toprule", _row(names)]
        for title, own in table.groupby(block, sort=False):
            heading = f"\\multicolumn{{{len(names)}}}{{l}}{{\\emph{{{_escaped(title)}}}}} \\\\"
            lines += ["\\midrule", heading, *map(_row, own[names].to_numpy().tolist())]
        lines += ["\\bottomrule", "\\end{tabular}"]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return text.translate(str.maketrans(_ESCAPES))


def _row(cells: list[str]) -> str:
    return " & ".join(map(_escaped, cells)) + " \\\\"
