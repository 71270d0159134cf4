"""Reports packed into arrays. A report is a row until its chunk is full, and the chunk then takes the rows' place."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from django.db import models
from numpy.typing import NDArray

from paceline_server.experiments.thinning import Points, thin

if TYPE_CHECKING:
    from paceline_server.experiments.models.runs import Run

T = TypeVar("T")

CHUNK_REPORTS = 1024
OUTLINE_POINTS = 16
PLACE = np.dtype([("seq", "<i8"), ("iteration", "<i8"), ("env_steps", "<i8"), ("updates", "<i8"), ("seconds", "<f8")])
ENTRY = np.dtype([("seq", "<u4"), ("value", "<f8")])
POINT = np.dtype([*PLACE.descr, ("value", "<f8")])
AXES: tuple[str, ...] = PLACE.names or ()
PLACES = ""
"""The key of the column that holds each report's `PLACE`. Every other column holds one metric's `ENTRY`s."""

Columns = dict[str, NDArray[np.void]]


class Chunk(models.Model):
    """One column of the reports from `number * CHUNK_REPORTS + 1` on."""

    pk = models.CompositePrimaryKey("run", "number", "key")
    run = models.ForeignKey("Run", on_delete=models.CASCADE, related_name="chunks", db_index=False)
    number = models.PositiveIntegerField()
    key = models.TextField()
    length = models.PositiveIntegerField()
    # Before `data`, because SQLite reads a row from the left.
    outline = models.BinaryField(help_text="The few points that draw like all, from afar.")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"chunk {self.number} of {self.key}"


def is_of_one_worker(metric: str) -> bool:
    """Whether it is one such as dispatch/learner_0/rows. There may be hundreds, each since the last report."""
    return metric.startswith("dispatch/") and metric.count("/") == 2


def placed(entries: Points, places: NDArray[np.void]) -> Points:
    """Return a metric's entries as `POINT`s."""
    points = np.empty(len(entries), POINT)
    own = places if len(entries) == len(places) else places[np.searchsorted(places["seq"], entries["seq"])]
    for axis in AXES:
        points[axis] = own[axis]
    points["value"] = entries["value"]
    return points


def write(run: "Run", number: int, columns: Columns) -> None:
    Chunk.objects.bulk_create(
        Chunk(
            run=run,
            number=number,
            key=key,
            length=len(column),
            outline=b"" if key == PLACES else placed(thin(column, OUTLINE_POINTS), columns[PLACES]).tobytes(),
            data=column.tobytes(),
        )
        for key, column in columns.items()
    )


def pack(run: "Run", after: int) -> None:
    """Pack each chunk that the reports after `after` have filled."""
    for number in range(after // CHUNK_REPORTS, run.seq // CHUNK_REPORTS):
        rows = run.reports.filter(seq__lte=(number + 1) * CHUNK_REPORTS)
        write(run, number, _as_columns(_listed(rows)))
        rows.delete()


def unpack(run: "Run", seq: int) -> None:
    """Drop the chunks that reach beyond report `seq`. Their reports up to it become rows again."""
    number = seq // CHUNK_REPORTS
    reports = _as_reports(_packed_columns(run, number * CHUNK_REPORTS + 1, seq))
    run.reports.bulk_create(run.reports.model(run=run, **report) for report in reports)
    run.chunks.filter(number__gte=number).delete()


def steadily(run: "Run", read: Callable[[int], T]) -> T:
    """Return `read(seq of the last packed report)`, and read again if reports were packed or unpacked meanwhile."""

    def packed() -> int:
        newest = run.chunks.order_by("-number").values_list("number", flat=True).first()
        return 0 if newest is None else (newest + 1) * CHUNK_REPORTS

    while True:
        before = packed()
        result = read(before)
        if packed() == before:
            return result


def read_reports(run: "Run", first: int, last: int) -> list[dict[str, Any]]:
    """Return the reports from `first` to `last`, with both."""
    if first > last:
        return []
    rows = run.reports.filter(seq__range=(first, last))
    if len(unpacked := _listed(rows)) > last - first:
        return unpacked
    return steadily(run, lambda _: _as_reports(_packed_columns(run, first, last)) + _listed(rows))


def read_columns(run: "Run", keys: Collection[str], first: int, last: int) -> Columns:
    """Return `PLACES`, and those of the metrics `keys` that any report from `first` to `last` has."""

    def read(packed: int) -> Columns:
        rows = _listed(run.reports.filter(seq__range=(first, last))) if last > packed else []
        return joined([_packed_columns(run, first, min(last, packed), keys), _as_columns(rows, keys)])

    return steadily(run, read)


def metric_names(run: "Run") -> list[str]:
    def read(packed: int) -> set[str]:
        names = set(run.chunks.values_list("key", flat=True).distinct())
        return names.union(*run.reports.values_list("metrics", flat=True))

    return sorted(steadily(run, read) - {PLACES})


def joined(parts: Iterable[Mapping[str, NDArray[np.void]]]) -> Columns:
    pieces = defaultdict(list)
    for part in parts:
        for key, column in part.items():
            pieces[key].append(column)
    # As bytes, because numpy would copy records field by field.
    return {key: np.frombuffer(bytearray().join(own), own[0].dtype) for key, own in pieces.items()}  # type: ignore[arg-type]


def _listed(rows: models.QuerySet) -> list[dict[str, Any]]:
    return list(rows.order_by("seq").values(*AXES, "metrics"))


def _packed_columns(run: "Run", first: int, last: int, keys: Collection[str] | None = None) -> Columns:
    blobs: dict[str, list[bytes]] = defaultdict(list, {PLACES: []})
    if first <= last:
        chunks = run.chunks.filter(number__range=((first - 1) // CHUNK_REPORTS, (last - 1) // CHUNK_REPORTS))
        chunks = chunks if keys is None else chunks.filter(key__in=[PLACES, *keys])
        for key, data in chunks.order_by("number").values_list("key", "data"):
            blobs[key].append(data)
    columns = {}
    for key, own in blobs.items():
        column = np.frombuffer(b"".join(own), PLACE if key == PLACES else ENTRY)
        start, end = np.searchsorted(column["seq"], [first, last + 1])
        if start < end or key == PLACES:
            columns[key] = column[start:end]
    return columns


def _as_columns(reports: list[dict[str, Any]], keys: Collection[str] | None = None) -> Columns:
    entries, wanted = defaultdict(list), None if keys is None else set(keys)
    for report in reports:
        for key, value in report["metrics"].items():
            if wanted is None or key in wanted:
                entries[key].append((report["seq"], math.nan if value is None else value))
    places = np.array([tuple(report[axis] for axis in AXES) for report in reports], PLACE)
    return {key: np.array(own, ENTRY) for key, own in entries.items()} | {PLACES: places}


def _as_reports(columns: Columns) -> list[dict[str, Any]]:
    reports: dict[int, dict[str, Any]] = {
        place[0]: dict(zip(AXES, place, strict=True), metrics={}) for place in columns[PLACES].tolist()
    }
    for key in sorted(columns.keys() - {PLACES}):
        for seq, value in columns[key].tolist():
            reports[seq]["metrics"][key] = None if math.isnan(value) else value
    return list(reports.values())
