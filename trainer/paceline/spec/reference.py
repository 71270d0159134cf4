"""The manual's tables of settings, made from the schema. `python -m paceline.spec.reference PAGE...` renews them."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from paceline.spec.schema import spec_schema

Schema = dict[str, Any]

_TABLE = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_KINDS = {"integer": "whole number", "boolean": "true, false", "string": "text", "object": "mapping", "array": "list"}
_DESCRIBED_APART = ("Schedule", "Custom", "Recipes", "Distribution", "GRPOParams")


def _code(value: Any) -> str:
    text = json.dumps(value).replace('"', "")
    return f"`{text.replace('e-0', 'e-')}`" if text else ""


def _options(field: Schema, definitions: Schema) -> list[Schema]:
    """Return each form that a field may take, but null."""
    options = [
        definitions[one["$ref"].rpartition("/")[2]] if "$ref" in one else one for one in field.get("anyOf", [field])
    ]
    return [option for option in options if option.get("type") != "null"]


def _kind(field: Schema, definitions: Schema) -> str:
    def word(option: Schema) -> str:
        if words := option.get("enum") or ("const" in option and [option["const"]]):
            return ", ".join(map(_code, words))
        named = {"Schedule": "schedule", "Custom": "`{id, kwargs}`"}.get(option.get("title", ""))
        limit = f" up to {most:,}" if (most := option.get("maximum", option.get("le"))) else ""
        return named or _KINDS.get(option["type"], "number") + limit

    return ", ".join(map(word, _options(field, definitions)))


def _fields(section: Schema, definitions: Schema, path: str = "") -> Iterator[tuple[str, Schema]]:
    for name, field in section["properties"].items():
        yield path + name, field
        option = _options(field, definitions)[0]
        inner = _options(option["items"], definitions)[0] if option.get("items") else option
        if inner.get("properties") and inner["title"] not in _DESCRIBED_APART:
            yield from _fields(inner, definitions, f"{path}{name}{'[]' if inner is not option else ''}.")


def _at(document: Any, path: str) -> Any:
    """Return the value at a dotted path, or `...` if there is none."""
    for key in path.split("."):
        if not isinstance(document, dict) or key not in document:
            return ...
        document = document[key]
    return document


def _by_algorithm(defaults: dict[str, Any], everyone: int) -> str:
    """Return one value, or each value with the algorithms that have it."""
    groups: dict[str, list[str]] = {}
    for algorithm, value in defaults.items():
        groups.setdefault(_code(value), []).append(algorithm)
    commonest = max(groups, key=lambda value: len(groups[value])) if len(defaults) == everyone else None
    rest = [f"{value} for {', '.join(names)}" for value, names in groups.items() if value != commonest]
    return "; ".join(([commonest] if commonest else []) + rest)


def _table(rows: Iterable[tuple[str, str, str, str]]) -> str:
    lines = [f"| `{key}` | {kind} | {default} | {meaning} |\n" for key, kind, default, meaning in rows]
    return "| Key | Takes | Default | Meaning |\n|---|---|---|---|\n" + "".join(lines)


def _keys(schema: Schema, documents: dict[str, Any], without: Iterable[str] = ()) -> str:
    def default(path: str, field: Schema) -> str:
        if "properties" in _options(field, schema["$defs"])[0] or path in ("algorithm", "params"):
            return "required" if path in schema.get("required", ()) and path != "buffer" else ""
        found = {name: value for name, one in documents.items() if (value := _at(one, path)) is not ...}
        if not found:
            return _code(field["default"]) if "default" in field else "required"
        return _by_algorithm(found, len(documents))

    return _table(
        (path, _kind(field, schema["$defs"]), default(path, field), field["description"])
        for path, field in _fields(schema, schema["$defs"])
        if re.split(r"[.\[]", path)[0] not in without
    )


def _params(algorithms: Schema) -> str:
    rows: dict[tuple[str, str, str], dict[str, Any]] = {}
    for algorithm, entry in algorithms.items():
        for name, field in entry["params"]["properties"].items():
            row = name, _kind(field, entry["params"]["$defs"]), field["description"]
            rows.setdefault(row, {})[algorithm] = entry["defaults"]["params"][name]
    return _table(
        (name, kind, _by_algorithm(defaults, len(algorithms)), meaning)
        for (name, kind, meaning), defaults in rows.items()
    )


def renew(page: str) -> str:
    """Return a page with the tables between its marks made anew."""
    schema = spec_schema()
    algorithms, grpo = schema["algorithms"], schema["grpo"]
    shared = [name for name, field in grpo["properties"].items() if schema["properties"].get(name) == field]
    tables = {
        "keys": _keys(schema, {name: entry["defaults"] for name, entry in algorithms.items()}),
        "params": _params(algorithms),
        "grpo": _keys(grpo, {"grpo": grpo["defaults"]}, without=[*shared, "params", "buffer"]),
        "grpo_params": _keys(
            grpo["$defs"]["GRPOParams"] | {"$defs": grpo["$defs"]}, {"grpo": grpo["defaults"]["params"]}
        ),
    }
    return _TABLE.sub(lambda found: found[1] + tables[found[2]] + found[3], page)


if __name__ == "__main__":
    for file in map(Path, sys.argv[1:]):
        file.write_text(renew(file.read_text("utf-8")), "utf-8")
