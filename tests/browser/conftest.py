import os
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from django.contrib.staticfiles import finders
from playwright.sync_api import expect

from benchmarks.served import CHROMIUM, PATIENCE_SECONDS, chromium

AXE = Path(__file__).parents[2] / "frontend/node_modules/axe-core/axe.min.js"

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Django's ORM refuses to work while Playwright's event loop is running."""
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    assert finders.find("dashboard/index.html"), "the dashboard is not built: run `make setup`"
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def login(shared_server):
    """The cookies that a login link gives, as a browser's storage state."""
    cookies = httpx.get(shared_server.token("--link"), trust_env=False).cookies
    return {"cookies": [{"name": name, "value": value, "url": shared_server.url} for name, value in cookies.items()]}


@pytest.fixture
def console_errors():
    """A test removes the errors that it expects."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def open_page(browser, server, console_errors):
    """Opens a page in a browser profile of its own. An error on its console fails the test."""
    with ExitStack() as contexts:

        def open_page(**options):
            page = contexts.enter_context(browser.new_context(base_url=server.url, **options)).new_page()
            page.on("console", lambda message: message.type == "error" and console_errors.append(message.text))
            page.on("pageerror", lambda error: console_errors.append(str(error)))
            return page

        yield open_page


@pytest.fixture
def page(open_page, login):
    """A page on which the first account, an admin, is signed in."""
    return open_page(storage_state=login)


@pytest.fixture
def axe():
    """Asserts that axe finds nothing serious on a page as it stands."""

    def check(page):
        page.evaluate(f"() => {{ {AXE.read_text()} }}")  # The page's security policy allows no script tag of ours.
        page.evaluate("document.getAnimations().forEach((animation) => animation.finish())")
        violations = page.evaluate("axe.run({resultTypes: ['violations']}).then((found) => found.violations)")
        serious = [
            f"{violation['id']}: {node['html'][:200]} {node['failureSummary']}"
            for violation in violations
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]
        assert not serious, "\n".join(serious)

    return check
