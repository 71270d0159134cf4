"""A spec in the making, which keeps track of what became of each of another tool's keys."""

import fnmatch
import json
import re
import reprlib
from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from paceline.spec import Problem, SpecError, parse_spec
from paceline.spec.fields import nearest, word_error

MAX_KEYS = 200


class Fate(StrEnum):
    MAPPED = "mapped"
    NO_EFFECT = "no_effect"
    UNSUPPORTED = "unsupported"


class Line(NamedTuple):
    key: str
    fate: Fate
    note: str


class Given(NamedTuple):
    spelling: str
    """The key's dotted path in the file."""
    value: Any


def flatten(mapping: Mapping[Any, Any], sections: Collection[str], within: str = "") -> Iterator[Given]:
    """Yield a mapping's values by dotted path. The mappings at `sections` are opened, unless they are grids."""
    for key, value in mapping.items():
        path = f"{within}{key}".strip()
        if path.lower() in sections and isinstance(value, dict | None) and "grid_search" not in (value or {}):
            yield from flatten(value or {}, sections, f"{path}.")
        else:
            yield Given(path, value)


def nest(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the mapping that has these values at these dotted paths."""
    nested: dict[str, Any] = {}
    for path, value in values.items():
        section, _, name = path.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    return nested


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@cache
def _matcher(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())))


def tidy(number: float) -> float:
    """Round a number that was worked out, so that 0.2 * 0.2 is written as 0.04."""
    return float(f"{number:.6g}")


def shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True).replace('"', "")[:200]


class Draft:
    """Keys are the peer's, in their main spelling, and paths are ours. A key that nobody speaks for is unsupported."""

    def __init__(
        self, peer: str, given: list[Given], defaults: Mapping[str, Any], aliases: Mapping[str, str] | None = None
    ) -> None:
        if len(given) > MAX_KEYS:
            raise SpecError.at("", f"The entry has {len(given)} keys, and the limit is {MAX_KEYS}.")
        self.peer, self.defaults = peer, dict(defaults)
        self.values: dict[str, Any] = {}
        self.sources: dict[str, tuple[str, ...]] = {}
        """The keys that each path's value follows from."""
        self.remarks: list[str] = []
        """Where the peer's defaults cannot be matched."""
        self.given: dict[str, Given] = {}
        self.fates: dict[str, tuple[Fate, str]] = {}
        self._spellings: dict[str, str] = {}
        for one in given:
            key = one.spelling.lower().removeprefix("config.")
            self._spellings[one.spelling] = key = (aliases or {}).get(key, key)
            if (first := self.given.setdefault(key, one)).value != one.value and first is not one:
                raise SpecError.at(one.spelling, f"is another name for {first.spelling}, which has another value.")

    def read(self, key: str, kind: Any = Any) -> Any:
        """Return the file's value as a `kind`, or the peer's default."""
        if key not in self.given:
            return self.defaults.get(key)
        value = self.given[key].value
        if value is None and self.defaults.get(key) is None and key in self.defaults:
            return None
        return self.convert(key, value, kind)

    def convert(self, key: str, value: Any, kind: Any) -> Any:
        try:
            return _adapter(kind).validate_python(value)
        except ValidationError as error:
            raise self.error(key, word_error(error.errors()[0])) from None

    def error(self, key: str, message: str) -> SpecError:
        return SpecError.at(self.given[key].spelling if key in self.given else key, message)

    def write(self, path: str, value: Any, *keys: str, note: str = "") -> None:
        """Set a value that follows from these keys, or from their defaults."""
        self.values[path], self.sources[path] = value, keys
        self.explain(f"{path}: {shown(value)}" + (f" ({note})" if note else ""), *keys)

    def explain(self, note: str, *keys: str) -> None:
        """Count these keys as mapped."""
        for key in self.given.keys() & keys:
            fate, before = self.fates.get(key, (Fate.NO_EFFECT, ""))
            if fate is not Fate.UNSUPPORTED:
                self.fates[key] = Fate.MAPPED, f"{before}; {note}" if fate is Fate.MAPPED else note

    def copy(self, key: str, path: str, kind: Any = Any, note: str = "") -> Any:
        """Write a key's value as it is, unless the file leaves it out and it has no default."""
        if (value := self.read(key, kind)) is not None or key in self.given:
            self.write(path, value, key, note=note)
        return value

    def ignore(self, why: str, patterns: str) -> None:
        """Count the keys that match any of these words as without effect, unless they have a fate already."""
        for key in self.given.keys() - self.fates.keys():
            if _matcher(patterns).match(key):
                self.fates[key] = Fate.NO_EFFECT, why

    def refuse(self, why: str, *keys: str) -> None:
        self.fates |= dict.fromkeys(self.given.keys() & keys, (Fate.UNSUPPORTED, why))

    def allow_only(self, key: str, *allowed: Any) -> None:
        """Account for a key that cannot be changed here. The first of `allowed` is how things are."""
        if key not in self.given:
            return
        value = self.given[key].value
        switch = isinstance(allowed[0], bool) and isinstance(value, str)
        if (self.convert(key, value, bool) if switch else value) in allowed:
            self.fates[key] = Fate.NO_EFFECT, f"{shown(value)} is how it is here"
        else:
            self.refuse(f"only {shown(allowed[0])} is possible here, got {reprlib.repr(value)}", key)

    def choose(self, key: str, choices: Mapping[str, Any]) -> Any:
        """Return what a name stands for here. Refuse another name, and return what the default does."""
        known = {name.lower(): meaning for name, meaning in choices.items()}
        name = str(self.read(key)).strip().rpartition(".")[2]
        if name.lower() not in known:
            self.refuse(f"{reprlib.repr(name)} has no counterpart. These have: {', '.join(choices)}", key)
            name = str(self.defaults[key])
        return known[name.lower()]

    def include(self, other: "Draft") -> None:
        """Take in the keys of another point of a grid. One that is unsupported at any point is unsupported."""
        for key, one in other.given.items():
            fate = other.fates.get(key)
            if fate and (key not in self.given or fate[0] is Fate.UNSUPPORTED):
                self.fates[key] = fate
            self.given.setdefault(key, one)
        self._spellings |= other._spellings

    def account(self) -> list[Line]:
        def unknown(key: str) -> tuple[Fate, str]:
            near = nearest(key, self.defaults.keys() - {key})
            return Fate.UNSUPPORTED, "nothing here stands for it" + (f". Did you mean {near}?" if near else "")

        return [Line(spelt, *(self.fates.get(key) or unknown(key))) for spelt, key in self._spellings.items()]

    def spec(self) -> dict[str, Any]:
        document = nest(self.values)
        if document["env"].keys() == {"id"}:
            document["env"] = document["env"]["id"]
        return document

    def check(self) -> None:
        """Raise SpecError if the spec is not valid, under the keys that the user wrote where there are any."""

        def at_source(problem: Problem) -> Problem:
            paths = [path for path in self.sources if f"{problem.path}.".startswith(f"{path}.")]
            keys = [self.given[key].spelling for path in paths for key in self.sources[path] if key in self.given]
            return Problem(keys[0], f"as {problem.path} it {problem.message}") if keys else problem

        try:
            parse_spec(self.spec())
        except SpecError as error:
            raise SpecError(*map(at_source, error.problems)) from None
