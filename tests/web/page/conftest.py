"""The page in headless Chromium. A script error or a request to another host fails a test."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 60_000  # milliseconds; only a failing test waits that long
_OWN_NAMES = "--host-resolver-rules=MAP *.test 127.0.0.1"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("the page's tests need a browser, and there is no `chromium` on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[_OWN_NAMES])


@pytest.fixture
def visit(browser, listen):
    """Serves a collection, and opens its page. `serving` has further arguments of `create_app`."""
    problems, contexts = [], []

    def open_page(collection, fragment="", access=None, host="127.0.0.1", serving=None, **options):
        url = listen(collection, access, **serving or {}).replace("127.0.0.1", host)
        contexts.append(browser.new_context(**{"viewport": {"width": 1000, "height": 600}} | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        page.on("console", lambda message: "Security Policy" in message.text and problems.append(message))
        page.on("request", lambda request: url in request.url or problems.append(request.url))
        page.goto(f"{url}#{fragment}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems
