"""The topic of scores: many assets' rows in one message, as a line of JSON and then raw columns."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_ad.messages import descriptions
from stream_ad.messages.envelope import Unreadable, Versioned
from stream_ad.results import HealthReview, Scores, Status

MESSAGE_BYTES = 900_000

# In order of appearance: each column's little-endian type, and what its second axis counts.
_COLUMNS = {
    "times_ms": ("<i8", None),
    "actual": ("<f8", "sensor"),
    "expected": ("<f8", "sensor"),
    "owner": ("<u4", None),
    "progress": ("<f4", None),
    "score": ("<f4", None),
    "learners": ("<f4", "learner"),
    "shares": ("<f4", "sensor"),
    "ranking": ("<i2", "rank"),
    "status": ("u1", None),
    "mode": ("i1", None),
    "alarm": ("?", None),
    "change": ("?", None),
}
_SET_ASIDE = [status for status in Status if status.set_aside]


class _ScoresHeader(Versioned):
    """The line of JSON, which names the assets and gives the columns their shapes."""

    rows: int
    late_rows: int = 0  # in a message of late rows, which has no `rows`, so that no reader takes them for scored ones
    ranks: int  # the width of `ranking`
    learners: tuple[str, ...]
    layouts: list[tuple[str, ...]]  # the distinct lists of sensors, all of one length
    assets: list[str]
    layout: list[int]  # [asset]: index into `layouts`
    descriptions: tuple[str, ...] = ()  # the distinct tables, as JSON; absent if no sensor is described
    description: tuple[int, ...] = ()  # [asset]: index into `descriptions`
    reviews: tuple[HealthReview, ...] = ()  # those made at one of the rows; absent if there are none

    def encode(self) -> bytes:
        absent = set() if self.descriptions else {"descriptions", "description"}
        if not self.late_rows:
            absent.add("late_rows")
        if not self.reviews:
            absent.add("reviews")
        return self.model_dump_json(exclude=absent).encode()

    @property
    def row_count(self) -> int:
        return self.rows or self.late_rows


def encode(scores: Scores, rows: NDArray[np.intp] | None = None) -> Iterator[bytes]:
    """Messages for `rows` of the scores, or for all.

    Late rows follow in messages of their own, for the trends. Other rows that were set aside are left out.
    """
    rows = np.arange(len(scores.owner)) if rows is None else rows
    statuses = scores.status[rows]
    yield from _encode_evenly(scores, rows[~np.isin(statuses, _SET_ASIDE)])
    yield from _encode_evenly(scores, rows[statuses == Status.late.value])


def _encode_evenly(scores: Scores, rows: NDArray[np.intp]) -> Iterator[bytes]:
    """Messages of about equal size for these rows, of which all are late or none is."""
    if not len(rows):
        return
    row_bytes = sum(getattr(scores, name)[0].nbytes for name in _COLUMNS)
    message_count = min(math.ceil(len(rows) * row_bytes / MESSAGE_BYTES), len(rows))
    for part in np.array_split(rows, message_count):
        yield from _encode_rows(scores, part)


def _encode_rows(scores: Scores, rows: NDArray[np.intp]) -> Iterator[bytes]:
    """One message of these rows. If its header makes it too large, each half is encoded by itself.

    A single row that its descriptions would make too large goes without them.
    """
    present, renumbered_owner = np.unique(scores.owner[rows], return_inverse=True)  # only assets that have rows here
    layouts: dict[tuple[str, ...], int] = {}
    layout = [layouts.setdefault(scores.sensors[index], len(layouts)) for index in present.tolist()]
    assets = [scores.assets[index] for index in present.tolist()]
    tables, table_of_asset = descriptions.pack(scores.described, assets)
    are_late = scores.status[rows[0]] == Status.late.value
    header = _ScoresHeader.model_construct(
        rows=0 if are_late else len(rows),
        late_rows=len(rows) if are_late else 0,
        ranks=scores.ranking.shape[1],
        learners=scores.learner_names,
        layouts=list(layouts),
        assets=assets,
        layout=layout,
        descriptions=tables,
        description=table_of_asset,
        reviews=() if are_late else _reviews_at(scores, rows),
    ).encode()
    padding = b" " * (-(len(header) + 1) % 8)  # keeps the columns aligned
    columns = (
        (renumbered_owner if name == "owner" else getattr(scores, name)[rows]).astype(dtype, copy=False).tobytes()
        for name, (dtype, _) in _COLUMNS.items()
    )
    value = b"".join([header, padding, b"\n", *columns])
    if len(value) <= MESSAGE_BYTES:
        yield value
    elif len(rows) > 1:
        for half in np.array_split(rows, 2):
            yield from _encode_rows(scores, half)
    elif tables:
        yield from _encode_rows(replace(scores, described={}), rows)
    else:
        yield value


def _reviews_at(scores: Scores, rows: NDArray[np.intp]) -> tuple[HealthReview, ...]:
    """The reviews that were made at one of these rows. Each travels with its row, and so just as often."""
    if not scores.reviews:
        return ()
    rows = rows[np.isin(scores.times_ms[rows], [review.time_ms for review in scores.reviews])]
    assets = [scores.assets[owner] for owner in scores.owner[rows].tolist()]
    present = set(zip(assets, scores.times_ms[rows].tolist(), strict=True))
    return tuple(review for review in scores.reviews if (review.asset, review.time_ms) in present)


def decode(value: bytes | None) -> Scores:
    """The scores in a message, as read-only views of its bytes.

    Each asset has one or more adjacent rows. Either all rows have the status `late`, or none has.
    """
    value = value or b""
    header_bytes = value.find(b"\n") + 1
    header = _ScoresHeader.decode(value[:header_bytes])
    try:
        columns = _read_columns(value, header_bytes, header)
        sensors = [header.layouts[index] for index in header.layout]
        described = descriptions.unpack(header.descriptions, header.description, header.assets)
        if not _columns_match(columns, header):
            raise ValueError("its columns do not match its header")
    except (ValueError, IndexError, OverflowError) as error:
        raise Unreadable("format", f"a damaged message of scores: {error}") from error
    source = np.arange(header.row_count)
    return Scores(
        header.assets, sensors, header.learners, source=source, described=described, reviews=header.reviews, **columns
    )


def _read_columns(value: bytes, start: int, header: _ScoresHeader) -> dict[str, NDArray[Any]]:
    widths = {"sensor": len(header.layouts[0]), "learner": len(header.learners), "rank": header.ranks}
    columns = {}
    for name, (dtype, axis) in _COLUMNS.items():
        shape = (header.row_count, widths[axis]) if axis else (header.row_count,)
        columns[name] = np.frombuffer(value, dtype, count=math.prod(shape), offset=start).reshape(shape)
        start += columns[name].nbytes
    columns["owner"] = columns["owner"].astype(np.intp)
    return columns


def _columns_match(columns: dict[str, NDArray[Any]], header: _ScoresHeader) -> bool:
    """Whether every index in the columns points at an asset, a status or a sensor that exists."""
    sensor_count = len(header.layouts[0])
    ranking = columns["ranking"]
    return bool(
        columns["owner"].max() < len(header.assets) == len(header.layout)
        and columns["status"].max() <= max(Status)
        and -1 <= ranking.min(initial=0) <= ranking.max(initial=0) < max(sensor_count, 1)
        and all(len(layout) == sensor_count for layout in header.layouts)
    )
