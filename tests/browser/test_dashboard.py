import json
import re

import pytest
from playwright.sync_api import expect

from benchmarks.served import eventually
from tests.server.live import ENDLESS, SHORT, ended, submit_awkward

# The height of the curve's right end, as a share of the canvas. Only the line is solid and blue.
CURVE_END = """(canvas) => {
    const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    for (let x = width - 1; x >= 0; x--)
        for (let y = 0; y < height; y++) {
            const [red, , blue, alpha] = data.subarray(4 * (y * width + x));
            if (alpha > 200 && blue > red + 150) return 1 - y / height;
        }
}"""


def badge(page):
    return page.locator(".page-header .badge")


def figure(page, label):
    return page.get_by_role("region", name="Summary").locator(".figure", has_text=label).locator("dd")


def steps_shown(page):
    return int(figure(page, "Env steps").inner_text().split()[0].replace(",", ""))


def test_submit_the_example_watch_its_curve_rise_and_cancel_it(page):
    page.goto("/")
    page.get_by_role("link", name="New experiment").click()
    page.get_by_label("Name").fill("<i>first</i> run")
    page.get_by_role("button", name="Start training").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("<i>first</i> run")
    expect(badge(page)).to_have_text("Training")

    canvas = page.get_by_role("figure", name="Episode return").locator("canvas")
    began = eventually(lambda: canvas.evaluate(CURVE_END))
    assert eventually(lambda: canvas.evaluate(CURVE_END) > began + 0.1)
    buffer = page.get_by_role("region", name="Replay buffer")
    expect(buffer.get_by_role("img", name="Rows by priority")).to_be_visible()
    expect(buffer.locator(".reading b")).not_to_have_text(buffer.locator(".reading b").inner_text())
    expect(page.get_by_role("figure", name="loss/q")).to_contain_text("Error of the Q values")

    page.get_by_role("button", name="Cancel run").click()
    page.get_by_role("button", name="Yes, cancel it").click()
    expect(badge(page)).to_have_text("Cancelled")
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_role("row", name="<i>first</i> run")).to_contain_text("Cancelled")


@pytest.mark.slow
def test_submit_a_language_model_with_its_dataset_and_read_its_samples(page, server, grpo, tmp_path):
    (tmp_path / "marked up.csv").write_text("prompt\nb\ncd e\n")
    (tmp_path / "held.csv").write_text("prompt\nij\n")
    spec = grpo(evaluation={"every_steps": 2}, stop={"iterations": 6})

    def mark_up(route):  # The tiny model has no letters to write markup with.
        answer = route.fetch().json()
        for samples in answer["results"]:
            samples["groups"][0]["completions"][0] = "<b>bold</b>"
        route.fulfill(json=answer)

    page.route(re.compile("/samples/"), mark_up)
    page.goto("/new")
    page.get_by_label("Spec, in YAML").fill(json.dumps(spec))
    expect(page.get_by_label("Environment")).to_have_count(0)
    page.get_by_label("Dataset", exact=True).set_input_files(tmp_path / "marked up.csv")
    page.get_by_label("Held-out prompts").set_input_files(tmp_path / "held.csv")
    with page.expect_response(re.compile("/experiments/")) as answer:
        page.get_by_role("button", name="Start training").click()
    assert answer.value.ok, answer.value.text()
    expect(badge(page)).to_have_text("Succeeded")

    run = server.run(int(page.url.rpartition("/")[2]))
    expect(figure(page, "Tokens").first).to_have_text(f"{run['env_steps']:,}")
    for title in ("Reward by generated tokens", "Held-out reward"):
        expect(page.get_by_role("figure", name=title).locator("canvas")).to_be_visible()
    expect(page.get_by_role("figure", name="reward/regex")).to_contain_text("One reward's own mean score")
    samples = page.get_by_role("region", name="Samples")
    expect(samples.locator("tbody tr")).to_have_count(2 * 6 + 1)  # Two groups, and the held-out prompt.
    expect(samples.locator("tbody td").first).to_have_text("<b>bold</b>")
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_role("row", name=f"#{run['id']} ")).to_contain_text("GRPO · llama0")


def test_the_fields_follow_the_yaml_and_show_their_errors(page, console_errors):
    page.goto("/new")
    spec = page.get_by_label("Spec, in YAML")
    spec.fill("algorithm: ppo # mine\nenv: {id: Acrobot-v1}\nparams: {learning_rate: 3e-4, epocs: 1}\n")
    expect(page.get_by_label("Environment")).to_have_value("Acrobot-v1")
    page.get_by_label("Seeds").press_sequentially("1, 2")
    page.get_by_label("Stop after env steps").fill("soon")
    expect(spec).to_have_value(
        "algorithm: ppo # mine\nenv: {id: Acrobot-v1}\nparams: {learning_rate: 3e-4, epocs: 1}\n"
        "seeds: [1, 2]\nstop:\n  env_steps: soon\n"
    )
    page.get_by_role("button", name="Start training").click()
    expect(page.get_by_label("Stop after env steps")).to_have_accessible_description(re.compile("soon"))
    expect(page.get_by_role("alert")).to_contain_text("params.epocs")
    assert "400" in console_errors.pop()


def test_a_failed_run_shows_its_traceback_as_text_and_fits_a_phone(page, server):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"/runs/{submit_awkward(server, SHORT, trick='raise', at=2000)}")
    expect(page.get_by_role("alert")).to_contain_text("the pole <b>snapped</b>")
    expect(page.get_by_role("alert")).to_contain_text("Traceback")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_dropped_socket_is_shown_and_catches_up(page, server):
    sockets, network = [], {"up": True}

    def route(socket):
        sockets.append(socket)
        socket.connect_to_server() if network["up"] else socket.close()

    page.route_web_socket(re.compile("/ws/"), route)
    run_id = server.submit(ENDLESS)
    page.goto(f"/runs/{run_id}")
    eventually(lambda: steps_shown(page))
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


def test_a_spent_link_explains_itself_and_a_new_one_signs_in(browser, server):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.link)
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        context.clear_cookies()
        page.goto(server.link)
        expect(page.get_by_role("heading")).to_have_text("That link was used, or has expired")
        page.goto(server.token("--link"))
        page.goto(f"{server.url}/runs/99999")
        expect(page.get_by_role("heading")).to_have_text("Nothing here")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading")).to_have_text("You are signed out")
