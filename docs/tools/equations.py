"""Equations become MathML at build time, so that a page needs no script and no download."""

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.util import logging


def _mathml(node, display):
    latex = node.astext().strip("`")  # GitHub also takes $`...`$.
    # The converter knows this layout only under its other name.
    mathml = convert(latex.replace("{aligned}", "{align*}"), display=display)
    if "\\" in mathml:  # An unknown command is passed on as text.
        logging.getLogger(__name__).warning("unknown command in %s", latex, location=node)
    return mathml


def _inline(writer, node):
    writer.body.append(_mathml(node, "inline"))
    raise nodes.SkipNode


def _block(writer, node):
    writer.body.append(f'<div class="math">{_mathml(node, "block")}</div>')
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (_inline, None), (_block, None))
