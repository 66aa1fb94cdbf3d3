import pytest
from browser import CHROMIUM


@pytest.fixture(params=[1280, 390])
def page(request):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)
        page, troubles = browser.new_page(viewport={"width": request.param, "height": 800}), []

        def check(url, trouble):
            # A running sweep's page learns of the end by finding this file gone.
            if "/progress.js?" not in url:
                troubles.append(trouble)

        page.on("console", lambda m: m.type == "error" and check(m.location["url"], m.text))
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on("request", lambda r: r.url.endswith("report.html") or check(r.url, r.url))
        yield page
        browser.close()
    assert troubles == []
