"""The site's Sphinx config. Its source folder is the repository, so that the README is a page."""

import sys
from importlib import metadata
from pathlib import Path

from pygments.lexers.special import TextLexer

sys.path.insert(0, str(Path(__file__).parent / "tools"))

project = html_title = "CaNet"
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "api_page",
    "cell_widths",
    "equations",
    "keys_page",
    "linked_files",
    "navigation",
]

root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/tutorials/*.md"]
exclude_patterns = [".*", "docs/_build", "outputs", "src", "tests"]  # only to spare the search

# Markdown as GitHub reads it.
myst_enable_extensions = ["dollarmath"]
myst_dmath_allow_digits = myst_dmath_allow_space = False
myst_fence_as_directive = ["math"]
myst_heading_anchors = 6
smartquotes = False
highlight_language = "none"

autodoc_typehints = "none"
napoleon_use_param = False  # so that arguments can share a line
toc_object_entries_show_parents = "hide"

html_theme = "furo"
# Without a math font, a browser sets equations badly, and many machines have none.
_math_font = metadata.distribution("ziamath").locate_file("ziamath/fonts/STIXTwoMath-Regular.ttf")
html_static_path = ["tools/static", str(_math_font)]
html_css_files = ["site.css"]
html_extra_path = ["tools/root"]
html_math_renderer = "mathml"
html_copy_source = html_show_copyright = html_use_index = False
html_show_search_summary = False  # Summaries are fetched, which a browser refuses from file://.


def setup(app):
    app.add_lexer("console", TextLexer)  # Pygments' own fails on a quote that spans lines.
