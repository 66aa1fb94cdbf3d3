import pytest
from browser import CHROMIUM


@pytest.fixture(params=[1280, 390])
def page(request):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)
        page, troubles = browser.new_page(viewport={"width": request.param, "height": 800}), []
        page.on(
            "console", lambda message: message.type == "error" and troubles.append(message.text)
        )
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on(
            "request", lambda sent: sent.url.endswith("report.html") or troubles.append(sent.url)
        )
        yield page
        browser.close()
    assert troubles == []
