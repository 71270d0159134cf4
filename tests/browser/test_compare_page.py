import csv
from pathlib import Path
from statistics import fmean

import pytest
from playwright.sync_api import expect

from tests.server.live import ended

SWEEP = {
    "name": "=swept <i>x</i>",
    "algorithm": "ppo",
    "env": "CartPole-v1",
    "compile": False,
    "threads": 1,
    "seeds": [0, 1],
    "stop": {"iterations": 3},
    "sweep": {"params.learning_rate": [1e-4, 1e-3, 1e-2]},
}


def saved(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return Path(download.value.path()).read_bytes()


def saved_table(page, button):
    return list(csv.DictReader(saved(page, button).decode("utf-8-sig").splitlines()))


@pytest.mark.slow
def test_a_sweep_is_compared_live_and_exported(page, server, axe):
    first = server.submit(SWEEP)
    page.goto("/compare")
    page.get_by_role("link", name=SWEEP["name"]).click()
    results = page.get_by_role("region", name="Results")
    expect(results).to_contain_text("unfinished")
    finals = [ended(server, first + offset)["metrics"]["episode/return_mean"] for offset in range(6)]
    expect(results).not_to_contain_text("unfinished")
    expect(results.get_by_role("rowheader")).to_contain_text(["2 seeds"] * 3)
    expect(page.get_by_role("region", name="Differences").locator("tbody tr > *")).to_have_text(
        ["params.learning_rate", "0.0001", "0.001", "0.01"]
    )
    expect(page.get_by_role("figure", name="Parallel coordinates").locator("g")).to_have_count(3)
    axe(page)

    # Of two seeds, the interquartile mean is the mean, and the bootstrap reaches each of them.
    for line, seeds in zip(
        saved_table(page, "Save the results as CSV"), [finals[:2], finals[2:4], finals[4:]], strict=True
    ):
        figures = [float(line[column]) for column in ("low", "iqm", "high")]
        assert figures == pytest.approx([min(seeds), fmean(seeds), max(seeds)])
    assert saved(page, "Save as PNG").startswith(b"\x89PNG")
    assert b"learning_rate=0.001" in saved(page, "Save as SVG")

    page.get_by_label("Metric").select_option("episode/length_mean")
    page.get_by_role("button", name="Time").click()
    page.reload()
    last = saved_table(page, "Save the curves as CSV")[-1]
    assert (last["metric"], last["seeds"], "seconds" in last) == ("episode/length_mean", "2", True)

    page.get_by_role("button", name="Choose runs").click()
    for run_id in range(first + 2, first + 6):
        page.get_by_role("dialog").get_by_role("checkbox", name=f"#{run_id} ").uncheck()
    axe(page)
    page.get_by_role("button", name="Compare 2 runs").click()
    expect(results.get_by_role("rowheader")).to_have_count(1)
    expect(results).to_contain_text(f"{SWEEP['name']} · 2 seeds")
    assert saved_table(page, "Save the results as CSV")[0]["name"] == f"'{SWEEP['name']}"

    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto(f"/compare?experiment={server.run(first)['experiment']}")
    expect(results).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    axe(page)


def test_runs_that_are_not_there_are_named_as_such(page, axe):
    page.goto("/compare?runs=99998,99999")
    expect(page.get_by_text("These runs do not exist")).to_be_visible()
    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_role("heading", name="Choose what to compare")).to_be_visible()
    axe(page)
