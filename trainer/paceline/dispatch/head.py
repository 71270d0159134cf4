"""`python -m paceline.dispatch.head FOLDER`: run a private Ray head in the foreground, for a process supervisor.

It exits with status 0 when asked to stop or when its parent dies, and with 1 when Ray fails.
"""

import argparse
import os
import signal
import sys
import time

from paceline.dispatch.cluster import WATCH_SECONDS, start_head


def main() -> None:
    parent = os.getppid()
    parser = argparse.ArgumentParser(prog="python -m paceline.dispatch.head", description="Run a private Ray head.")
    parser.add_argument("folder", help="where the head keeps its address, token and logs")
    folder = parser.parse_args().folder

    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        head = start_head(folder)
    except OSError as error:
        parser.error(f"cannot keep a head in {folder}: {error.strerror}")
    with head:
        while not signals and os.getppid() == parent:
            if not head.running:
                sys.exit(f"The Ray head stopped:\n{head.last_words()}")
            time.sleep(WATCH_SECONDS)


if __name__ == "__main__":
    main()
