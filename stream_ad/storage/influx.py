"""The store of a plant. It reads through InfluxQL, the one language that InfluxDB 1.x, 2.x and 3 all answer."""

from collections.abc import Sequence
from typing import Any

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Transition
from stream_ad.results import Scores, Status
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.influx_server import InfluxServer
from stream_ad.storage.line_protocol import (
    NS_PER_MS,
    description_lines,
    score_lines,
    sensor_lines,
    tag_value,
    transition_lines,
    unescape,
)
from stream_ad.storage.rows import storable
from stream_ad.storage.store import (
    LATEST_MS,
    RECENT_ROWS,
    AssetDescription,
    LastValues,
    LatestScore,
    Rejection,
    ScoreTrend,
    SensorDescription,
    SensorTrend,
    SensorValue,
    interval_ms,
    recent_ms,
)

# Every other column of the measurement `score` is a learner's.
_FIXED_COLUMNS = ("time", "asset", "status", "score", "alarm", "change", "mode", "sensors")


class InfluxStore:
    """A `Store` in InfluxDB. It connects when first used, and a write creates the database if it is absent."""

    def __init__(self, settings: InfluxSettings) -> None:
        self._server = InfluxServer(settings)

    def prepare(self) -> str:
        """Prove the address and the right to write, create the database if absent, and say so in one line."""
        return self._server.prepare()

    def write_scores(self, batches: Sequence[Scores]) -> list[Rejection]:
        return self._server.write(line for scores in batches for line in score_lines(storable(scores)))

    def write_sensors(self, batches: Sequence[Scores]) -> list[Rejection]:
        return self._server.write(line for scores in batches for line in sensor_lines(storable(scores)))

    def write_descriptions(self, descriptions: Sequence[AssetDescription]) -> list[Rejection]:
        return self._server.write(description_lines(descriptions))

    def write_transitions(self, transitions: Sequence[Transition]) -> list[Rejection]:
        return self._server.write(transition_lines(transitions))

    def score_trend(self, asset: str, start_ms: int, end_ms: int, points: int) -> ScoreTrend:
        columns = self._by_interval("max(*) FROM score", start_ms, end_ms, points, asset=asset)
        if not columns:
            return ScoreTrend()
        times_ms = columns.pop("time")
        peaks = {unescape(name.removeprefix("max_")): values for name, values in columns.items()}
        score = peaks.pop("score", [None] * len(times_ms))
        alarm = [bool(flag) for flag in peaks.pop("alarm")]
        mode = [int(mode) for mode in peaks.pop("mode")]
        del peaks["change"]
        learners = {name: values for name, values in peaks.items() if any(value is not None for value in values)}
        return ScoreTrend(times_ms=times_ms, score=score, alarm=alarm, learners=learners, mode=mode)

    def sensor_trends(
        self, asset: str, sensors: Sequence[str], start_ms: int, end_ms: int, points: int
    ) -> dict[str, SensorTrend]:
        # After the time, which always comes first, the columns are in the order of the fields of `SensorTrend`.
        selection = "mean(actual) AS actual, mean(expected) AS expected, min(actual), max(actual) FROM sensor"
        trends = {}
        for sensor in sensors:
            columns = self._by_interval(selection, start_ms, end_ms, points, asset=asset, sensor=sensor)
            trends[sensor] = SensorTrend(*columns.values())
        return trends

    def sensor_names(self, asset: str) -> list[str]:
        found = self._server.query(f"SHOW TAG VALUES FROM sensor WITH KEY = sensor{_where(asset=asset)}")
        return sorted(unescape(name) for series in found for name in _columns(series)["value"])

    def descriptions(self, asset: str, end_ms: int) -> dict[str, SensorDescription]:
        where = _where(*_between(0, end_ms), asset=asset)
        found = self._server.query(
            f"SELECT description, unit, high, low FROM description{where} GROUP BY sensor ORDER BY time DESC LIMIT 1"
        )
        last_points = {series["tags"].get("sensor"): series["values"][0] for series in found}
        newest_ms = max((time_ms for time_ms, *_ in last_points.values()), default=None)
        return {
            unescape(sensor): SensorDescription(unescape(description), unescape(unit), high, low)
            for sensor, (time_ms, description, unit, high, low) in last_points.items()
            if sensor and time_ms == newest_ms  # a sensor whose last point is older is no longer described
        }

    def latest_scores(self, asset: str | None = None) -> dict[str, LatestScore]:
        found = self._server.query(
            f"SELECT status, score, alarm, sensors, mode FROM score{_where(asset=asset)}"
            " GROUP BY asset ORDER BY time DESC LIMIT 1"
        )
        latest = {}
        for series in found:
            for time_ms, status, score, alarm, sensors, mode in series["values"]:
                latest[unescape(series["tags"]["asset"])] = LatestScore(
                    time_ms=time_ms,
                    status=Status[status],
                    score=score,
                    alarm=bool(alarm),
                    sensors=unescape(sensors),
                    mode=int(mode),
                )
        return latest

    def last_values(self, asset: str, end_ms: int) -> LastValues:
        where = _where(*_between(0, end_ms), asset=asset)
        recent_rows = self._server.query(f"SELECT * FROM score{where} ORDER BY time DESC LIMIT {RECENT_ROWS}")
        if not recent_rows:
            return LastValues()
        columns = _columns(recent_rows[0])
        learners = {
            unescape(name): values[0]
            for name, values in columns.items()
            if name not in _FIXED_COLUMNS and values[0] is not None
        }
        by_sensor = self._server.query(
            f"SELECT actual, expected FROM sensor{where} GROUP BY sensor ORDER BY time DESC LIMIT 1"
        )
        sensors = {unescape(series["tags"]["sensor"]): SensorValue(*series["values"][0]) for series in by_sensor}
        times_ms = columns["time"]
        return LastValues(time_ms=times_ms[0], recent_ms=recent_ms(times_ms), learners=learners, sensors=sensors)

    def first_score_ms(self, start_ms: int, end_ms: int) -> int | None:
        found = self._server.query(f"SELECT first(score) FROM score{_where(*_between(start_ms, end_ms))}")
        return int(_columns(found[0])["time"][0]) if found else None

    def transitions(
        self, start_ms: int, end_ms: int, *, asset: str | None = None, kind: Kind | None = None, limit: int
    ) -> list[Transition]:
        where = _where(*_between(start_ms, end_ms), asset=asset, kind=kind)
        found = self._server.query(f"SELECT record FROM alarm{where} ORDER BY time DESC LIMIT {limit:d}")
        return [Transition.model_validate_json(record) for series in found for _, record in series["values"][:limit]]

    def close(self) -> None:
        self._server.close()

    def _by_interval(
        self, selection: str, start_ms: int, end_ms: int, points: int, **tags: str
    ) -> dict[str, list[Any]]:
        """The columns of an aggregating `selection`, with a value for each interval of a range that has points."""
        where = _where(*_between(start_ms, end_ms), **tags)
        width_ms = interval_ms(start_ms, end_ms, points)
        found = self._server.query(f"SELECT {selection}{where} GROUP BY time({width_ms:d}ms) fill(none)")
        return _columns(found[0]) if found else {}


def _between(start_ms: int, end_ms: int) -> tuple[str, str]:
    """The conditions for a range of time. It includes all of its last millisecond, within which transitions lie."""
    start_ns = _on_influx_clock(start_ms) * NS_PER_MS
    after_end_ns = (_on_influx_clock(end_ms) + 1) * NS_PER_MS
    return f"time >= {start_ns:d}", f"time < {after_end_ns:d}"


def _on_influx_clock(time_ms: int) -> int:
    """Clamp a time to what InfluxDB can count in nanoseconds. Nothing is stored outside that."""
    return max(-1, min(time_ms, LATEST_MS))


def _where(*conditions: str, **tags: str | None) -> str:
    """A WHERE clause, with a leading space, for `conditions` and for each tag that is not `None`."""
    required = list(conditions)
    for tag, name in tags.items():
        if name is not None:
            # A stored name holds no backslash or line break, so only its quotes need escaping.
            literal = tag_value(name).replace("'", r"\'")
            required.append(f"{tag} = '{literal}'")
    return " WHERE " + " AND ".join(required) if required else ""


def _columns(series: dict[str, Any]) -> dict[str, list[Any]]:
    """A series of a query's answer, which comes row by row, as a list for each column."""
    return {name: [row[index] for row in series["values"]] for index, name in enumerate(series["columns"])}
