"""Rows of prompts, from the files that users already have."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from paceline.spec import SpecError
from paceline.spec.fields import suggest

Prompt = str | list[dict[str, Any]]
Numbered = Iterator[tuple[str, Any]]
"""Rows, each with its place in the file as a person would look for it."""


class Example(NamedTuple):
    place: str
    prompt: Prompt
    columns: dict[str, Any]
    """The rest of the row."""


class _RepeatedKey(ValueError):
    pass


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(row := dict(pairs)) < len(pairs):
        raise _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return row


_DECODER = json.JSONDecoder(object_pairs_hook=_each_key_once)
_BETWEEN_ROWS = re.compile(r"[\s,]*")


def _json_lines(text: str) -> Numbered:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            yield from [(f"line {number}", _DECODER.decode(line))] if line.strip() else []
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number} is not JSON: {error.msg}") from None
        except _RepeatedKey as key:
            raise ValueError(f"line {number} has the key {key} twice") from None


def _line_of_bad_row(text: str) -> int:
    """Return the line on which the first row of a JSON list that repeats a key begins."""
    end = text.index("[") + 1
    while True:
        start = next(_BETWEEN_ROWS.finditer(text, end)).end()
        try:
            end = _DECODER.raw_decode(text, start)[1]
        except _RepeatedKey:
            return text.count("\n", 0, start) + 1


def _json(path: Path) -> Numbered:
    """Read a list of rows, or a row on each line. Hugging Face's to_json writes the second under either ending."""
    text = path.read_text("utf-8-sig")
    if not text.lstrip().startswith("["):
        return _json_lines(text)
    try:
        return ((f"row {number}", row) for number, row in enumerate(_DECODER.decode(text), 1))
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno} is not JSON: {error.msg}") from None
    except _RepeatedKey as key:
        raise ValueError(f"the row that begins on line {_line_of_bad_row(text)} has the key {key} twice") from None


def _parquet(path: Path) -> Numbered:
    import pyarrow.parquet

    return ((f"row {number}", row) for number, row in enumerate(pyarrow.parquet.read_table(path).to_pylist(), 1))


def _csv(path: Path) -> Numbered:
    """Cells stay text, so that an answer such as 007 keeps its form."""
    text = path.read_bytes().decode("utf-8-sig")
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    header = next((line for line in text.splitlines() if line.strip()), "")
    delimiter = max(",;\t", key=header.count)
    # A space that begins a cell may be meant, as in a completion, unless the header has them too.
    spaced = f"{delimiter} " in header
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    rows = ((f"line {reader.line_num}", cells) for cells in reader if any(map(str.strip, cells)))
    header_place, cells = next(rows, ("", []))
    names = [name.strip() for name in cells]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise ValueError(f"{header_place}, the header, has {repeated[0]} twice")
    for place, cells in rows:
        if any(map(str.strip, cells[len(names) :])):
            raise ValueError(f"{place} has {len(cells)} cells, and the header {len(names)}. Put text in quotes")
        yield place, {name: cell for name, cell in zip(names, cells, strict=False) if name}


_READERS: dict[str, Callable[[Path], Numbered]] = {
    ".jsonl": _json,
    ".json": _json,
    ".parquet": _parquet,
    ".csv": _csv,
    ".tsv": _csv,
}


def find_column(columns: Collection[str], name: str) -> str | None:
    """Return the column of this name, or else one that differs from it only in case."""
    return name if name in columns else next((key for key in columns if key.strip().lower() == name.lower()), None)


def cell(columns: dict[str, Any], name: str) -> Any:
    """Return the value in the column that `find_column` finds, or None."""
    return None if (column := find_column(columns, name)) is None else columns[column]


def _is_chat(value: Any) -> bool:
    def is_message(item: Any) -> bool:
        return isinstance(item, dict) and isinstance(item.get("role"), str) and isinstance(item.get("content"), str)

    return isinstance(value, list) and bool(value) and all(map(is_message, value))


def _joined(message: Any, place: str) -> Any:
    """Return a message whose content is a list of text parts as one whose content is text."""
    if not (isinstance(message, dict) and isinstance(parts := message.get("content"), list)):
        return message
    if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts):
        raise ValueError(f"{place} has content that is not text")
    return message | {"content": "".join(part["text"] for part in parts)}


def _prompt(value: Any, place: str) -> Prompt:
    if isinstance(value, str) and value.lstrip().startswith("[{"):  # A CSV cell can hold messages only as JSON.
        try:
            value = messages if _is_chat(messages := json.loads(value)) else value
        except json.JSONDecodeError:
            if "role" in value and "content" in value:
                raise ValueError(f"{place} looks like chat messages, but is not JSON") from None
    if isinstance(value, list):
        value = [_joined(message, place) for message in value]
    if _is_chat(value):  # Chat templates know roles only in lower case, and may drop other messages.
        return [message | {"role": message["role"].strip().lower()} for message in value]
    if isinstance(value, str) and value.strip():
        return value
    raise ValueError(f"{place} needs a prompt: text, or a list of messages with role and content")


def read_examples(path: Path, prompt_column: str, field: str) -> list[Example]:
    """Return a file's rows. Errors name `field`, the place in the spec that gave the file."""
    if path.suffix.lower() not in _READERS:
        raise SpecError.at(field, f"{path.name} should end in one of {', '.join(_READERS)}.")
    examples = []
    try:
        for place, row in _READERS[path.suffix.lower()](path):
            if not isinstance(row, dict):
                raise ValueError(f"{place} should be an object with a {prompt_column}")
            if (column := find_column(row, prompt_column)) is None:
                hint = suggest(prompt_column, row).rstrip(".")
                raise ValueError(f"{place} has no column {prompt_column}. Set dataset.prompt_column. {hint}")
            examples.append(Example(f"{path.name}, {place}", _prompt(row.pop(column), place), row))
    except UnicodeDecodeError:
        raise SpecError.at(field, f"{path.name} is not UTF-8. Save it as that.") from None
    except (OSError, ValueError, RecursionError, csv.Error) as error:
        raise SpecError.at(field, f"{path.name}: {getattr(error, 'strerror', None) or error}.") from None
    if not examples:
        raise SpecError.at(field, f"{path.name} has no rows. They should begin on line 1, or under the header.")
    return examples
