import csv
import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.server.live import ENDLESS, SHORT, ended

HOG = ENDLESS | {"threads": len(os.sched_getaffinity(0))}


def row(page, run_id):
    return page.get_by_role("row").filter(has=page.get_by_label(f"Select run {run_id}", exact=True))


def act(page, verb):
    page.get_by_role("group", name="Selected runs").get_by_role("button", name=verb).click()


def test_the_list_follows_runs_and_acts_on_many_at_once(page, server, axe):
    name = "=1+1 <img src=x onerror=alert(1)> listed"
    hog = server.submit(HOG | {"name": name})
    first = server.submit(ENDLESS | {"name": "waiting listed", "seeds": [0, 1, 2]})
    page.goto("/")
    expect(page.get_by_role("searchbox")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("listed")
    expect(page).to_have_url("/?search=listed")
    expect(page.locator("tbody tr")).to_have_count(4)
    expect(row(page, hog).get_by_role("link")).to_have_text(name)
    expect(row(page, hog)).to_contain_text(re.compile(r"Training.* left"))
    expect(row(page, hog).locator(".sparkline .line")).to_be_attached()
    cluster = page.get_by_role("region", name="Cluster")
    expect(cluster).to_contain_text(re.compile(f"1 running3 waitingCPUs{HOG['threads']} of"))
    cluster.get_by_text("Queue", exact=True).click()
    expect(cluster.get_by_role("link")).to_have_text([f"waiting listed seed={seed}" for seed in range(3)])

    page.get_by_label(f"Select run {first}", exact=True).click()
    page.get_by_label(f"Select run {first + 2}", exact=True).click(modifiers=["Shift"])
    axe(page)
    act(page, "Pause")
    expect(page.locator("tbody .badge")).to_have_text(["Paused"] * 3 + ["Training"])
    act(page, "Tag")
    page.get_by_label("Tags to add").fill("<b>keep</b>, later")
    page.keyboard.press("Enter")
    expect(row(page, first).get_by_role("button", name="<b>keep</b>")).to_be_visible()
    act(page, "Tag")
    page.get_by_role("button", name="Remove later").click()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("tbody").get_by_role("button", name="later")).to_have_count(0)
    assert server.run(first + 1)["tags"] == ["<b>keep</b>"]
    act(page, "Resume")
    expect(page.locator("tbody .badge")).to_have_text(["Queued"] * 3 + ["Training"])

    with page.expect_download() as saved:
        page.get_by_role("search").get_by_role("link", name="CSV").click()
    table = list(csv.DictReader(Path(saved.value.path()).read_text(encoding="utf-8-sig").splitlines()))
    assert [line["name"] for line in table][3:] == [f"'{name}"]

    page.get_by_label("Select all").check()
    act(page, "Cancel")
    page.get_by_role("button", name="Yes, cancel").click()
    expect(page.locator("tbody .badge")).to_have_text(["Cancelled"] * 4)
    page.get_by_role("button", name="Best").click()
    expect(page.locator("tbody tr").first).to_contain_text(name)

    row(page, first).get_by_role("button", name="<b>keep</b>").click()
    expect(page.locator("tbody tr")).to_have_count(3)
    act(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("Delete 3 runs?")  # Not the ticked run that is filtered out.
    page.get_by_role("button", name="Yes, delete").click()
    expect(page.get_by_role("heading", name="No run matches")).to_be_visible()
    assert [server.api.get(f"/runs/{run_id}/").status_code for run_id in (hog, first)] == [200, 404]


@pytest.mark.slow
def test_a_dropped_connection_is_shown_and_the_list_catches_up(page, server, console_errors):
    run_id = server.submit(ENDLESS)
    page.goto("/")
    expect(row(page, run_id)).to_contain_text("Training")
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("connection to the server was lost")
    server.api.post(f"/runs/{run_id}/cancel/")
    ended(server, run_id)
    expect(row(page, run_id)).to_contain_text("Training")
    page.context.set_offline(False)
    expect(row(page, run_id)).to_contain_text("Cancelled")
    expect(page.get_by_role("alert")).to_have_count(0)
    console_errors[:] = [error for error in console_errors if "ERR_INTERNET_DISCONNECTED" not in error]


@pytest.mark.slow
def test_a_finished_run_is_trained_further_and_forked(page, server, axe):
    run_id = server.submit(SHORT | {"stop": {"env_steps": 1200}})
    page.goto(f"/runs/{run_id}")
    actions = page.get_by_role("group", name="Run actions")
    actions.get_by_role("button", name="Train further").click()
    expect(page.get_by_role("dialog").get_by_label("Env steps")).to_have_value("2400")
    page.get_by_role("dialog").get_by_role("button", name="Resume").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert ended(server, run_id)["env_steps"] == 2400

    actions.get_by_role("button", name="Fork").click()
    expect(page.get_by_role("dialog").get_by_label("Checkpoint")).to_contain_text("After 2,400 steps")
    page.get_by_label("New value").fill("3e-5")
    axe(page)
    page.get_by_role("button", name="Start the fork").click()
    page.wait_for_url(f"/runs/{run_id + 1}")
    fork = server.run(run_id + 1)
    assert (fork["parent"], fork["spec"]["params"]["learning_rate"]) == (run_id, 3e-5)


def test_the_theme_is_kept_and_a_phone_needs_no_sideways_scrolling(open_page, login, axe):
    page = open_page(storage_state=login, viewport={"width": 360, "height": 740}, color_scheme="light")
    page.goto("/")
    page.get_by_role("button", name="Theme").press("Enter")
    page.get_by_role("button", name="Dark").press("Enter")
    for path, landmark in [("/", "Memory"), ("/new", "Makes 1 run"), ("/account", "Last used")]:
        page.goto(path)
        expect(page.get_by_text(landmark, exact=True)).to_be_visible()
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        axe(page)
