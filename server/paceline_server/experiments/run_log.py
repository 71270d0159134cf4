"""What a run printed. Only the end is kept, in files that are named for the offset at which each begins."""

import codecs
import contextlib
import os
import sys
from pathlib import Path

PART_BYTES = 2**20
PARTS_KEPT = 4
READ_BYTES = 256 * 2**10


class RunLog:
    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder / "log"

    def _part(self, start: int) -> Path:
        return self._folder / f"{start:015d}.txt"

    def _starts(self) -> list[int]:
        return sorted(int(path.stem) for path in self._folder.glob("*.txt") if path.stem.isdecimal())

    def append(self, output: bytes) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        starts = self._starts() or [0]
        with self._part(starts[-1]).open("ab") as part:
            part.write(output)
            size = part.tell()
        if size >= PART_BYTES:
            self._part(starts[-1] + size).touch()
            for start in starts[:-PARTS_KEPT]:
                self._part(start).unlink()

    def read(self, after: int = 0) -> tuple[str, int]:
        """Return some of the text that follows the offset `after`, and the offset to ask for next."""
        starts, output = self._starts(), b""
        begin = max([after, *starts[:1]])
        try:
            for start, end in zip(starts, [*starts[1:], None], strict=False):
                position = begin + len(output)
                if len(output) < READ_BYTES and (end is None or position < end):
                    with self._part(start).open("rb") as part:
                        part.seek(min(position - start, 2 * PART_BYTES + READ_BYTES))
                        output += part.read(READ_BYTES - len(output))
        except FileNotFoundError:  # The part was dropped meanwhile.
            return self.read(after)
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        text = decoder.decode(output)
        unfinished_character, _ = decoder.getstate()
        dropped = f"[{begin - after:,} earlier bytes are no longer kept]\n" if begin > after else ""
        return dropped + text, begin + len(output) - len(unfinished_character)


def _follow(log: RunLog, pipe: Path) -> None:
    """Keep what comes on standard input, which is `pipe`, and then remove that."""
    while output := os.read(0, READ_BYTES):
        with contextlib.suppress(OSError):  # On a full disk the output is lost, but the trainer must not block.
            log.append(output)
    pipe.unlink()
    pipe.parent.rmdir()


if __name__ == "__main__":
    _follow(RunLog(Path(sys.argv[1])), Path(sys.argv[2]))
