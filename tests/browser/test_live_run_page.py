"""A run's page while things happen to the run."""

import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.served import eventually
from tests.browser.run_page import badge, chart, figure, number, open_tab, returns, steps_shown, strokes
from tests.server.live import ENDLESS, SHORT, ended, noted_process, submit_awkward, until


def assert_curve_is_whole(page, server, run_id):
    """Each stored point is drawn once, in its place."""
    stored = returns(server, run_id)
    ((x, y),) = (stroke.T for stroke in strokes(chart(page, "Episode return")))
    assert len(x) == len(stored["values"])
    assert np.corrcoef([x, -y], [stored["env_steps"], stored["values"]]).diagonal(2) == pytest.approx(1)


def test_a_run_opens_on_its_live_curve_and_buffer_and_catches_up_after_a_drop(page, server):
    sockets, network = [], {"up": True}

    def route(socket):
        sockets.append(socket)
        socket.connect_to_server() if network["up"] else socket.close()

    page.route_web_socket(re.compile("/ws/"), route)
    run_id = server.submit(ENDLESS)
    page.goto(f"/runs/{run_id}")
    expect(page.get_by_role("figure", name="Episode return").locator("canvas")).to_be_in_viewport(ratio=0.9)
    rows = page.get_by_role("region", name="Replay buffer").locator(".reading b")
    expect(rows).to_be_in_viewport()
    expect(rows).not_to_have_text(rows.inner_text())
    eventually(lambda: steps_shown(page) > 500)

    network["up"] = False
    sockets[-1].close()
    expect(page.get_by_role("alert")).to_contain_text("connection to the server was lost")
    server.api.post(f"/runs/{run_id}/cancel/")
    run = ended(server, run_id)
    network["up"] = True
    expect(badge(page)).to_have_text("Cancelled")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert steps_shown(page) == run["env_steps"]
    assert "after=0" not in sockets[-1].url
    assert_curve_is_whole(page, server, run_id)


@pytest.mark.slow
def test_a_lost_trainer_leaves_no_doubled_curve_and_the_page_pauses_and_resumes_it(page, server, tmp_path):
    run_id = submit_awkward(server, ENDLESS | {"checkpoint": {"every_seconds": 1000}}, note=str(tmp_path / "note"))
    page.goto(f"/runs/{run_id}")
    eventually(lambda: steps_shown(page) > 1000)
    noted_process(tmp_path / "note").kill()
    until(server, run_id, lambda run: run["epoch"] == 2 and run["phase"] == "training" and run["env_steps"] > 500)

    actions = page.get_by_role("group", name="Run actions")
    actions.get_by_role("button", name="Pause").click()
    expect(badge(page)).to_have_text("Paused")
    assert_curve_is_whole(page, server, run_id)
    paused_at = steps_shown(page)
    actions.get_by_role("button", name="Resume").click()
    eventually(lambda: steps_shown(page) > paused_at)


def test_a_failed_runs_traceback_log_name_and_notes_stay_text(page, server, axe, console_errors):
    code = Path(__file__).with_name("printing_env.py")
    run_id = server.submit(SHORT | {"code": [code.name], "env": "Printing-v0"}, [code])
    page.goto(f"/runs/{run_id}")
    page.get_by_text("Traceback", exact=True).click()
    expect(page.get_by_role("alert").locator("strong")).to_contain_text("the pole <b>snapped</b>")
    expect(page.get_by_role("alert").get_by_text("printing_env.py")).to_be_visible()
    expect(page.get_by_role("heading", name="No curves")).to_be_visible()
    open_tab(page, "Logs")
    expect(page.get_by_role("group", name="Log")).to_contain_text("<script>alert(1)</script> loading 100%")
    page.get_by_label("Find lines").fill("LOADING")
    expect(page.get_by_role("group", name="Log")).to_have_text(re.compile(r"^(loading 100%\s*)+$"))

    page.get_by_role("button", name="Edit name, tags and notes").click()
    page.get_by_role("textbox", name="Name").fill("")
    page.get_by_role("textbox", name="Tags").fill("<u>a&b</u>, second,")
    page.get_by_role("textbox", name="Notes").fill("<img src=x> why")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("textbox", name="Name")).to_have_accessible_description(re.compile("blank"))
    assert "400" in console_errors.pop()
    axe(page)
    page.get_by_role("textbox", name="Name").fill("<i>renamed</i>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("<i>renamed</i>")
    expect(page.locator(".page-header .tag")).to_have_text(["<u>a&b</u>", "second"])
    expect(page.locator(".page-header .notes")).to_have_text("<img src=x> why")

    server.api.delete(f"/runs/{run_id}/").raise_for_status()
    expect(page.get_by_text("This run has been deleted.")).to_be_visible()


@pytest.mark.slow
def test_a_diagnosis_shows_on_the_first_tab_and_one_click_forks_with_its_setting(page, server, axe):
    run_id = server.submit(SHORT | {"algorithm": "a2c", "params": {"value_coef": 0}, "stop": {"iterations": 200}})
    page.goto(f"/runs/{run_id}")
    expect(badge(page)).to_have_text("Succeeded")
    (found,) = server.api.get(f"/runs/{run_id}/diagnoses/").json()["results"]
    page.get_by_role("link", name=found["title"]).click()
    card = page.get_by_role("article", name=found["title"])
    expect(card).to_contain_text(found["evidence"])
    chart(page, "value/explained_variance")
    axe(page)

    card.get_by_role("button", name="Fork with it").click()
    expect(page.get_by_role("link", name=f"Forked from run {run_id}")).to_be_visible()
    fork = server.run(page.url.rpartition("/")[2])
    assert fork["spec"]["params"]["value_coef"] == found["changes"]["params.value_coef"] > 0
    open_tab(page, "Buffer")
    expect(page.get_by_role("heading", name="No replay buffer")).to_be_visible()


@pytest.mark.slow
def test_a_language_models_completions_stand_side_by_side_at_each_step(page, server, grpo, axe, tmp_path):
    (tmp_path / "prompts.jsonl").write_text('{"prompt": "<b>b</b>"}\n{"prompt": "<i>cd</i> e"}\n')
    spec = grpo(dataset="prompts.jsonl", stop={"iterations": 3})
    run_id = server.submit(spec, datasets=[tmp_path / "prompts.jsonl"])

    def mark_up(route):  # The tiny model has no letters to write markup with.
        answer = route.fetch().json()
        for group in (group for samples in answer["results"] for group in samples["groups"]):
            group["completions"] = [f"<b>{text}</b>" for text in group["completions"]]
        route.fulfill(json=answer)

    page.route(re.compile("/samples/"), mark_up)
    page.goto(f"/runs/{run_id}/behaviour")
    expect(badge(page)).to_have_text("Succeeded")
    stored = server.api.get(f"/runs/{run_id}/samples/").json()["results"]
    card = page.get_by_role("article").first
    for samples in reversed(stored[-2:]):
        group = samples["groups"][0]
        best_first = sorted(zip(group["rewards"], group["completions"], strict=True), key=lambda pair: -pair[0])
        expect(card.get_by_role("group", name="Completion")).to_have_text([f"<b>{text}</b>" for _, text in best_first])
        expect(card.get_by_role("group", name="Prompt")).to_have_text(group["prompt"])
        advantage = figure(card.get_by_role("listitem").first, "Advantage")
        assert number(advantage) == pytest.approx(max(group["advantages"]), abs=0.006)
        page.get_by_role("button", name="Earlier").click()
    axe(page)
    open_tab(page, "Run")
    chart(page, "Reward by tokens")
    expect(chart(page, "reward/regex")).to_contain_text("One reward's own mean score")
