"""The dashboard in Chromium, on a real `paceline up`: a long run's time to draw and its memory, and 50 live runs."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, ViewportSize

from benchmarks import dashboard_list, seeding
from benchmarks.runs import spread
from benchmarks.served import PATIENCE_SECONDS, Server, chromium

SCREEN = ViewportSize(width=1440, height=900)
ROUNDS = 8
FED_PER_SECOND = 600

# Sets window.drawnAt(after), which gives the end of the first frame, from then on, in which a curve was stroked.
_WATCH_CURVES = """
const strokes = [];
const stroke = CanvasRenderingContext2D.prototype.stroke;
CanvasRenderingContext2D.prototype.stroke = function (...path) {
    const began = performance.now();
    if (this.lineWidth > 1) requestAnimationFrame(() => setTimeout(() => strokes.push([began, performance.now()])));
    return stroke.apply(this, path);
};
window.drawnAt = (after) => strokes.find(([began]) => began > after)?.[1];
"""
_DETAIL_DRAWN = """() => {
    const detail = performance.getEntriesByType("resource").find(({ name }) => name.includes("from_seq"));
    return detail && drawnAt(detail.responseEnd);
}"""


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _zoom(page: Page) -> float:
    """Drag over a tenth of the return's curve, and return the milliseconds until its detail is drawn."""
    page.wait_for_load_state("networkidle")  # A diagnosis may yet move the chart down.
    plot = page.get_by_role("figure", name="Episode return").locator(".u-over").bounding_box()
    assert plot is not None
    page.mouse.move(plot["x"] + 0.3 * plot["width"], plot["y"] + plot["height"] / 2)
    page.mouse.down()
    page.mouse.move(plot["x"] + 0.4 * plot["width"], plot["y"] + plot["height"] / 2, steps=2)
    began = page.evaluate("performance.now()")
    page.mouse.up()
    return page.wait_for_function(_DETAIL_DRAWN, polling=250).json_value() - began


def drawing(server: Server, page: Page, options: argparse.Namespace) -> None:
    run_id = seeding.seed_long_run(server.folder, options.reports)
    page.add_init_script(_WATCH_CURVES)
    opened, zoomed = [], []
    for _ in range(options.repeats + 1):
        page.goto(f"{server.url}/runs/{run_id}", wait_until="commit")
        opened.append(page.wait_for_function("() => window.drawnAt?.(0)", polling=250).json_value())
        zoomed.append(_zoom(page))
    what = f"a run with {options.reports:,} points in each of {len(seeding.NAMES)} metrics"
    row(f"Navigation to drawn curves, for {what}: the first time", f"{opened[0]:.0f} ms", "1,000 ms")
    row("The same, later", f"{spread(opened[1:])} ms", "1,000 ms")
    row("Zoom into a tenth of it, until the detail is drawn", f"{spread(zoomed[1:])} ms", "")


def memory(server: Server, page: Page, options: argparse.Namespace) -> None:
    run_id = seeding.seed_long_run(server.folder, first := 2000)
    page.goto(f"{server.url}/runs/{run_id}")
    devtools = page.context.new_cdp_session(page)
    env = os.environ | {"PACELINE_DATA_DIR": str(server.folder), "DJANGO_SETTINGS_MODULE": "paceline_server.settings"}
    each = options.live_reports // (100 * ROUNDS) * 100
    megabytes, nodes = [], []
    for done in range(1, ROUNDS + 1):
        feeder = [sys.executable, "-m", "benchmarks.dashboard_feed", str(run_id), str(each), str(FED_PER_SECOND)]
        subprocess.run(feeder, env=env, check=True, cwd=Path(__file__).parent.parent)
        page.get_by_role("region", name="Summary").get_by_text(f"{100 * (first + done * each):,}").wait_for()
        devtools.send("HeapProfiler.collectGarbage")
        heap = devtools.send("Runtime.getHeapUsage")
        megabytes.append((heap["usedSize"] + heap["backingStorageSize"]) / 1e6)
        nodes.append(devtools.send("Memory.getDOMCounters")["nodes"])
    what = f"after each {each:,} live reports"
    row(f"The tab's JavaScript heap {what}", f"{', '.join(f'{size:.1f}' for size in megabytes)} MB", "No trend")
    row(f"Its DOM nodes {what}", ", ".join(map(str, nodes)), "No trend")


def lists(server: Server, page: Page, options: argparse.Namespace) -> None:
    assert page.context.browser is not None
    for what, measured, target, _ in dashboard_list.rows(server, page.context.browser):
        row(what, measured, target)


PARTS = {part.__name__: part for part in (drawing, memory, lists)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks dashboard", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--reports", type=int, default=1_000_000, help="in the run that is drawn")
    parser.add_argument("--live-reports", type=int, default=32_000, help="that the open page is sent")
    options = parser.parse_args()
    print("| Measure | Median (range) | Target |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, chromium() as browser:
        for name in options.only:
            with browser.new_context(viewport=SCREEN) as context:
                context.set_default_timeout(1000 * PATIENCE_SECONDS)
                context.request.get(server.token("--link"))
                PARTS[name](server, context.new_page(), options)


if __name__ == "__main__":
    main()
