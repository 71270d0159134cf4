"""The interface between a buffer and its middleware."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from paceline.data import arrays
from paceline.data.ledger import Ledger

if TYPE_CHECKING:
    from paceline.data.buffer import Buffer

BLANK = -1
"""In place of a slot or an index: a row of padding that holds nothing."""
NO_SLOTS = np.empty(0, np.intp)
_FLOAT = np.dtype(np.float64)


@dataclass(slots=True)
class Write:
    """Rows on their way into a buffer, or a change to rows that are there."""

    count: int
    data: Any
    """A list in a `DequeBuffer`, a dict of columns in a `ColumnBuffer`; None if only meta is written."""
    meta: dict[str, np.ndarray]
    new: bool

    def numbers(self, key: str) -> np.ndarray | None:
        """Return the meta under `key` as float64, or None if there is none. A row without it raises a ValueError."""
        values = self.meta.get(key)
        if values is None or (values.dtype == _FLOAT and values.ndim == 1):
            return values
        try:
            if values.dtype == object:
                return np.array([v if type(v) is float else float(arrays.to_numpy(v).item()) for v in values])
            return values.astype(_FLOAT).reshape(self.count)
        except (TypeError, ValueError):
            raise ValueError(f"meta {key!r} must be one number for each row") from None

    def field(self, key: str) -> np.ndarray | None:
        """Return the payload's own entry under `key` for each row, with None for a row that has none."""
        if isinstance(self.data, (dict, Mapping)):
            return arrays.to_numpy(self.data[key]) if key in self.data else None
        found = [row.get(key) if isinstance(row, Mapping) else None for row in self.data or ()]
        return arrays.object_array(found) if any(value is not None for value in found) else None


class Draw:
    """One call of `sample`, as it passes through the phases."""

    __slots__ = ("_ledger", "chosen", "data", "groups", "meta", "options", "ranks", "replace", "size", "slots")

    def __init__(self, ledger: Ledger, size: int, replace: bool, options: dict[str, Any]) -> None:
        self._ledger = ledger
        self.size = size
        self.replace = replace
        self.options = options
        """The keywords of `sample` that are meant for middleware, and `groupby`."""
        self.ranks: range | np.ndarray = range(0)
        """The rows that may be drawn, counted from the oldest."""
        self.groups: list[np.ndarray] | None = None
        """With `groupby`, the slots of each group: the candidates before the draw, the chosen ones after it."""
        self.chosen: list[np.ndarray] = []
        """The chosen groups as they were before they were cut or padded."""
        self.slots = NO_SLOTS
        """The drawn rows, without blanks. `data` and `meta` follow this order."""
        self.data: Any = None
        self.meta: dict[str, np.ndarray] = {}

    @property
    def narrowed(self) -> bool:
        return len(self.ranks) < self._ledger.count

    def candidates(self) -> np.ndarray:
        """Return the slots that may be drawn, oldest first."""
        return self._ledger.ordered(self.ranks)

    def keep(self, which: slice | np.ndarray) -> None:
        """Narrow the candidates to a slice of them, or to those that a mask marks."""
        self.ranks = self.ranks[which] if isinstance(which, slice) else np.asarray(self.ranks, np.intp)[which]


class Middleware:
    """A rule about which rows a buffer keeps and draws. Override only the hooks that you need.

    Hooks work on *slots*: numbers below the buffer's capacity, with which they can index arrays of their own.
    `admit`, `written` and `removed` see the changes made through any view. The others serve only their own buffer.
    """

    buffer: "Buffer"
    keywords: ClassVar[tuple[str, ...]] = ()
    """Extra keywords that `sample` accepts, and passes on in `draw.options`."""
    emits: ClassVar[tuple[str, ...]] = ()
    """Meta keys that `emit` works out for each sample. `update` ignores them."""
    needs_groups: ClassVar[bool] = False
    rule = ""
    """What it does with its settings, as a sentence for the dashboard."""
    evicted = 0
    """Rows that it has removed so far."""

    @property
    def name(self) -> str:
        return type(self).__name__

    def reset(self) -> None:
        """Set up for an empty buffer. Rows that it has already then pass through `admit` and `written`."""

    def admit(self, write: Write) -> None:
        """Refuse a write by raising, or replace its `data` or entries of its `meta`. Change nothing else."""

    def written(self, slots: np.ndarray, write: Write) -> None:
        """Take note of a write. If it is `new`, the rows that were in these slots are gone."""

    def removed(self, slots: np.ndarray) -> None:
        """Take note that these slots are now empty."""

    def expire(self, draw: Draw) -> None:
        """Call `buffer.evict` for rows that must never be drawn again."""

    def narrow(self, draw: Draw) -> None:
        """Call `draw.keep` to leave rows out of this draw."""

    def choose(self, draw: Draw) -> np.ndarray:
        """Return `draw.size` slots, or as many positions in `draw.groups`. Only one middleware may override this."""
        raise NotImplementedError

    def reshape(self, groups: list[np.ndarray]) -> list[np.ndarray]:
        """Cut or pad the chosen groups."""
        return groups

    def emit(self, draw: Draw) -> None:
        """Add to `draw.meta`, or replace `draw.data`."""

    def consumed(self, slots: np.ndarray) -> None:
        """Take note that these rows were handed out. A row drawn twice is listed twice."""

    def stats(self) -> dict[str, float]:
        return {}

    def drawable(self, count: int) -> int:
        """Return how many of the buffer's `count` rows `narrow` leaves in a draw."""
        return count

    def foremost(self, count: int) -> np.ndarray:
        """Return the slots of up to `count` rows of the highest `priority`, highest first, if it keeps priorities."""
        return NO_SLOTS

    def measures(self, slots: np.ndarray) -> dict[str, np.ndarray]:
        """Return a number for each of these rows, under the name of the histogram to make of them."""
        return {}

    def state_dict(self) -> dict[str, Any]:
        """Return what cannot be worked out again from the rows and their meta."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take back `state_dict`, after `reset` and after the saved rows have been written."""


class Stack:
    """Middleware in the order of `use`, with a list for each hook of only those that override it."""

    def __init__(self, members: tuple[Middleware, ...] = ()) -> None:
        self.members = members
        self.keywords = {"train_iter_sample_data"}.union(*(member.keywords for member in members))
        self.emits = set[str]().union(*(member.emits for member in members))
        self.needing_groups = [member.name for member in members if member.needs_groups]
        self.admit, self.written, self.removed = map(self._hooks, ("admit", "written", "removed"))
        self.expire, self.narrow, self.choose = map(self._hooks, ("expire", "narrow", "choose"))
        # The first middleware is outermost: first to see rows on their way in, last on their way out.
        self.reshape, self.emit, self.consumed = (self._hooks(name)[::-1] for name in ("reshape", "emit", "consumed"))

    def _hooks(self, name: str) -> list[Any]:
        return [getattr(m, name) for m in self.members if getattr(type(m), name) is not getattr(Middleware, name)]
