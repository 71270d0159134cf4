import json
import re

import pytest
from playwright.sync_api import expect

from tests.server.live import SHORT, ended

ZOO = """\
CartPole-v1:
  n_timesteps: !!float 1e5
  policy: MlpPolicy
  n_envs: 4
  n_steps: 32
  batch_size: 128
"""


@pytest.fixture
def refusals(console_errors):
    """A spec is checked while it is typed, and the browser logs each 400."""
    yield
    console_errors[:] = [error for error in console_errors if "status of 400" not in error]


def editor(page):
    return page.get_by_role("textbox", name="Spec, in YAML")


def expect_yaml(page, text):
    expect(editor(page).locator(".cm-line")).to_have_text(text.split("\n"))
    assert "\n".join(editor(page).locator(".cm-line").all_text_contents()) == text  # With its indentation.


def open_section(page, title):
    page.get_by_role("heading", name=title, exact=True).click()


def start(page):
    """Submit, and return the experiment."""
    with page.expect_response(re.compile("/experiments/$")) as answer:
        page.get_by_role("button", name="Start training").click()
    assert answer.value.ok, answer.value.text()
    return answer.value.json()


def test_the_form_and_the_yaml_follow_each_other_and_comments_survive(page, refusals, axe):
    page.goto("/new")
    editor(page).fill("algorithm: PPO # mine\nenv: Acrobot-v1\nparams:\n  # tuned\n  gamma: 0.9 # low\n  epochs: 2\n")
    expect(page.get_by_label("Environment")).to_have_value("Acrobot-v1")
    open_section(page, "Hyperparameters")
    gamma = page.get_by_label("Gamma")
    expect(gamma).to_have_accessible_description(re.compile("discount"))
    gamma.clear()
    gamma.press_sequentially("0.95")
    page.get_by_label("Learning rate").fill("3e-4")
    page.get_by_label("Seeds").press_sequentially("1, 2")
    page.get_by_label("Name", exact=True).fill("true")
    open_section(page, "Env options")
    page.get_by_label("Frame stack").fill("two")
    expect_yaml(
        page,
        "algorithm: PPO # mine\nenv:\n  id: Acrobot-v1\n  frame_stack: two\n"
        "params:\n  # tuned\n  gamma: 0.95 # low\n  epochs: 2\n  learning_rate: 3e-4\n"
        'seeds: [1, 2]\nname: "true"\n',
    )
    expect(page.get_by_label("Frame stack")).to_have_accessible_description(re.compile("got 'two'"))
    expect(editor(page).locator(".fault")).to_have_text("frame_stack: two")
    axe(page)

    page.get_by_label("Frame stack").clear()
    page.get_by_label("Algorithm").select_option("dqn")
    expect(editor(page)).not_to_contain_text("epochs")
    expect(page.get_by_text("Makes 2 runs")).to_be_visible()
    page.get_by_label("Algorithm").select_option("ppo")
    page.reload()
    expect(editor(page)).to_contain_text("epochs: 2")

    editor(page).fill("algorithm: [ppo\n")
    expect(page.get_by_label("Seeds")).to_be_disabled()
    expect(page.get_by_role("alert")).to_contain_text(re.compile("line", re.IGNORECASE))


def test_a_built_sweep_is_submitted_once_though_the_answer_is_lost(page, server, refusals, console_errors):
    page.goto("/new")
    page.get_by_label("Name", exact=True).fill("built")
    open_section(page, "Buffer")
    page.get_by_role("button", name="Use time check").click()
    expect(page.get_by_label("Max use")).to_have_accessible_description("This is required.")
    page.get_by_label("Max use").fill("8")
    page.get_by_role("listitem", name="Use time check").get_by_role("button", name="Move up").click()
    page.get_by_label("Alpha").fill("0.5")
    open_section(page, "Sweep")
    page.get_by_label("Add a setting to the sweep").select_option("params.gamma")
    page.get_by_label("params.gamma").fill("0.9, 0.99")
    page.get_by_label("How values are chosen").select_option("uniform")
    page.get_by_label("Samples").fill("2")
    expect(page.get_by_text("Makes 2 runs")).to_be_visible()

    page.route("**/experiments/", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_role("button", name="Start training").click()
    expect(page.get_by_role("region", name="Spec")).to_contain_text("The server cannot be reached.")
    console_errors.remove("Failed to load resource: net::ERR_FAILED")
    experiment = start(page)
    expect(page).to_have_url(f"/?experiment={experiment['id']}")
    runs = server.api.get("/runs/", params={"search": "built"}).json()["results"]
    assert len(runs) == 2
    spec = server.run(runs[0]["id"])["spec"]
    assert 0.9 <= spec["params"]["gamma"] <= 0.99
    assert spec["buffer"]["middleware"][0] == {"use_time_check": {"max_use": 8}}
    assert spec["buffer"]["middleware"][1]["priority"]["alpha"] == 0.5


@pytest.mark.slow
def test_a_clone_is_short_and_has_the_same_spec_but_for_the_changes_asked_for(page, server):
    spec = SHORT | {"name": "a: #1", "seed": 7, "params": {"gamma": 0.9}, "buffer": {"middleware": []}}
    original = server.run(server.submit(spec | {"env": {"id": "CartPole-v1", "kwargs": {"max_episode_steps": 50}}}))
    page.goto(f"/new?clone={original['id']}&changes={json.dumps({'params.batch_size': 16})}")
    expect(editor(page)).to_contain_text("gamma: 0.9")
    expect(editor(page)).not_to_contain_text("learning_rate")
    [clone] = start(page)["runs"]
    expect(page).to_have_url(f"/runs/{clone['id']}")
    original["spec"]["params"]["batch_size"] = 16
    assert server.run(clone["id"])["spec"] == original["spec"]


@pytest.mark.slow
def test_an_rl_zoo_file_is_imported_with_an_account_of_each_key(page, axe, tmp_path):
    (file := tmp_path / "ppo.yml").write_text(ZOO, encoding="utf-16", newline="\r\n")
    page.goto("/new?from=import")
    dialog = page.get_by_role("dialog")
    dialog.locator("[type=file]").set_input_files(file)
    dialog.get_by_role("button", name="Translate").click()
    for key in ("n_timesteps", "n_envs", "n_steps", "batch_size"):
        expect(dialog.get_by_role("row").filter(has=page.get_by_role("rowheader", name=key))).to_contain_text("Mapped")
    axe(page)
    dialog.get_by_role("button", name="Use this spec").click()
    expect(page.get_by_label("Algorithm")).to_have_value("ppo")
    expect(page.get_by_label("Num envs")).to_have_value("4")


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_spec_file_opens_as_it_was_saved_or_says_why_not(page, tmp_path, encoding):
    (file := tmp_path / "spec.yaml").write_text(
        "name: café\nalgorithm: a2c\nenv: CartPole-v1\n", encoding, newline="\r\n"
    )
    page.goto("/new")
    page.get_by_role("region", name="Spec").locator("[type=file]").set_input_files(file)
    if encoding == "cp1252":
        expect(page.get_by_text("spec.yaml is not text in UTF-8")).to_be_visible()
    else:
        expect_yaml(page, "name: café\nalgorithm: a2c\nenv: CartPole-v1\n")


@pytest.mark.slow
def test_a_language_model_is_submitted_with_its_datasets(page, server, grpo, axe, refusals, tmp_path):
    (tmp_path / "my prompts.csv").write_text("prompt\nb\ncd e\n")
    (tmp_path / "held.csv").write_text("prompt\nij\n")
    page.goto("/new")
    editor(page).fill(json.dumps(grpo(evaluation={"every_steps": 2}, stop={"iterations": 2})))
    expect(page.get_by_label("Environment")).to_have_count(0)
    page.get_by_label("Dataset", exact=True).set_input_files(tmp_path / "my prompts.csv")
    page.get_by_label("Held-out prompts").set_input_files(tmp_path / "held.csv")
    axe(page)
    [run] = start(page)["runs"]
    finished = ended(server, run["id"])
    assert (finished["status"], "eval/reward_mean" in finished["metrics"]) == ("succeeded", True), finished["reason"]
