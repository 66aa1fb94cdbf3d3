"""Marks the table cells that hold sentences or long code, whose widths site.css then sets."""

from docutils import nodes

_LONG = 26  # characters


def _mark_cells(app, doctree):
    for cell in doctree.findall(nodes.entry):
        if any(len(code.astext()) > _LONG for code in cell.findall(nodes.literal)):
            cell["classes"].append("long-code")
        if len(cell.astext()) > 2 * _LONG:
            cell["classes"].append("prose")


def setup(app):
    app.connect("doctree-read", _mark_cells)
