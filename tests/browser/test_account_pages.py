import re
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.served import PACELINE
from tests.server.live import ENDLESS

PASSWORD = "a long enough phrase"
MAKE_ACCOUNTS = f"""
from django.contrib.auth.models import User
from paceline_server.accounts.roles import assign
for role in ("viewer", "member"):
    assign(User.objects.create_user(f"browsing-{{role}}", password={PASSWORD!r}), role)
"""


@pytest.fixture(scope="module")
def accounts(shared_server):
    command = [PACELINE, "manage", f"--data-dir={shared_server.folder}", "shell", "--command", MAKE_ACCOUNTS]
    subprocess.run(command, check=True, capture_output=True)


def sign_in(page, role, password=PASSWORD):
    page.get_by_label("Username").fill(f"browsing-{role}")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def sign_out(page):
    page.get_by_role("button", name="Account menu").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_link_signs_in_once_and_then_explains_itself(open_page, server, axe):
    page, link = open_page(), server.token("--link")
    page.goto(link)
    sign_out(page)
    page.goto(link)
    expect(page.get_by_text("That link was used, or has expired.")).to_be_visible()
    axe(page)


@pytest.mark.slow
def test_an_account_is_offered_only_what_it_may_do(open_page, server, accounts):
    run_id = server.submit(ENDLESS)
    page = open_page()
    for role, links in [("viewer", ["Experiments", "Compare"]), ("member", ["Experiments", "Compare", "Submit"])]:
        page.goto("/")
        sign_in(page, role)
        page.get_by_label(f"Select run {run_id}", exact=True).check()
        bar = page.get_by_role("group", name="Selected runs")
        expect(bar.locator(".button:not(.icon)")).to_have_text(["Compare", "CSV"])
        expect(page.get_by_role("navigation", name="Main").get_by_role("link")).to_have_text(links)
        page.goto("/new")
        expect(page.get_by_text("can only view runs" if role == "viewer" else "Makes 1 run")).to_be_visible()
        expect(page.get_by_text(re.compile("^Your own"))).to_have_count(0)
        sign_out(page)


@pytest.mark.slow
def test_a_password_is_changed_and_a_token_is_made_and_revoked(open_page, server, accounts, axe, console_errors):
    page = open_page()
    page.goto("/account")
    sign_in(page, "member", "not it")
    expect(page.get_by_role("alert")).to_contain_text("Wrong name or password.")
    assert "400" in console_errors.pop()
    sign_in(page, "member")

    page.get_by_label("Token name").fill("laptop")
    page.get_by_role("button", name="New token").click()
    headers = {"Authorization": f"Bearer {page.locator('.copyable code').inner_text()}"}
    assert httpx.get(f"{server.url}/api/v1/account/", headers=headers, trust_env=False).json()["role"] == "member"
    axe(page)
    page.get_by_role("button", name="Revoke").click()
    page.get_by_role("button", name="Yes, revoke").click()
    expect(page.locator(".copyable")).to_have_count(0)
    assert httpx.get(f"{server.url}/api/v1/account/", headers=headers, trust_env=False).status_code == 401

    for old, new in [(PASSWORD, "another long phrase"), ("another long phrase", PASSWORD)]:
        page.get_by_label("Current password").fill(old)
        page.get_by_label("New password").fill(new)
        page.get_by_label("The same again").fill("a slip")
        page.keyboard.press("Enter")
        expect(page.get_by_label("The same again")).to_have_accessible_description("The two differ.")
        page.get_by_label("The same again").fill(new)
        page.keyboard.press("Enter")
        expect(page.get_by_label("Current password")).to_be_empty()
