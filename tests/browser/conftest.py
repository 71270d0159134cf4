import os

import pytest
from django.contrib.staticfiles import finders
from playwright.sync_api import expect

from benchmarks.served import CHROMIUM, PATIENCE_SECONDS, chromium

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    assert finders.find("dashboard/index.html"), "the dashboard is not built: run `make setup`"
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def login(browser, shared_server):
    """The cookies that a login link gives."""
    with browser.new_context() as context:
        context.new_page().goto(shared_server.token("--link"))
        return context.storage_state()


@pytest.fixture
def console_errors():
    """A test removes the errors that it expects."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def page(browser, login, server, console_errors):
    with browser.new_context(base_url=server.url, storage_state=login) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and console_errors.append(message.text))
        page.on("pageerror", lambda error: console_errors.append(str(error)))
        yield page
