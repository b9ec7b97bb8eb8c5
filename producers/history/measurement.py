"""Reads a measurement of InfluxDB as a recording."""

import math
from collections.abc import Iterator
from typing import Any

from producers.log import RecurringWarnings
from producers.payloads.dialect import PayloadDialect, tag_warning
from producers.values import as_number
from stream_ad.aligning.aligner import Aligner
from stream_ad.aligning.state_tags import StateTags
from stream_ad.aligning.tag_values import TagValueColumns
from stream_ad.aligning.tags import Tag
from stream_ad.errors import StreamAdError
from stream_ad.readings import Readings
from stream_ad.recordings.exclusions import Exclusions
from stream_ad.recordings.names import fold_name
from stream_ad.settings import Settings
from stream_ad.settings.recording import RecordingSettings
from stream_ad.storage.influx_server import InfluxServer, QueryTooLong, quoted
from stream_ad.storage.paging import SHORTEST_PAGE_MS
from stream_ad.time_span import TimeSpan

PAGE_POINTS = 10_000
PAGE_MS = 86_400_000  # InfluxDB 3 refuses a query that spans a few days of data


def read_measurement(
    server: InfluxServer, name: str, span: TimeSpan, settings: Settings, labels: str | None = None
) -> Iterator[Readings]:
    """The points in `span`, aligned into rows. Of the ignored fields, only `labels` is kept.

    Assets and sensors are named as a live producer names the same points, so that the rows can prime live assets.
    Unless `aligner.period_s` is set, every time at which an asset has a point gives a row.
    """
    # With no period, InfluxDB 3 answers this from its catalogue, and touches no file.
    tag_keys = {key for series in server.query(f"SHOW TAG KEYS FROM {quoted(name)}") for key, *_ in series["values"]}
    warnings = RecurringWarnings()
    dialect = _dialect(settings.recording, warnings)
    ignored = tuple(each for each in settings.recording.ignore if fold_name(each) != fold_name(labels or ""))
    is_ignored = Exclusions(RecordingSettings(ignore=ignored)).ignores
    aligner = Aligner(settings.aligner, settings.limits, default_period_s=0.001, is_ignored=is_ignored)
    numeric_tags: set[Tag] = set()  # text from these is a missing value, and any other tag of text is no sensor
    states = StateTags(settings)
    has_points = False
    for columns, points in _pages(server, name, span):
        has_points = True
        tag_values = TagValueColumns()
        for time_ms, *cells in points:
            fields = {column: cell for column, cell in zip(columns[1:], cells, strict=True) if cell is not None}
            influx_tags = {key: fields.pop(key) for key in tag_keys & fields.keys()}
            for item in dialect.read_point(name, influx_tags, fields, time=None):
                value = as_number(item.value)
                if value is None and isinstance(item.value, str) and states.has_tag(item.tag):
                    value = states.coded(item.value)
                if value is not None:
                    numeric_tags.add(item.tag)
                if item.tag in numeric_tags:
                    tag_values.append(item.tag, time_ms, value if item.good and value is not None else math.nan)
        tag_values.add_to(aligner)
        yield from map(states.spelt_out, aligner.rows())
    if not has_points:
        raise StreamAdError(f"InfluxDB at {settings.influx.url} has no points of {name!r} in that database and range")
    yield from map(states.spelt_out, aligner.finish())
    for reason, count in aligner.left_out.items():
        warnings.warn(f"left out values {reason}", aligner.examples[reason], count)


def _dialect(settings: RecordingSettings, warnings: RecurringWarnings) -> PayloadDialect:
    def warn_of_tag(key: str, series: str) -> None:
        warnings.warn(tag_warning(key, "recording.ignore_tags"), series)

    has_chosen = "ignore_tags" in settings.model_fields_set
    return PayloadDialect(
        str(settings.asset_column or "asset"), (), settings.ignore_tags, None if has_chosen else warn_of_tag
    )


def _pages(server: InfluxServer, name: str, span: TimeSpan) -> Iterator[tuple[list[str], list[list[Any]]]]:
    """The column names and points of each page, in time order. A page never ends within a millisecond."""
    start_ms = span.start_ms
    length_ms = PAGE_MS
    limit = PAGE_POINTS
    while start_ms < span.end_ms:
        end_ms = min(start_ms + length_ms, span.end_ms)
        during = f"time >= {start_ms * 10**6} AND time < {end_ms * 10**6}"
        try:
            found = server.query(f"SELECT * FROM {quoted(name)} WHERE {during} ORDER BY time LIMIT {limit}")
        except QueryTooLong:
            if end_ms - start_ms < SHORTEST_PAGE_MS:
                raise
            length_ms = (end_ms - start_ms) // 2
            continue
        if not found:
            start_ms = end_ms
            length_ms *= 2  # to cross empty years in a few steps
            continue
        points = found[0]["values"]
        if len(points) >= limit or found[0].get("partial"):
            # The answer was cut short, perhaps within its last millisecond, so the next page begins with that.
            end_ms = points[-1][0]
            if points[0][0] == end_ms:
                if len(points) < limit:
                    raise StreamAdError(f"{name!r} has more points in one millisecond than InfluxDB's max-row-limit")
                limit *= 2
                continue
            points = [point for point in points if point[0] < end_ms]
        yield found[0]["columns"], points
        start_ms = end_ms
        length_ms = PAGE_MS
