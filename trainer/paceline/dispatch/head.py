"""`python -m paceline.dispatch.head FOLDER`: run a Ray node in the foreground, for a process supervisor.

It is a private head, or with `--listen` a head for other machines, or with `--join` one of those machines.
It exits with status 0 when asked to stop or when its parent dies, and with 1 when Ray fails.
"""

import argparse
import os
import signal
import sys
import time

from paceline.dispatch.cluster import WATCH_SECONDS, head_address, start_head, start_node


def main() -> None:
    parent = os.getppid()
    parser = argparse.ArgumentParser(prog="python -m paceline.dispatch.head", description="Run a Ray node.")
    parser.add_argument("folder", help="where the node keeps its address, token and logs")
    role = parser.add_mutually_exclusive_group()
    role.add_argument("--listen", metavar="HOST:PORT", help="be a head that other machines can join at this address")
    role.add_argument("--join", metavar="HOST:PORT", help="join the head at this address")
    parser.add_argument("--cpus", type=int, help="how many CPUs to offer; all by default")
    parser.add_argument("--gpus", type=int, help="how many GPUs to offer; all by default")
    options = parser.parse_args()

    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        if options.join is None:
            node = start_head(options.folder, options.listen, options.cpus, options.gpus)
        else:
            node = start_node(options.join, options.folder, options.cpus, options.gpus)
    except ValueError as error:
        parser.error(str(error))
    except OSError as error:
        parser.error(f"cannot keep a node in {options.folder}: {error.strerror}")
    with node:
        announced = False
        while not signals and os.getppid() == parent:
            if not node.running:
                sys.exit(f"The Ray {node.role} stopped:\n{node.last_words()}")
            if not announced and (announced := node.ready):
                print(f"The Ray {node.role} is ready. Its cluster is at {head_address(node.folder)}.", flush=True)
            time.sleep(WATCH_SECONDS)


if __name__ == "__main__":
    main()
