"""Python's strings may hold two things that a database or a JSON reply cannot: NUL, and half of a surrogate pair."""

import re
from typing import Any

from paceline.spec import SpecError
from paceline.spec.documents import MAX_DEPTH

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(value: Any) -> Any:
    """Return text, or JSON data, with each such character spelt as an escape."""
    match value:
        case str():
            return _UNSTORABLE.sub(lambda found: ascii(found[0])[1:-1], value)
        case dict():
            return {storable(key): storable(inner) for key, inner in value.items()}
        case list():
            return list(map(storable, value))
    return value


def check_storable(value: Any, path: tuple[object, ...] = ()) -> None:
    """Raise `SpecError` if JSON data holds such a character, or is nested too deep to walk."""
    if len(path) > MAX_DEPTH:
        raise SpecError.at(str(path[0]), f"nested more than {MAX_DEPTH} deep.")
    if isinstance(value, str) and (found := _UNSTORABLE.search(value)):
        raise SpecError.at(".".join(map(str, path)), f"holds the character {found[0]!a}, which is not text.")
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            check_storable(key, path)
            check_storable(inner, (*path, key))
