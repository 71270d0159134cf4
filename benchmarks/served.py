"""A real `paceline up` with Chromium watching, for the benchmarks and the tests."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
import psutil
from playwright.sync_api import Browser, sync_playwright

T = TypeVar("T")
Json = dict[str, Any]

PACELINE = str(Path(sys.executable).with_name("paceline"))
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PATIENCE_SECONDS = 120


def eventually(probe: Callable[[], T | None], seconds: float = PATIENCE_SECONDS) -> T:
    """Return the first true value of `probe`."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s.")
        time.sleep(0.1)
    return value


class Server:
    """`paceline up` on a free port, as a context manager. `wrapper` is a command to run it under."""

    def __init__(
        self, folder: Path, *options: str, wrapper: Sequence[str] = (), env: Mapping[str, str] | None = None
    ) -> None:
        self.folder = folder
        self._command = [*wrapper, PACELINE, "up", "--port=0", f"--data-dir={folder}", *options]
        self._env = {**os.environ, **(env or {})}
        self._wrapped = bool(wrapper)

    def __enter__(self) -> Self:
        self.process = subprocess.Popen(self._command, stdout=subprocess.PIPE, text=True, env=self._env)
        assert self.process.stdout is not None
        try:
            found = next(filter(None, (re.search(r"(http\S+)/login/\S+", line) for line in self.process.stdout)), None)
            if found is None:
                raise RuntimeError(f"`paceline up` ended with status {self.process.wait()}. See {self.folder}/logs.")
            self.link, self.url = found[0], found[1]
            self.headers = {"Authorization": f"Bearer {self.token()}"}
            self.api = httpx.Client(
                base_url=f"{self.url}/api/v1", headers=self.headers, timeout=PATIENCE_SECONDS, trust_env=False
            )
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.api.close()
        if self.process.poll() is None:
            self.supervisor().send_signal(signal.SIGINT)
        try:
            self.process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            self.process.kill()

    def supervisor(self) -> psutil.Process:
        started = psutil.Process(self.process.pid)
        return started.children()[0] if self._wrapped else started

    def token(self, *options: str) -> str:
        return subprocess.check_output([PACELINE, "token", f"--data-dir={self.folder}", *options], text=True).strip()

    def submit(self, spec: Json, code: Sequence[Path] = (), datasets: Sequence[Path] = ()) -> int:
        """Return the id of the spec's first run."""
        files = [("spec", ("spec.json", json.dumps(spec).encode()))]
        files += [("code", (file.name, file.read_bytes())) for file in code]
        files += [("dataset", (file.name, file.read_bytes())) for file in datasets]
        response = self.api.post("/experiments/", files=files)
        if response.status_code != httpx.codes.CREATED:
            raise ValueError(response.text)
        return response.json()["runs"][0]["id"]

    def run(self, run_id: int) -> Json:
        return self.api.get(f"/runs/{run_id}/").raise_for_status().json()


@contextmanager
def chromium() -> Iterator[Browser]:
    if CHROMIUM is None:
        raise RuntimeError("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def served() -> Iterator[Callable[[Json], Json]]:
    """Give a function that submits a spec, watches its page until it ends, and returns the run."""
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, chromium() as browser:
        page = browser.new_page()
        page.goto(server.link)

        def train(spec: Json) -> Json:
            run_id = server.submit(spec)
            page.goto(f"{server.url}/runs/{run_id}")
            # An observer, because Playwright's own waits would query the page ten times a second.
            page.evaluate(_UNTIL_ENDED)
            return server.run(run_id)

        yield train


_UNTIL_ENDED = """() => new Promise((resolve) => {
    const status = () => document.querySelector(".badge")?.dataset.status;
    const check = () => ["succeeded", "failed", "cancelled"].includes(status()) && resolve();
    const changes = { subtree: true, childList: true, attributeFilter: ["data-status"] };
    new MutationObserver(check).observe(document.body, changes);
    check();
})"""
