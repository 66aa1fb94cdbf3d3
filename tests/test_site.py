"""The site's config, on a few small pages. `make docs` builds the real ones."""

import subprocess
import sys

import pytest
from browser import CHROMIUM, needs_browser
from samples import ROOT

pytestmark = pytest.mark.slow

PAGE = r"""# Page

From $5 to $9, $x_i^2$ is in the [overview](../README.md#results) and in a [folder](../tools).
It has a [horizon](keys.md#data-horizon).

```math
\frac{a}{b}
```

| Key | Meaning |
| --- | --- |
| `a.key.whose.name.is.very.long` | A sentence that is too long to fit beside its key on a phone. |
"""


def build(folder, page):
    files = {
        "README.md": "# Overview\n\n## Results\n",
        "tools/tool.py": "print('<b>')\n",
        "docs/index.md": "# Home\n\n## Part\n\n- [Overview](../README.md)\n- [Page](page.md)\n"
        "- [Keys](keys.md)\n",
        "docs/keys.md": '# Keys\n\n- <a id="data-horizon"></a>`data.horizon`: Periods ahead.\n',
        "docs/page.md": page,
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    options = "--quiet", "--fail-on-warning", "--conf-dir", ROOT / "docs"
    command = [sys.executable, "-m", "sphinx", *options, folder, folder / "docs/_build"]
    return subprocess.run(command, capture_output=True, text=True)


def test_broken_links_and_equations_fail_the_build(tmp_path):
    links = "gone.md", "../tools/gone.py", "../README.md#absent", "#nowhere", "keys.md#no-key"
    page = "# Page\n\n$\\unheard x$ " + " ".join(f"[link]({link})" for link in links)
    result = build(tmp_path, page)
    assert result.returncode
    for fault in ("'gone", "gone.py", "absent", "nowhere", "no-key", "unheard"):
        assert fault in result.stderr


@needs_browser
def test_the_site_works_from_files_alone_on_a_phone(tmp_path):
    from playwright.sync_api import sync_playwright

    result = build(tmp_path, PAGE)
    assert not result.returncode, result.stderr
    site, requests = (tmp_path / "docs/_build").as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 360, "height": 700}, offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"{site}/search.html?q=sentence")
        page.click("ul.search a")
        page.wait_for_selector("mfrac")
        page.wait_for_load_state()
        assert page.locator("math").count() == 2
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator(".table-wrapper").evaluate("box => box.scrollWidth > box.clientWidth")
        page.click("article >> text=horizon")
        page.wait_for_url("**/keys.html#data-horizon")
        assert "Periods ahead" in page.inner_text("li:has(:target)")
        page.go_back()
        page.click("article >> text=folder")
        page.click("article >> text=tool.py")
        assert "print('<b>')" in page.inner_text("article pre")
    assert all(url.startswith(("file:", "data:")) for url in requests)
