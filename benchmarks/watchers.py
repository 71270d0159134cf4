"""How long reports take from a real trainer to many sockets, of which one is in Chromium."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from websockets.asyncio.client import connect

from benchmarks.served import Server, chromium, eventually

Arrivals = dict[int, float]
"""The time of day by a report's seq."""

_WATCH_IN_BROWSER = """(url) => {
    window.arrivals = [];
    new WebSocket(url).onmessage = ({ data }) => {
        for (const { seq } of JSON.parse(data).reports ?? []) arrivals.push([seq, Date.now() / 1000]);
    };
}"""
SETTLE_SECONDS = 2


def delays(server: Server, run_id: int, watchers: int, seconds: float) -> tuple[list[float], list[float]]:
    """Return the delay of each report of those `seconds` to every watcher, and to the one in Chromium alone."""
    reports = server.folder / "runs" / str(run_id) / "reports.jsonl"
    url = f"{server.url.replace('http', 'ws', 1)}/ws/runs/{run_id}/?after={server.run(run_id)['seq']}"
    eventually(reports.exists)
    with chromium() as browser, ThreadPoolExecutor() as threads:
        page = browser.new_page()
        page.goto(server.token("--link"))
        page.goto(f"{server.url}/healthz")
        page.evaluate(_WATCH_IN_BROWSER, url)
        watching = _watch(url, server.headers, watchers - 1, reports, seconds)
        made, others = threads.submit(asyncio.run, watching).result()  # Playwright has this thread's loop.
        eventually(lambda: page.evaluate("arrivals.at(-1)[0]") >= max(made))
        in_browser = dict(page.evaluate("arrivals"))
    # A report that a watcher missed is a KeyError.
    *rest, own = ([arrivals[seq] - made[seq] for seq in made] for arrivals in (*others, in_browser))
    return [delay for one in (*rest, own) for delay in one], own


async def _watch(
    url: str, headers: dict[str, str], count: int, reports: Path, seconds: float
) -> tuple[Arrivals, list[Arrivals]]:
    async def listen(socket, arrivals: Arrivals) -> None:
        async for text in socket:
            arrivals.update((report["seq"], time.time()) for report in json.loads(text).get("reports", []))

    sockets = [await connect(url, additional_headers=headers, proxy=None, max_size=None) for _ in range(count)]
    arrivals: list[Arrivals] = [{} for _ in sockets]
    listening = asyncio.gather(*map(listen, sockets, arrivals))
    await asyncio.sleep(SETTLE_SECONDS)
    made = await _made(reports, seconds)
    await asyncio.to_thread(eventually, lambda: all(max(made) in own for own in arrivals))
    await asyncio.gather(listening, *(socket.close() for socket in sockets))
    return made, arrivals


async def _made(reports: Path, seconds: float) -> Arrivals:
    """Return when the trainer made each report, which it appends to its file before it tells anybody."""
    made, end = {}, time.time() + seconds
    with reports.open("rb") as lines:
        seq = lines.read().count(b"\n")
        while time.time() < end:
            await asyncio.sleep(0.005)
            if new := lines.read().count(b"\n"):
                seq += new
                made[seq] = reports.stat().st_mtime  # It says nothing of the others, if there are several.
    return made
