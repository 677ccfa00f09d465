"""Chromium for the browser tests. Without one they are skipped, unless they are required."""

import os
import shutil

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def missing(what):
    give_up = pytest.fail if os.environ.get("MINILLETTA_REQUIRE_BROWSER") else pytest.skip
    give_up(f"The browser tests need {what}.")


@pytest.fixture(scope="package")
def browser():
    """Not for the whole session: Playwright's event loop would get in the way of later tests."""
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("Playwright: pip install playwright")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("chromium on the PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A fresh page. The test fails if the console shows an error or a dialog opens."""
    problems = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        yield page
    assert problems == []
