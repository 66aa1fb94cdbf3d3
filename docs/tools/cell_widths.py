"""Marks the table cells that hold sentences or long code, whose widths site.css then sets."""

from docutils import nodes

_LONG = 32  # characters


def _mark_cells(app, doctree):
    for cell in doctree.findall(nodes.entry):
        if any(len(code.astext()) > _LONG for code in cell.findall(nodes.literal)):
            cell["classes"] += ["wide", "long-code"]
        elif len(cell.astext()) > _LONG:
            cell["classes"].append("wide")


def setup(app):
    app.connect("doctree-read", _mark_cells)
