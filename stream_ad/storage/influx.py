"""The store of a plant. It reads through InfluxQL, the one language that InfluxDB 1.x, 2.x and 3 all answer."""

from collections.abc import Sequence
from typing import Any

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Transition
from stream_ad.results import Scores, Status
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.influx_server import InfluxServer
from stream_ad.storage.line_protocol import score_lines, sensor_lines, tag, transition_lines, unescape
from stream_ad.storage.rows import storable
from stream_ad.storage.store import (
    LATEST_MS,
    RECENT_ROWS,
    LastValues,
    LatestScore,
    Rejection,
    ScoreTrend,
    SensorTrend,
    SensorValue,
    interval_ms,
    recent_ms,
)

_NOT_LEARNERS = ("time", "asset", "status", "score", "alarm", "change", "mode", "sensors")  # the columns of `score`


class InfluxStore:
    """A `Store`. It connects when first used, and a write creates the database if it is absent."""

    def __init__(self, settings: InfluxSettings) -> None:
        self._server = InfluxServer(settings)

    def prepare(self) -> str:
        """Prove the address and the right to write, create the database if absent, and say so in one line."""
        return self._server.prepare()

    def write_scores(self, batches: Sequence[Scores]) -> list[Rejection]:
        return self._server.write(line for scores in batches for line in score_lines(storable(scores)))

    def write_sensors(self, batches: Sequence[Scores]) -> list[Rejection]:
        return self._server.write(line for scores in batches for line in sensor_lines(storable(scores)))

    def write_transitions(self, transitions: Sequence[Transition]) -> list[Rejection]:
        return self._server.write(transition_lines(transitions))

    def score_trend(self, asset: str, start_ms: int, end_ms: int, points: int) -> ScoreTrend:
        found = self._reduced("max(*) FROM score", start_ms, end_ms, points, asset=asset)
        if not found:
            return ScoreTrend()
        times = found.pop("time")
        peaks = {unescape(name.removeprefix("max_")): values for name, values in found.items()}
        score, alarm, mode = peaks.pop("score", [None] * len(times)), peaks.pop("alarm"), peaks.pop("mode")
        del peaks["change"]
        learners = {name: values for name, values in peaks.items() if any(value is not None for value in values)}
        return ScoreTrend(times, score, [bool(flag) for flag in alarm], learners, list(map(int, mode)))

    def sensor_trends(
        self, asset: str, sensors: Sequence[str], start_ms: int, end_ms: int, points: int
    ) -> dict[str, SensorTrend]:
        selection = "mean(actual) AS actual, mean(expected) AS expected, min(actual), max(actual) FROM sensor"
        found = {name: self._reduced(selection, start_ms, end_ms, points, asset=asset, sensor=name) for name in sensors}
        return {name: SensorTrend(*columns.values()) for name, columns in found.items()}

    def sensor_names(self, asset: str) -> list[str]:
        found = self._server.query(f"SHOW TAG VALUES FROM sensor WITH KEY = sensor{_where(asset=asset)}")
        return sorted(unescape(name) for series in found for name in _columns(series)["value"])

    def latest_scores(self, asset: str | None = None) -> dict[str, LatestScore]:
        found = self._server.query(
            f"SELECT status, score, alarm, sensors, mode FROM score{_where(asset=asset)}"
            " GROUP BY asset ORDER BY time DESC LIMIT 1"
        )
        return {
            unescape(series["tags"]["asset"]): LatestScore(
                time, Status[status], score, bool(alarm), unescape(sensors), int(mode)
            )
            for series in found
            for time, status, score, alarm, sensors, mode in series["values"]
        }

    def last_values(self, asset: str, end_ms: int) -> LastValues:
        where = _where(*_between(0, end_ms), asset=asset)
        found = self._server.query(f"SELECT * FROM score{where} ORDER BY time DESC LIMIT {RECENT_ROWS}")
        if not found:
            return LastValues()
        rows = _columns(found[0])
        scores = {unescape(name): column[0] for name, column in rows.items() if name not in _NOT_LEARNERS}
        learners = {name: score for name, score in scores.items() if score is not None}
        found = self._server.query(
            f"SELECT actual, expected FROM sensor{where} GROUP BY sensor ORDER BY time DESC LIMIT 1"
        )
        sensors = {unescape(series["tags"]["sensor"]): SensorValue(*series["values"][0]) for series in found}
        return LastValues(rows["time"][0], recent_ms(rows["time"]), learners, sensors)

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

    def _reduced(self, selection: str, start_ms: int, end_ms: int, points: int, **tags: str) -> dict[str, list[Any]]:
        where = _where(*_between(start_ms, end_ms), **tags)
        width = interval_ms(start_ms, end_ms, points)
        found = self._server.query(f"SELECT {selection}{where} GROUP BY time({width:d}ms) fill(none)")
        return _columns(found[0]) if found else {}


def _between(start_ms: int, end_ms: int) -> tuple[str, str]:
    start_ms, end_ms = (max(-1, min(time_ms, LATEST_MS)) for time_ms in (start_ms, end_ms))
    return f"time >= {start_ms * 1_000_000:d}", f"time < {(end_ms + 1) * 1_000_000:d}"


def _where(*conditions: str, **tags: str | None) -> str:
    """A stored name holds no backslash or line break, so only its quotes need escaping."""
    quoted = {key: tag(name).replace("'", r"\'") for key, name in tags.items() if name is not None}
    every = [*conditions, *(f"{key} = '{name}'" for key, name in quoted.items())]
    return " WHERE " + " AND ".join(every) if every else ""


def _columns(series: dict[str, Any]) -> dict[str, list[Any]]:
    return {name: [row[index] for row in series["values"]] for index, name in enumerate(series["columns"])}
