"""A table of timesteps: a dict of columns that knows about rows, sequences and episodes."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from functools import cached_property
from itertools import pairwise, repeat
from typing import Any, Self

import numpy as np

from paceline.data import arrays, compression
from paceline.data.column_names import ColumnNames
from paceline.data.columnwise import TensorInTransit, concat_columns, iterate_rows, select

_column = dict.__getitem__  # Reads that the batch makes for itself do not count as access.
_MAY_HOLD_LISTS = frozenset({list, dict, tuple})


class SampleBatch(dict, ColumnNames):
    """Columns of equal length: arrays, tensors, or dicts and tuples of them. Other values are constants.

    The batch keeps the very arrays it is given, and turns lists into arrays. With a `seq_lens` column the rows
    form sequences, and `state_in_*` columns have one entry per sequence.
    """

    padded_to = 0
    """The rows that each sequence takes after `right_zero_pad`, or 0."""

    def __init__(self, columns: Any = (), /, **more: Any) -> None:
        dict.__init__(self, columns, **more)
        if not _MAY_HOLD_LISTS.isdisjoint(map(type, self.values())):
            self.update({key: arrays.map_leaves(_as_column, value) for key, value in self.items()})
        if type(columns) is not dict and isinstance(columns, SampleBatch):
            self.padded_to = columns.padded_to

    @classmethod
    def wrap(cls, columns: Any, padded_to: int = 0) -> Self:
        """Make a batch of columns that are arrays already, without looking at them."""
        batch = dict.__new__(cls)
        dict.update(batch, columns)
        if padded_to:
            batch.padded_to = padded_to
        return batch

    @cached_property
    def accessed_keys(self) -> set[str]:
        return set()

    @cached_property
    def added_keys(self) -> set[str]:
        return set()

    @cached_property
    def deleted_keys(self) -> set[str]:
        return set()

    def __getitem__(self, key: Any) -> Any:
        if type(key) is slice:
            return self._slice(key)
        column = _column(self, key)
        try:
            self.__dict__["accessed_keys"].add(key)
        except KeyError:
            self.accessed_keys = {key}
        return column

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __setitem__(self, key: str, value: Any) -> None:
        if key not in self:
            self.added_keys.add(key)
        dict.__setitem__(self, key, arrays.map_leaves(_as_column, value))

    def __delitem__(self, key: str) -> None:
        dict.__delitem__(self, key)
        self.deleted_keys.add(key)

    def columns(self, keys: Iterable[str]) -> list[Any]:
        return [self[key] for key in keys]

    def __len__(self) -> int:
        """Count timesteps, without padding."""
        if self.SEQ_LENS in self:
            return int(self._lengths().sum())
        for column in self.values():
            if type(column) is np.ndarray and column.ndim:
                return len(column)
        return next((len(leaf) for _, leaf in arrays.leaves(self) if arrays.has_rows(leaf)), 0)

    @property
    def count(self) -> int:
        return len(self)

    @property
    def zero_padded(self) -> bool:
        return self.padded_to > 0 and self.SEQ_LENS in self

    @property
    def max_seq_len(self) -> int | None:
        return (self.padded_to or int(self._lengths().max(initial=0))) if self.SEQ_LENS in self else None

    def size_bytes(self) -> int:
        return sum(compression.stored_bytes(leaf) for _, leaf in arrays.leaves(self))

    def validate(self) -> Self:
        """Raise a ValueError that names the first column of the wrong length."""
        rows = sequences = len(self)
        if self.SEQ_LENS in self:
            lengths = self._lengths()
            if lengths.ndim != 1 or (lengths.size and (lengths.dtype.kind not in "iu" or lengths.min() < 1)):
                raise ValueError(f"seq_lens must be a list of positive integers, not {lengths}")
            rows, sequences = int(self._widths().sum()), len(lengths)
        for path, leaf in arrays.leaves(self):
            expected = sequences if self._per_sequence(path[0]) else rows
            if arrays.has_rows(leaf) and len(leaf) != expected:
                raise ValueError(f"column {arrays.path_name(path)!r} has {len(leaf)} rows, but needs {expected}")
        return self

    def copy(self, shallow: bool = False) -> Self:
        """Return a batch with its own dicts and, unless `shallow`, its own arrays."""
        return self.wrap(arrays.map_leaves((lambda leaf: leaf) if shallow else _copied, self), self.padded_to)

    def slice(self, start: int | None, end: int | None) -> Self:
        """Return `batch[start:end]`: a view, whose ends move down to the start of a sequence."""
        return self[start:end]

    def take(self, indices: Any) -> Self:
        """Copy these rows. In a batch of sequences they must make up whole sequences."""
        rows = _positions(indices, self._stored_rows())
        if self.SEQ_LENS not in self:
            return self.wrap(select(self, rows))
        starts, widths = self._bounds()[:-1], self._widths()
        sequences = starts.searchsorted(rows[np.isin(rows, starts)])
        if not np.array_equal(rows, arrays.runs(starts[sequences], widths[sequences])):
            raise ValueError("these rows would cut a sequence. Use take_sequences(), or drop seq_lens.")
        return self._select_sequences(rows, sequences)

    def take_sequences(self, indices: Any) -> Self:
        """Copy these sequences, with their states."""
        sequences = _positions(indices, len(self._lengths()))
        rows = arrays.runs(self._bounds()[:-1][sequences], self._widths()[sequences])
        return self._select_sequences(rows, sequences)

    def shuffle(self, rng: np.random.Generator | int | None = None) -> Self:
        """Reorder the rows, or whole sequences. The arrays are replaced, so other views keep their order."""
        self.update(self._shuffled(np.random.default_rng(rng)))
        return self

    def minibatches(self, size: int, rng: np.random.Generator | None = None) -> Iterator[Self]:
        """Yield every row once, in batches of `size` rows, shuffled if `rng` is given. The last may be smaller.

        Sequences stay whole: a minibatch takes as many as fit in `size` rows, and at least one.
        """
        if size < 1:
            raise ValueError(f"a minibatch needs at least 1 row, not {size}")
        batch = self if rng is None else self._shuffled(rng)
        if self.SEQ_LENS not in self:
            yield from (batch[start : start + size] for start in range(0, len(self), size))
            return
        bounds, first = batch._bounds(), 0
        while first < len(bounds) - 1:
            last = max(first + 1, int(bounds.searchsorted(bounds[first] + size, "right")) - 1)
            yield batch._select_sequences(slice(bounds[first], bounds[last]), slice(first, last))
            first = last

    def timeslices(self, size: int | None = None, num_slices: int | None = None) -> list[Self]:
        """Cut the batch, in order, into views of `size` rows or into `num_slices` views of near-equal length."""
        if size is not None and num_slices is None:
            return list(self.minibatches(size))
        if size is not None or num_slices is None or num_slices < 1:
            raise ValueError("timeslices needs either a size or a positive num_slices")
        rows = self._stored_rows()
        return [self[rows * part // num_slices : rows * (part + 1) // num_slices] for part in range(num_slices)]

    def split_by_episode(self, key: str | None = None) -> list[Self]:
        """Return a view of each run of one `eps_id` (or `key`). Without ids, cut after each episode's last step."""
        flags = [name for name in (self.TERMINATEDS, self.TRUNCATEDS, self.DONES) if name in self]
        if key is None and self.EPS_ID in self:
            key = self.EPS_ID
        if key is None and not flags:
            raise KeyError("split_by_episode needs an eps_id, terminateds, truncateds or dones column")
        steps = self._timesteps()
        if key is None or key in flags:
            ends = np.any([arrays.to_numpy(_column(self, name))[steps] for name in ([key] if key else flags)], 0)[:-1]
        else:
            ids = arrays.to_numpy(_column(self, key))[steps]
            ends = ids[1:] != ids[:-1]
        cuts = steps[1:][ends]
        if self.SEQ_LENS in self and not np.isin(cuts, self._bounds()).all():
            raise ValueError("an episode ends inside a sequence, so the batch cannot be split by episode")
        return [self[start:stop] for start, stop in pairwise([0, *cuts.tolist(), None])] if len(steps) else []

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield each timestep as a dict. A row of a sequence has `seq_lens` [1] and that sequence's first state."""
        batch, count = self, len(self)
        if self.SEQ_LENS in self:
            lengths = self._lengths()
            steps = self._timesteps() if self.padded_to else slice(None)
            batch = self._select_sequences(steps, np.arange(len(lengths)).repeat(lengths))
            batch[self.SEQ_LENS] = np.ones((count, 1), lengths.dtype)
        return iterate_rows(batch, count) if count else iter(())

    def concat(self, other: "SampleBatch") -> Self:
        return self.concat_samples([self, other])

    @classmethod
    def concat_samples(cls, batches: Iterable["SampleBatch"]) -> Self:
        """Join batches that have the same columns. Batches with no columns at all are skipped."""
        batches = list(batches)
        if {} in batches:
            batches = list(filter(dict.__len__, batches))
        if not batches:
            return cls()
        widths = set(map(getattr, batches, repeat("padded_to"), repeat(0))) if cls.SEQ_LENS in batches[0] else {0}
        if len(widths) > 1:
            raise ValueError(f"cannot concatenate batches padded to different lengths: {sorted(widths)}")
        return cls.wrap(concat_columns(batches), widths.pop())

    def right_zero_pad(self, max_seq_len: int) -> Self:
        """Give every sequence `max_seq_len` rows, in place. States and `seq_lens` stay as they are."""
        lengths = self.validate()._lengths()
        if max_seq_len < lengths.max(initial=1):
            raise ValueError(f"cannot pad to {max_seq_len} rows: the longest sequence has {lengths.max(initial=1)}")
        source = self._select_sequences(self._timesteps(), slice(None)) if self.padded_to else self
        total = len(lengths) * max_seq_len
        targets = arrays.runs(np.arange(0, total, max_seq_len), lengths)

        def pad(leaf: Any) -> Any:
            if compression.is_compressed(leaf):
                raise ValueError("cannot pad a compressed column. Call decompress_if_needed() first.")
            return arrays.spread(leaf, targets, total) if arrays.has_rows(leaf) else leaf

        self.update(arrays.map_leaves(pad, {k: v for k, v in source.items() if not self._per_sequence(k)}))
        self.padded_to = max_seq_len
        return self

    def compress(self, bulk: bool = False, columns: Iterable[str] = ("obs", "new_obs")) -> Self:
        """Compress these columns in place: whole if `bulk`, else row by row, so that they can still be sliced."""
        return self._convert(lambda leaf: compression.compress(leaf, bulk), columns)

    def decompress_if_needed(self, columns: Iterable[str] | None = None) -> Self:
        return self._convert(compression.decompress, self.keys() if columns is None else columns)

    def to_device(self, device: Any) -> Self:
        """Turn every numeric column into a tensor on `device`, in place."""

        def move(leaf: Any) -> Any:
            numeric = arrays.is_tensor(leaf) or (isinstance(leaf, np.ndarray) and leaf.dtype.kind in "biufc")
            return arrays.to_tensor(leaf, device) if numeric else leaf

        return self._convert(move, self.keys())

    def to_numpy(self) -> Self:
        """Turn every tensor into an array, in place. Half precision becomes float32."""
        return self._convert(lambda leaf: arrays.to_numpy(leaf) if arrays.is_tensor(leaf) else leaf, self.keys())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).wrap, (arrays.map_leaves(TensorInTransit.of, self), self.padded_to)

    def __copy__(self) -> Self:
        return self.copy(shallow=True)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    def __repr__(self) -> str:
        return f"SampleBatch({len(self)} rows: {', '.join(map(str, self))})"

    def _convert(self, function: Callable[[Any], Any], keys: Iterable[str]) -> Self:
        self.update({key: arrays.map_leaves(function, _column(self, key)) for key in keys if key in self})
        return self

    def _per_sequence(self, key: Any) -> bool:
        return key == self.SEQ_LENS or str(key).startswith("state_in_")

    def _lengths(self) -> np.ndarray:
        if self.SEQ_LENS not in self:
            raise ValueError("the batch has no seq_lens column, so it has no sequences")
        lengths = arrays.to_numpy(_column(self, self.SEQ_LENS))
        return lengths if lengths.size else lengths.astype(np.int64)

    def _widths(self) -> np.ndarray:
        """Return the rows that each sequence takes, with its padding."""
        lengths = self._lengths()
        return np.full(len(lengths), self.padded_to) if self.padded_to else lengths

    def _bounds(self) -> np.ndarray:
        """Return the first row of each sequence, and then the end of the last."""
        widths = self._widths()
        bounds = np.zeros(len(widths) + 1, np.int64)
        widths.cumsum(out=bounds[1:])
        return bounds

    def _stored_rows(self) -> int:
        return len(self._lengths()) * self.padded_to if self.zero_padded else len(self)

    def _timesteps(self) -> np.ndarray:
        """Return the rows that are not padding."""
        return arrays.runs(self._bounds()[:-1], self._lengths()) if self.zero_padded else np.arange(len(self))

    def _slice(self, rows: Any) -> Self:
        if self.SEQ_LENS not in self:
            return self.wrap(select(self, rows))
        bounds = self._bounds()
        start, stop, step = rows.indices(bounds[-1])
        if step != 1:
            raise ValueError("a slice with a step would cut sequences. Use take_sequences(), or drop seq_lens.")
        first, last = (bounds.searchsorted((start, stop), "right") - 1).tolist()
        return self._select_sequences(slice(bounds[first], bounds[last]), slice(first, last))

    def _select_sequences(self, rows: Any, sequences: Any) -> Self:
        columns = {key: select(value, sequences if self._per_sequence(key) else rows) for key, value in self.items()}
        return self.wrap(columns, self.padded_to)

    def _shuffled(self, rng: np.random.Generator) -> Self:
        if self.SEQ_LENS in self:
            return self.take_sequences(rng.permutation(len(self._lengths())))
        return self.take(rng.permutation(len(self)))


def _as_column(leaf: Any) -> Any:
    return arrays.from_list(leaf) if isinstance(leaf, list) else leaf


def _copied(leaf: Any) -> Any:
    return leaf.clone() if arrays.is_tensor(leaf) else deepcopy(leaf)


def _positions(indices: Any, count: int) -> np.ndarray:
    """Return row numbers, given as such or as a mask."""
    positions = arrays.to_numpy(indices)
    if positions.dtype == bool:
        return np.arange(count)[positions]
    return positions if positions.size else positions.astype(np.intp)
