"""Reading YAML and JSON within limits, and setting values at dotted keys."""

import copy
import json
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning

from paceline.spec.errors import SpecError

MAX_BYTES = 64 * 1024
MAX_DEPTH = 16
MAX_VALUES = 20_000
"""Counted with every alias expanded. A long text counts once for each `_CHARACTERS_PER_VALUE`."""
_CHARACTERS_PER_VALUE = 16
_HINTS = {
    "\t": "Indent with spaces, not tabs.",
    "\N{NO-BREAK SPACE}": "Replace the no-break spaces, as web pages have them, with plain ones.",
    "```": "Leave out the lines with ```.",
}


def _check_limits(text: str | bytes) -> None:
    """Refuse deep nesting and alias bombs from the parser's events, before anything is built."""
    values = 0
    open_collections: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    for event in YAML(typ="safe", pure=True).parse(text):
        line = f"line {event.start_mark.line + 1}"
        if isinstance(event, events.CollectionStartEvent):
            anchored[event.anchor] = MAX_VALUES + 1  # An alias inside its own anchor has no end.
            open_collections.append((event.anchor, values))
            values += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, values_before = open_collections.pop()
            anchored[anchor] = values - values_before
        elif isinstance(event, events.AliasEvent):
            values += anchored.get(event.anchor, 1)
        elif isinstance(event, events.ScalarEvent):
            if event.tag == "tag:yaml.org,2002:binary":
                raise SpecError.at("", f"{line}: !!binary is not supported. Write the text itself.")
            anchored[event.anchor] = 1 + len(event.value) // _CHARACTERS_PER_VALUE
            values += anchored[event.anchor]
        if len(open_collections) > MAX_DEPTH:
            raise SpecError.at("", f"{line}: nested more than {MAX_DEPTH} deep.")
        if values > MAX_VALUES:
            raise SpecError.at("", f"{line}: more than {MAX_VALUES:,} values, counting what aliases repeat.")


def _hint(text: str | bytes, line: int) -> str:
    """Return a sentence on what may have spoilt a line, if that is hard to see in an editor."""
    lines = (text if isinstance(text, str) else text.decode(errors="replace")).splitlines()
    near = "\n".join(lines[max(line - 1, 0) : line + 1])
    return next((f" {hint}" for mark, hint in _HINTS.items() if mark in near), "")


def read_value(text: str | bytes, what: str = "spec") -> Any:
    """Return the value that YAML 1.2 text holds. JSON is YAML too."""
    if len(text) > MAX_BYTES:
        raise SpecError.at("", f"The {what} is larger than {MAX_BYTES // 1024} KiB.")
    try:
        _check_limits(text)
        with warnings.catch_warnings(action="ignore", category=YAMLWarning):
            value = YAML(typ="safe", pure=True).load(text)
        with suppress(ValueError):  # JSON writes an emoji as two escapes, which YAML would not join.
            value = json.loads(text)
        repr(value)  # A hexadecimal number may have more digits than Python will write. It is refused as a decimal is.
        return value
    except SpecError:
        raise
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        raise SpecError.at(
            "", f"line {mark.line + 1}, column {mark.column + 1}: {cause}.{_hint(text, mark.line)}"
        ) from None
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        # The others are how the parser's constructors refuse a scalar, such as the date 2027-13-01.
        raise SpecError.at("", f"Not valid YAML or JSON: {' '.join(str(error).split())}") from None


def read_document(text: str | bytes) -> dict[str, Any]:
    """Return the mapping that a spec's text holds."""
    document = read_value(text)
    if document is None:
        raise SpecError.at("", "line 1: the spec is empty. It needs at least algorithm and env.")
    if not isinstance(document, dict):
        raise SpecError.at("", "line 1: a spec is a mapping of keys to values, such as `algorithm: ppo`.")
    return document


def read_file(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            return read_document(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise SpecError.at(str(path), f"{error.strerror}.") from None
    except SpecError as error:
        raise SpecError.at(str(path), str(error)) from None


def _lower_case_path(path: str) -> str:
    ours, *theirs = re.split(r"(?<=kwargs)(\.)", path, maxsplit=1, flags=re.IGNORECASE)
    return ours.strip().lower() + "".join(theirs)


def with_lower_case_keys(mapping: Mapping[Any, Any], path: tuple[str, ...] = ()) -> dict[Any, Any]:
    """Return a spec with its keys in lower case, except within `kwargs`, whose names are for somebody else."""
    lowered: dict[Any, Any] = {}
    for spelt, value in mapping.items():
        key = _lower_case_path(spelt) if isinstance(spelt, str) else spelt
        inner = (*path, str(key))
        if key in lowered:
            raise SpecError.at(".".join(inner), "is given twice, in different letter case.")
        if "kwargs" in inner[-1] or len(inner) >= MAX_DEPTH:
            lowered[key] = value
        elif isinstance(value, list):
            lowered[key] = [with_lower_case_keys(x, inner) if isinstance(x, dict) else x for x in value]
        else:
            lowered[key] = with_lower_case_keys(value, inner) if isinstance(value, dict) else value
    return lowered


def with_values(document: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of `document` with each value set at its dotted key, such as `params.gamma` or `seeds.0`."""
    result = copy.deepcopy(with_lower_case_keys(document))
    for spelt, value in values.items():
        path = _lower_case_path(spelt)
        keys = path.split(".")
        if len(keys) > MAX_DEPTH:
            raise SpecError.at(path[:100], f"nested more than {MAX_DEPTH} deep.")
        if keys[0] == "env" and len(keys) > 1 and isinstance(result.get("env"), str):
            result["env"] = {"id": result["env"]}
        if path in ("seed", "seeds"):  # The two are one setting, so either replaces the other.
            result.pop("seeds" if path == "seed" else "seed", None)
        if isinstance(result.get("sweep"), dict):  # A value given for a swept key ends the sweep over it.
            result["sweep"].pop(path, None)
        result = _with_value(result, keys, value, path)
    return result


def _with_value(node: Any, keys: list[str], value: Any, path: str) -> Any:
    if not keys:
        return value
    key, *rest = keys
    if isinstance(node, list):
        if not key.isdecimal() or int(key) >= len(node):
            raise SpecError.at(path, f"{key} is not a position in that list of {len(node)}.")
        node[int(key)] = _with_value(node[int(key)], rest, value, path)
        return node
    node = node if isinstance(node, dict) else {}
    return node | {key: _with_value(node.get(key), rest, value, path)}
