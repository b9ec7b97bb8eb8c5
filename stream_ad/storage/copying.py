"""Copies all that an SQLite file keeps into InfluxDB, for a plant that moves from one machine to servers."""

import json
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from stream_ad.alarms.records import Transition
from stream_ad.clock import now_ms
from stream_ad.storage.health import FIGURES
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.influx_tables import summary_lines
from stream_ad.storage.line_protocol import NS_PER_MS, escape, key
from stream_ad.storage.periods import DAY_MS, HOUR_MS, floored
from stream_ad.storage.sqlite import SqliteStore
from stream_ad.storage.store import AssetDescription, Rejection, SensorDescription
from stream_ad.storage.summaries.records import StoredSummary

_BATCH_ROWS = 20_000

# For each table whose rows become points as they are: its tags, and its other columns but for the time.
_POINTS = {
    "score": (("asset",), ("score", "alarm", "change", "mode", "status", "sensors", "learners")),
    "sensor": (("asset", "sensor"), ("actual", "expected")),
    "late": (("asset", "sensor"), ("actual",)),
    "health": (("asset", "sensor"), FIGURES),
    "review": (("asset",), ("distance",)),
}
_SUMMARISED = ("score", "sensor", "late")
# Other hours are summarised again from their rows. Of an hour that has two summaries, the first is the fuller.
_NOT_TO_BE_MADE_AGAIN = f"""(rows_deleted OR width_ms = {DAY_MS}) AND NOT EXISTS (
    SELECT 1 FROM summary earlier WHERE earlier.rowid < summary.rowid AND (kind, width_ms, asset, sensor, start_ms)
    = (summary.kind, summary.width_ms, summary.asset, summary.sensor, summary.start_ms)
)"""


def copy_history(source: SqliteStore, target: InfluxStore) -> list[Rejection]:
    """Copy in batches of bounded size, and return what InfluxDB refused. Doing it again changes nothing."""
    while target.summarise(threading.Event()):  # no summary is read until what InfluxDB had before is summarised
        pass
    rejections = []
    for rows in _batches(source, "summary", StoredSummary._fields, _NOT_TO_BE_MADE_AGAIN):
        rejections += target.write_lines(summary_lines(map(StoredSummary._make, rows), now_ms()), {})
    for rows in _batches(source, "alarm", ["record"]):
        rejections += target.write_transitions([Transition.model_validate_json(record) for (record,) in rows])
    for rows in _batches(source, "description", ["asset", "time_ms", "sensors"]):
        rejections += target.write_descriptions([_description(*row) for row in rows])
    for table, (tags, fields) in _POINTS.items():
        columns = ["time_ms", *tags, *fields]
        for rows in _batches(source, table, columns):
            lines = (_line(table, dict(zip(columns, row, strict=True))) for row in rows)
            rejections += target.write_lines(lines, _assets_of_hour(rows) if table in _SUMMARISED else {})
    return rejections


def _batches(source: SqliteStore, table: str, columns: Iterable[str], condition: str = "1") -> Iterator[list[Any]]:
    query = f"SELECT rowid, {', '.join(columns)} FROM {table} WHERE rowid > ? AND {condition} ORDER BY rowid LIMIT ?"
    last_rowid = 0
    while rows := source.file.select(query, (last_rowid, _BATCH_ROWS)):
        last_rowid = rows[-1][0]
        yield [row[1:] for row in rows]


def _description(asset: str, time_ms: int, sensors: str) -> AssetDescription:
    described = {name: SensorDescription(**fields) for name, fields in json.loads(sensors).items()}
    return AssetDescription(asset, time_ms, described)


def _line(table: str, row: dict[str, Any]) -> str:
    tag_names, _ = _POINTS[table]
    time_ns = row.pop("time_ms") * NS_PER_MS
    tags = ",".join(f"{name}={key(row.pop(name))}" for name in tag_names)
    row |= json.loads(row.pop("learners", "{}"))
    fields = ",".join(f"{key(name)}={_field(value)}" for name, value in row.items() if value is not None)
    return f"{table},{tags} {fields} {time_ns}"


def _field(value: str | float) -> str:
    return f'"{escape(value)}"' if isinstance(value, str) else str(value)


def _assets_of_hour(rows: list[Any]) -> Mapping[int, set[str]]:
    assets_of_hour: dict[int, set[str]] = defaultdict(set)
    for time_ms, asset, *_ in rows:
        assets_of_hour[floored(time_ms, HOUR_MS)].add(asset)
    return assets_of_hour
