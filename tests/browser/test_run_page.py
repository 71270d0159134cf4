"""The views of one finished run."""

import csv
import io
import re
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks import seeding
from benchmarks.served import eventually
from paceline.spec import read_document
from tests.browser.run_page import chart, downloaded, figure, number, open_tab, returns, strokes
from tests.server.live import SHORT, ended

RETURN = "episode/return_mean"
VIEWS = {
    "Run": "Replay buffer",
    "Buffer": "Rows with the highest priority",
    "Workers": "An iteration takes",
    "Diagnoses": "Nothing looks wrong",
    "Logs": "Output",
    "Files": "Checkpoints",
    "Spec": "Versions",
}


@pytest.fixture(scope="module")
def run(shared_server):
    buffer = {"size": 2000, "middleware": ["priority", {"use_time_check": {"max_use": 20}}]}
    run_id = shared_server.submit(SHORT | {"name": "<i>mine</i>", "buffer": buffer, "network": {"hidden": [16]}})
    return ended(shared_server, run_id)


@pytest.fixture
def get(server, run):
    return lambda route: server.api.get(f"/runs/{run['id']}/{route}").raise_for_status().json()


@pytest.mark.slow
@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 360)])
def test_every_view_has_a_url_fits_the_screen_and_passes_axe(open_page, login, run, axe, theme, width):
    page = open_page(storage_state=login, color_scheme=theme, viewport={"width": width, "height": 740})
    page.goto(f"/runs/{run['id']}")
    for tab, heading in VIEWS.items():
        open_tab(page, tab)
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        assert page.url.endswith(f"/runs/{run['id']}/{tab.lower()}".removesuffix("/run"))
        assert page.evaluate("document.documentElement.scrollWidth") == width
        axe(page)
    page.goto(f"/runs/{run['id']}/nonsense")
    expect(page.get_by_text("A run has no such view.")).to_be_visible()


def test_the_keyboard_moves_one_cursor_over_all_charts_and_only_those_in_view_draw(page, run, get):
    series = get("metrics/")["series"]
    page.goto(f"/runs/{run['id']}")
    expect(page.get_by_role("heading", level=1)).to_have_text("<i>mine</i>")
    chart(page, "Episode return")
    expect(page.get_by_role("figure", name="time/steps_per_second").locator("canvas")).to_have_count(0)

    page.get_by_label("Find metrics").fill("loss/q buffer/size")
    loss, size = chart(page, "loss/q"), chart(page, "buffer/size")
    expect(page.get_by_role("figure")).to_have_count(2)
    expect(loss).to_contain_text("Error of the Q values")
    loss.get_by_role("slider").press("Home")
    steps = series["loss/q"]["env_steps"][0]
    expect(loss.locator(".reading")).to_contain_text(f"at {steps:,} env steps")
    assert number(loss.locator(".reading b")) == pytest.approx(series["loss/q"]["values"][0], rel=1e-3)
    loss.get_by_role("slider").press("End")
    loss.get_by_role("slider").press("ArrowLeft")
    steps, rows = series["buffer/size"]["env_steps"][-2], series["buffer/size"]["values"][-2]
    expect(size.locator(".reading")).to_have_text(f"{rows:,.0f} at {steps:,} env steps")


def test_the_axes_and_smoothing_are_kept_in_the_url_and_drawn_as_calculated(page, server, run):
    series = returns(server, run["id"])
    seq, values = series["seq"], series["values"]
    page.goto(f"/runs/{run['id']}")
    page.get_by_role("button", name="Updates").click()
    page.get_by_role("button", name="Log", exact=True).click()
    page.get_by_label("Smoothing").fill("100")
    page.reload()

    ((x, y),) = (stroke.T for stroke in strokes(chart(page, "Episode return by updates")))
    weights = np.exp(-abs(seq[:, None] - seq) / max(0.08 * run["seq"], 2))
    for drawn, expected in ((x, series["updates"]), (-y, np.log(weights @ values / weights.sum(axis=1)))):
        assert np.corrcoef(drawn, expected)[0, 1] == pytest.approx(1, abs=1e-6)
    png = downloaded(page.get_by_role("figure", name="Episode return").get_by_role("button", name="Save as PNG"))
    assert "#2d56e0" in {"#" + bytes(colour[:3]).hex() for _, colour in Image.open(io.BytesIO(png)).getcolors(10**6)}


def test_a_value_that_is_not_finite_is_a_gap_and_a_huge_one_is_drawn(page, run):
    def diverge(route):
        answer = route.fetch().json()
        answer["series"][RETURN]["values"][-6] = None
        answer["series"][RETURN]["values"][-1] = -3e38
        route.fulfill(json=answer)

    page.route(re.compile("/metrics/"), diverge)
    for scale in ("linear", "log"):
        page.goto(f"/runs/{run['id']}?y={scale}")
        _, after = strokes(chart(page, "Episode return"))
        assert len(after) == 5
        assert after[-1, 1] > after[-2, 1] + 300


@pytest.mark.slow
def test_a_zoom_fetches_every_point_of_its_stretch(page, server):
    page.goto(f"/runs/{seeding.seed_long_run(server.folder, 10_000)}")
    shown = chart(page, "Episode return")
    assert len(strokes(shown)[0]) <= 1000
    plot = shown.locator(".u-over").bounding_box()
    page.mouse.move(plot["x"] + 0.50 * plot["width"], plot["y"] + plot["height"] / 2)
    page.mouse.down()
    page.mouse.move(plot["x"] + 0.55 * plot["width"], plot["y"] + plot["height"] / 2, steps=2)
    page.mouse.up()
    page.wait_for_url(re.compile("zoom="))
    first, last = map(int, page.url.rpartition("=")[2].split("-"))
    assert (first, last) == pytest.approx((5000, 5500), abs=20)

    def heights_in_view():
        x, y = strokes(shown)[0].T
        return y[(x > 83.9) & (x < 932.1)]

    eventually(lambda: len(heights_in_view()) == last - first + 1)
    assert np.corrcoef(heights_in_view(), seeding.curve(RETURN, 10_000)[first - 1 : last])[0, 1] < -0.9999
    page.get_by_role("button", name="Reset zoom").click()
    expect(page).not_to_have_url(re.compile("zoom="))


def test_the_buffer_shows_its_stages_and_rows_now_and_earlier(page, run, get):
    newest, moment = get("buffer/"), get("buffer/history/")["results"][10]
    page.goto(f"/runs/{run['id']}/buffer")
    stages = page.get_by_role("list", name="Pipeline").get_by_role("listitem")
    expect(stages.get_by_role("heading")).to_have_text(["Collected", "Store", "Priority", "Use limit", "Learner"])
    assert number(figure(stages.nth(3), "Evicted")) == newest["evictions"]["use_limit"] > 0
    expect(page.get_by_role("row").nth(1)).to_contain_text(newest["top_rows"][0]["columns"]["obs"])
    reuse = newest["histograms"]["use_count"]
    median = np.sort(np.repeat(reuse["edges"][:-1], reuse["counts"]))[(newest["size"] - 1) // 2]
    assert number(page.get_by_role("figure", name="Reuse").locator("header b")) == median

    page.get_by_label("Moment of the run").fill("10")
    page.wait_for_url(f"**?at={moment['seq']}")
    page.reload()
    expect(page.get_by_text(f"After {moment['env_steps']:,} steps")).to_be_visible()
    expect(figure(stages.first, "Pushed")).to_have_text(f"{get('buffer/?seq=' + str(moment['seq']))['pushed']:,}")
    page.get_by_role("button", name="Newest").click()
    expect(figure(stages.first, "Pushed")).to_have_text(f"{newest['pushed']:,}")


def test_an_iterations_time_is_split_as_the_reports_say(page, run, get):
    reports = get("reports/")["results"]
    elapsed = np.diff([report["seconds"] for report in reports], prepend=0)
    share = np.average([report["metrics"]["time/collect_share"] for report in reports], weights=elapsed)
    page.goto(f"/runs/{run['id']}/workers")
    split = page.get_by_role("region", name="Where an iteration's time goes")
    assert number(figure(split, "Collecting")) == pytest.approx(100 * share, abs=0.6)
    expect(split).to_contain_text(f"the last {run['iterations']:,}")


def test_the_metrics_a_checkpoint_and_the_spec_download(page, server, run, get):
    page.goto(f"/runs/{run['id']}/files")
    table = csv.DictReader(io.StringIO(downloaded(page.get_by_role("link", name="CSV")).decode("utf-8-sig")))
    assert [int(row["seq"]) for row in table] == list(range(1, run["seq"] + 1))
    newest = max(get("checkpoints/")["results"], key=lambda checkpoint: checkpoint["seq"])["name"]
    saved = server.folder / f"runs/{run['id']}/checkpoints/{newest}/policy.safetensors"
    assert downloaded(page.get_by_role("link", name="policy.safetensors")) == saved.read_bytes()
    page.get_by_role("button", name="Fork here").first.click()
    expect(page.get_by_role("dialog").get_by_label("Checkpoint")).to_have_value(newest)
    page.keyboard.press("Escape")

    open_tab(page, "Spec")
    expect(page.get_by_role("region", name="Versions")).to_contain_text(run["environment"]["versions"]["torch"])
    assert read_document(downloaded(page.get_by_role("button", name="YAML")).decode()) == run["spec"]


@pytest.mark.slow
def test_the_policy_is_exported_and_its_videos_play(page, server, run, get, axe):
    page.goto(f"/runs/{run['id']}/behaviour")
    cards = page.get_by_role("region", name="Videos").get_by_role("figure")
    expect(cards.first).to_be_visible()
    video = get("videos/")["results"][0]
    expect(cards.first).to_contain_text(f"Return {video['episode_return']:.0f}")
    page.get_by_role("button", name="Play all").click()
    eventually(lambda: cards.first.locator("video").evaluate("(video) => video.played.length"))
    axe(page)

    open_tab(page, "Files")
    exported = downloaded(page.get_by_role("button", name="torch.export"))
    assert exported == server.api.get(f"/runs/{run['id']}/export/pt2/").content
    assert zipfile.is_zipfile(io.BytesIO(exported))


def test_a_view_that_cannot_load_says_so_and_tries_again(page, run, console_errors):
    page.route(re.compile("/logs/"), lambda route: route.fulfill(status=500, json={"detail": "No disk."}), times=1)
    page.goto(f"/runs/{run['id']}/logs")
    expect(page.get_by_role("alert")).to_have_text("No disk.")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("group", name="Log")).to_contain_text("succeeded")
    assert "500" in console_errors.pop()
