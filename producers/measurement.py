"""A measurement of InfluxDB as a recording."""

import math
from collections.abc import Iterator
from typing import Any

from producers.batch import number
from producers.payloads.naming import Dialect
from producers.span import Span
from producers.tally import Tally
from stream_ad.aligning.aligner import Aligner
from stream_ad.aligning.tags import Tag
from stream_ad.errors import StreamAdError
from stream_ad.readings import Readings
from stream_ad.settings import Settings
from stream_ad.storage.influx_server import InfluxServer, quoted

PAGE_POINTS = 10_000
PAGE_MS = 86_400_000  # InfluxDB 3 refuses a query that spans a few days of data


def read_measurement(server: InfluxServer, name: str, span: Span, settings: Settings) -> Iterator[Readings]:
    """Assets and sensors are named as a live producer names the same points, so that they can prime it.

    Unless `aligner.period_s` is set, every time at which an asset has a point gives a row.
    """
    tag_keys = {key for series in server.query(f"SHOW TAG KEYS FROM {quoted(name)}") for key, *_ in series["values"]}
    dialect = Dialect(settings.recording.asset_column or "asset", ())
    aligner = Aligner(settings.aligner, settings.limits, default_period_s=0.001)
    numeric: set[Tag] = set()
    empty = True
    for columns, points in _pages(server, name, span):
        empty = False
        codes: dict[Tag, int] = {}
        values = []
        for time_ms, *cells in points:
            filled = {column: cell for column, cell in zip(columns[1:], cells, strict=True) if cell is not None}
            tags = {key: filled.pop(key) for key in tag_keys & filled.keys()}
            for tag, cell, _, good in dialect.metric(name, tags, filled, None):
                if (value := number(cell)) is not None:
                    numeric.add(tag)
                if tag in numeric:
                    code = codes.setdefault(tag, len(codes))
                    values.append((code, time_ms, value if good and value is not None else math.nan))
        if values:
            aligner.add(list(codes), *zip(*values, strict=True))
        yield from aligner.rows()
    if empty:
        raise StreamAdError(f"InfluxDB at {settings.influx.url} has no points of {name!r} in that database and range")
    yield from aligner.finish()
    tally = Tally()
    for reason, count in aligner.left_out.items():
        tally.note(f"left out values {reason}", aligner.examples[reason], count)


def _pages(server: InfluxServer, name: str, span: Span) -> Iterator[tuple[list[str], list[list[Any]]]]:
    """Column names and points, in time order. A page never ends within a millisecond."""
    start_ms, length_ms, limit = span.start_ms, PAGE_MS, PAGE_POINTS
    while start_ms < span.end_ms:
        end_ms = min(start_ms + length_ms, span.end_ms)
        during = f"time >= {start_ms * 10**6} AND time < {end_ms * 10**6}"
        found = server.query(f"SELECT * FROM {quoted(name)} WHERE {during} ORDER BY time LIMIT {limit}")
        if not found:
            start_ms, length_ms = end_ms, 2 * length_ms  # to cross empty years in a few steps
            continue
        points = found[0]["values"]
        if len(points) >= limit or found[0].get("partial"):
            end_ms = points[-1][0]
            if points[0][0] == end_ms:
                if len(points) < limit:
                    raise StreamAdError(f"{name!r} has more points in one millisecond than InfluxDB's max-row-limit")
                limit *= 2
                continue
            points = [point for point in points if point[0] < end_ms]
        yield found[0]["columns"], points
        start_ms, length_ms = end_ms, PAGE_MS
