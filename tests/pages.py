"""The manual's pages as blocks of code. The words after a fence's language say what tests/test_docs.py does with it.

```python       is run, with one namespace for the page
```yaml         is checked against its real env, if it has an `algorithm`
```sh           is not run, but its `paceline` commands and their options must exist
run             runs a shell block, with `bash -e`
no-run          only checks the syntax of a Python or YAML block
file=NAME       saves the block under that name, for later ones
server          gives the page a live server, in place of http://127.0.0.1:8000, and its token as $TOKEN
slow            leaves the page to `make test-all`, as `run` and `server` do too
"""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
_FENCE = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)


class Block(NamedTuple):
    language: str
    words: list[str]
    text: str
    line: int

    @property
    def file(self):
        return next((word.removeprefix("file=") for word in self.words if word.startswith("file=")), None)

    @property
    def is_shell(self):
        return self.language in ("sh", "bash", "console")


class Page:
    def __init__(self, path):
        self.path, self.text = path, path.read_text()
        self.prose = _FENCE.sub("", self.text)
        self.blocks = []
        for fence in _FENCE.finditer(self.text):
            language, *words = fence[2].split() or [""]
            line = self.text.count("\n", 0, fence.start(3))
            self.blocks.append(Block(language, words, textwrap.dedent(fence[3]), line))
        self.words = {word for block in self.blocks for word in block.words}

    def anchors(self):
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    def links(self):
        """Return each local link's file and anchor."""
        targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", self.prose))
        return [(self.path.parent / file if file else self.path, anchor) for file, anchor in targets]

    def commands(self):
        """Return the words after each `paceline` that begins a command, in a shell block or between backticks."""
        sources = [block.text.replace("\\\n", " ") for block in self.blocks if block.is_shell]
        sources += re.findall(r"`([^`\n]+)`", self.prose)
        pattern = r"(?:^|\$ |\$\(|&& |\| |bin/|=\S+ )paceline ([a-z][^\n#|;&>)]*)"
        found = (command for source in sources for command in re.findall(pattern, source, re.MULTILINE))
        return [[word.strip("[]") for word in command.split()] for command in found]


PAGES = [Page(path) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])]
