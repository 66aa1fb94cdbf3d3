"""What the tests of pages in a real browser share."""

import os
import shutil

import pytest

CHROMIUM = shutil.which("chromium")
needs_browser = pytest.mark.skipif(
    not (CHROMIUM or os.environ.get("CANET_REQUIRE_BROWSER")), reason="no chromium"
)
# Whatever sticks out of the page, or any text that sticks out of its figure.
CUT_OFF = """() => {
  const outside = (inner, outer) => inner.width > 0 && (inner.left < outer.left - 2
    || inner.right > outer.right + 2 || inner.top < outer.top - 2
    || inner.bottom > outer.bottom + 2);
  const box = each => each.getBoundingClientRect(), root = document.documentElement;
  const figures = [...document.querySelectorAll("figure > svg, .chart .main-svg")];
  return [
    ...root.scrollWidth > root.clientWidth ? ["the page"] : [],
    ...figures.filter(svg => box(svg).right > root.clientWidth).map(() => "a figure"),
    ...figures.flatMap(svg => [...svg.querySelectorAll("text")]
      .filter(text => outside(box(text), box(svg))).map(text => text.textContent)),
  ];
}"""
