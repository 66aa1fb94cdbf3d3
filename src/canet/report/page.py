"""One self-contained HTML page. Every text is escaped, and nothing is fetched."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from markupsafe import Markup

from canet.report.canvas import Drawing
from canet.report.names import format_cell
from canet.saving.files import replacing


class Bar(NamedTuple):
    """A line of a chart in HTML, whose label can wrap. Positions run from 0 to 1."""

    label: str
    note: str
    low: float
    value: float
    high: float
    reference: float | None = None
    marked: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    # Its column "marked" highlights rows.
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    figures: dict[str, Drawing] = field(default_factory=dict)  # by name
    items: list[str] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)
    file: str = ""  # which holds all of a table that is cut
    most_rows: int = 200
    chart: str = ""  # the name by which a script finds the section
    browsed: dict[str, Any] = field(default_factory=dict)  # rows that rows.js shows a few at a time

    def as_text(self) -> str:
        return f"{self.title}. {self.text}\n{self.table.to_string(index=False)}\n"


def _inline(figure: Drawing) -> Markup:
    """matplotlib has escaped the texts."""
    svg = figure.render("svg").decode()
    svg = re.sub(r"<style.*?</style>|<!--.*?-->", "", svg[svg.index("<svg") :], flags=re.S)
    svg = re.sub(r'(?<=<g) id="[^"]*"|\n +(?=<)', "", svg)
    return Markup(
        re.sub(
            r'^<svg[^>]*? width="([\d.]+)pt"[^>]*? (viewBox="[^"]*")[^>]*>',
            r'<svg style="--width:\1" \2>',
            svg,
        )
    )


def write_page(path: Path, template: str, **content: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Escapes would make other scripts' text twice as long. tojson still escapes markup.
    environment.policies["json.dumps_kwargs"] = {
        "sort_keys": True,
        "ensure_ascii": False,
        "separators": (",", ":"),
    }
    environment.filters |= {"cell": format_cell, "inline": _inline}
    with replacing(path) as scratch:
        scratch.write_text(environment.get_template(template).render(**content), encoding="utf-8")
