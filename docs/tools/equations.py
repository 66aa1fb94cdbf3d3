"""Equations become MathML at build time, so that a page needs no script and no download."""

import re

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.util import logging


def _mathml(node, display):
    latex = node.astext().strip("`")  # GitHub also takes $`...`$.
    # The converter knows this layout only under its other name.
    mathml = convert(latex.replace("{aligned}", "{align*}"), display=display)
    if "\\" in mathml:  # An unknown command is passed on as text.
        logging.getLogger(__name__).warning("unknown command in %s", latex, location=node)
    for name, character in {"bar": "&#x02015;", "brace": "&#x23DF;"}.items():  # for site.css
        mathml = mathml.replace(f">{character}</mo>", f' class="{name}">{character}</mo>')
    # A browser puts no space around a name such as log.
    return re.sub(r"<mi>([a-z]{2,})</mi>", r'<mo lspace="0.17em" rspace="0.17em">\1</mo>', mathml)


def _inline(writer, node):
    writer.body.append(_mathml(node, "inline"))
    raise nodes.SkipNode


def _block(writer, node):
    writer.body.append(f'<div class="math">{_mathml(node, "block")}</div>')
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (_inline, None), (_block, None))
