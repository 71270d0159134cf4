import json
import os

import pytest
from playwright.sync_api import expect

from tests.server.live import ENDLESS, ended

# Four updates, of 33 rows each.
ODD_BATCHES = {
    "algorithm": "ppo",
    "env": "CartPole-v1",
    "num_envs": 1,
    "compile": False,
    "params": {"rollout_length": 33, "minibatch_size": 33, "epochs": 2},
    "stop": {"iterations": 2},
}


@pytest.mark.slow
def test_an_edited_mode_shows_in_a_new_runs_figures_and_not_in_one_queued_before(page, server, axe):
    hog = server.submit(ENDLESS | {"threads": len(os.sched_getaffinity(0))})
    earlier = server.submit(ODD_BATCHES | {"workers": {"learners": 2}, "dispatch": "round-robin"})

    page.goto("/")
    page.get_by_role("button", name="Account menu").click()
    page.get_by_role("link", name="Admin").click()
    page.get_by_role("link", name="Dispatch modes").click()
    page.get_by_role("link", name="round-robin").click()
    page.get_by_label("Ranks").fill("2")
    page.get_by_label("Your own lengths").fill("30 20 10")
    page.get_by_label("Remainder").select_option("pad")
    preview = page.get_by_role("figure", name="This mode")
    expect(preview.locator("tbody tr")).to_have_text(["0 2 40", "1 1 +1 20"])
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was changed successfully")).to_be_visible()

    page.goto("/new")
    page.get_by_label("Spec, in YAML").fill(json.dumps(ODD_BATCHES))
    page.get_by_role("heading", name="Resources").click()
    page.get_by_label("Learners").fill("2")
    page.get_by_label("Dispatch profile").select_option("round-robin")
    page.get_by_role("button", name="Start training").click()
    page.wait_for_url("/runs/*")
    later = int(page.url.rpartition("/")[2])
    page.get_by_role("link", name="Workers").click()
    assert server.run(earlier)["status"] == "queued"
    server.api.post(f"/runs/{hog}/cancel/")

    for run_id, remainder, padding in [(later, "pad", "4"), (earlier, "uneven", "0")]:
        assert ended(server, run_id)["status"] == "succeeded"
        if run_id == earlier:  # The later run's page has been open all along, and followed it live.
            page.goto(f"/runs/{run_id}/workers")
        panel = page.get_by_role("region", name="Learners")
        expect(panel.locator("tbody tr > :nth-child(2)")).to_have_text(["68", "64"])
        expect(panel.locator("tbody tr > :nth-child(3)")).to_have_text(["0", padding])
        expect(panel).to_contain_text("Profile round-robin")
        expect(panel).to_contain_text(f"remainder {remainder}")
        axe(page)
        page.get_by_role("link", name="Run", exact=True).click()
        expect(page.get_by_role("figure", name="time/collect_share")).to_be_attached()
        expect(page.get_by_role("figure", name="dispatch/learner")).to_have_count(0)
