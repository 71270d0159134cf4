"""Ways to read a run's page."""

import re
from xml.etree import ElementTree

import numpy as np

from benchmarks.served import PATIENCE_SECONDS


def badge(page):
    return page.locator(".page-header .badge")


def figure(scope, label):
    return scope.locator(".figure").filter(has=scope.page.get_by_text(label, exact=True)).locator("dd")


def steps_shown(page):
    return number(figure(page.get_by_role("region", name="Summary"), "Env steps"))


def number(element):
    return float(re.search(r"-?[\d,.]+", element.inner_text())[0].replace(",", ""))


def chart(page, name):
    """Return a chart once it is drawn, which it is only in view."""
    found = page.get_by_role("figure", name=name)
    found.scroll_into_view_if_needed()
    found.locator("canvas").wait_for()
    return found


def open_tab(page, name):
    page.get_by_role("navigation", name="Views of the run").get_by_role("link", name=name).click()


def downloaded(button):
    with button.page.expect_download(timeout=2000 * PATIENCE_SECONDS) as download:
        button.click()
    return download.value.path().read_bytes()


def returns(server, run_id):
    """Return the columns of the return's series as the server has them, from the end of the first episode."""
    series = server.api.get(f"/runs/{run_id}/metrics/?points=10000").json()["series"]["episode/return_mean"]
    finite = [value is not None for value in series["values"]]
    return {name: np.array(column, float)[finite] for name, column in series.items()}


def strokes(shown):
    """Return the unbroken stretches of a chart's first line, as the pixels [point, xy] of its exported SVG."""
    shown.locator("h3").hover()
    svg = ElementTree.fromstring(downloaded(shown.get_by_role("button", name="Save as SVG")))
    path = next(element.get("d") for element in svg if element.get("stroke-width") == "2")
    stretches = [stretch.rstrip("Z").split("L") for stretch in path.split("M")[1:]]
    return [np.array([point.split(",") for point in stretch], float) for stretch in stretches]
