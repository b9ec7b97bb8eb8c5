"""The `SummaryTables` of InfluxDB: aggregates of its rows, and the measurements `hour_summary` and `day_summary`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from stream_ad.storage.influx_changes import ChangeLog
from stream_ad.storage.influx_server import InfluxServer, Series
from stream_ad.storage.line_protocol import NS_PER_MS, key, string_field, tag_is, tags_are, unescape
from stream_ad.storage.paging import oldest_first, reader
from stream_ad.storage.periods import DAY_MS, HOUR_MS, Period
from stream_ad.storage.summaries.records import (
    RowKind,
    ScoreSummary,
    SensorKind,
    SensorSummary,
    StoredSummary,
    merged_values,
)
from stream_ad.storage.summaries.tables import ROWS, MinuteOfRows, SensorReadings, Unsummarised

SUMMARY_MEASUREMENTS = {HOUR_MS: "hour_summary", DAY_MS: "day_summary"}
_SENSOR_AGGREGATES = (  # in the order of the fields of `SensorSummary`
    "count(actual), mean(actual), count(expected), mean(expected), min(actual), max(actual),"
    " first(actual), first(expected)"
)
_HAS_EXPECTED = "(expected >= 0 OR expected < 0)"
_PAGE_MS = 10 * DAY_MS  # of rows. A year of them in one query would outlast `influx.timeout_s`
_MOST_PAGES = 100
_MOST_NAMED_SENSORS = 50  # more would make the query's address too long, so all are read
_MS_PER_VERSION = 10


class InfluxTables:
    """Queries that name an asset or a sensor by its own name, and give it back so."""

    def __init__(self, server: InfluxServer, changes: ChangeLog) -> None:
        self._server = server
        self._changes = changes

    def peaks(self, asset: str, period: Period, width_ms: int) -> Iterator[tuple[int, ScoreSummary]]:
        grouping = f"GROUP BY time({width_ms:d}ms) fill(none)"
        selection = "SELECT max(*) FROM score"
        pages = (self._series(selection, tags_are(asset=asset), grouping, page) for page in _pages(period))
        for series in chain.from_iterable(pages):
            names = [unescape(column.removeprefix("max_")) for column in series["columns"][1:]]
            for start_ms, *values in series["values"]:
                peaks = {name: value for name, value in zip(names, values, strict=True) if value is not None}
                peaks.pop("change", None)
                score, alarm, mode = peaks.pop("score", None), peaks.pop("alarm", 0), peaks.pop("mode", 0)
                yield start_ms, ScoreSummary(score, bool(alarm), int(mode), learners=peaks)

    def means(
        self, kind: SensorKind, asset: str, sensors: Sequence[str] | None, period: Period, width_ms: int
    ) -> Iterator[tuple[str, int, SensorSummary]]:
        conditions = _of_sensors(asset, sensors)
        for page in _pages(period):
            found = self._means(kind, conditions, page, width_ms)
            # Where only some values have an expected one, the difference of the means is no residual.
            mixed_ms = [start_ms for (_, start_ms), each in found.items() if 0 < each.expected_count < each.count]
            if mixed_ms:
                mixed = Period(min(mixed_ms), max(mixed_ms) + width_ms - 1).within(page)
                for place, scored in self._means(kind, [*conditions, _HAS_EXPECTED], mixed, width_ms).items():
                    if each := found.get(place):
                        each.residual = scored.residual
                        if scored.first_actual != each.first_actual:
                            each.first_expected = None
            for (sensor, start_ms), summary in found.items():
                if sensors is None or sensor in sensors:
                    yield sensor, start_ms, summary

    def minutes(self, asset: str | None, period: Period) -> Iterator[MinuteOfRows]:
        selection = "SELECT first(status), max(alarm), max(score), min(mode) FROM score"
        for page in period.cut(HOUR_MS if asset is None else DAY_MS):
            for series in self._series(selection, tags_are(asset=asset), "GROUP BY time(1m), asset fill(none)", page):
                name = unescape(series["tags"]["asset"])
                for start_ms, status, alarm, score, mode in series["values"]:
                    yield MinuteOfRows(name, start_ms, status, bool(alarm), score, mode)

    def readings(self, asset: str, sensors: Sequence[str], period: Period, limit: int) -> dict[str, SensorReadings]:
        rows: dict[str, list[Any]] = defaultdict(list)
        selection = "SELECT actual, expected FROM sensor"
        for series in self._series(selection, _of_sensors(asset, sensors), f"GROUP BY sensor LIMIT {limit:d}", period):
            own = rows[unescape(series["tags"]["sensor"])]
            own += series["values"][: limit - len(own)]
        return {sensor: SensorReadings.of_rows(own) for sensor, own in rows.items() if sensor in sensors}

    def summaries(
        self, kind: RowKind, width_ms: int, asset: str | None, sensors: Sequence[str] | None, period: Period
    ) -> Iterator[StoredSummary]:
        if width_ms == ROWS:  # a retention policy drops the summaries with the rows
            return
        conditions = [tag_is("kind", kind), *_of_sensors(asset, sensors)]
        selection = f"SELECT record FROM {SUMMARY_MEASUREMENTS[width_ms]}"
        newest: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)  # a later version replaces an earlier
        for series in self._series(selection, conditions, "GROUP BY asset, sensor", period):
            records = newest[series["tags"]["asset"], series["tags"].get("sensor") or ""]
            for time_ms, record in series["values"]:
                records[time_ms - time_ms % width_ms] = record
        for tags, records in newest.items():
            name, sensor = map(unescape, tags)
            if sensors is None or sensor in sensors:
                for start_ms, record in records.items():
                    yield StoredSummary(kind, width_ms, name, sensor, start_ms, record)

    def unsummarised(self, asset: str | None) -> Unsummarised:
        return self._changes.unsummarised(asset)

    def _means(
        self, kind: SensorKind, conditions: list[str], period: Period, width_ms: int
    ) -> dict[tuple[str, int], SensorSummary]:
        """By sensor and by the interval's start. The residual is the difference of the means."""
        parts: dict[tuple[str, int], list[SensorSummary]] = defaultdict(list)
        grouping = f"GROUP BY time({width_ms:d}ms), sensor fill(none)"
        for series in self._series(f"SELECT {_SENSOR_AGGREGATES} FROM {kind}", conditions, grouping, period):
            sensor = unescape(series["tags"]["sensor"])
            for start_ms, count, actual, expected_count, expected, *others in series["values"]:
                if count:
                    lowest, highest, first_actual, first_expected = others
                    summary = SensorSummary(
                        count=count,
                        actual=actual,
                        expected_count=expected_count or 0,
                        expected=expected,
                        lowest=lowest,
                        highest=highest,
                        first_actual=first_actual,
                        first_expected=first_expected,
                        residual=None if expected is None else actual - expected,
                    )
                    parts[sensor, start_ms].append(summary)
        return {place: merged_values(own) for place, own in parts.items()}

    def _series(self, selection: str, conditions: list[str], ending: str, period: Period) -> Iterator[Series]:
        for page in oldest_first(reader(self._server, selection, conditions, ending), period):
            yield from page


def summary_lines(summaries: Iterable[StoredSummary], made_ms: int) -> Iterator[str]:
    """A point for each summary, a few minutes after its start.

    InfluxDB 3 may keep either of two points at one time, so a summary that is made later lies some nanoseconds later.
    """
    for kind, width_ms, asset, sensor, start_ms, record in summaries:
        tags = f"asset={key(asset)},kind={kind}" + ("" if kind == "score" else f",sensor={key(sensor)}")
        time_ns = start_ms * NS_PER_MS + made_ms // _MS_PER_VERSION
        yield f"{SUMMARY_MEASUREMENTS[width_ms]},{tags} record={string_field(record)} {time_ns}"


def _pages(period: Period) -> Iterable[Period]:
    return [period] if period.length_ms <= _PAGE_MS else period.cut(max(_PAGE_MS, period.length_ms // _MOST_PAGES))


def _of_sensors(asset: str | None, sensors: Sequence[str] | None) -> list[str]:
    conditions = tags_are(asset=asset)
    if sensors and len(sensors) <= _MOST_NAMED_SENSORS:
        conditions.append(f"({' OR '.join(tag_is('sensor', sensor) for sensor in sensors)})")
    return conditions
