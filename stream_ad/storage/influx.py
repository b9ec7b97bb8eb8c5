"""The store of a plant. It reads through InfluxQL, the one language that InfluxDB 1.x, 2.x and 3 all answer."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Transition
from stream_ad.clock import now_ms
from stream_ad.results import Scores, Status
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.influx_changes import ChangeLog
from stream_ad.storage.influx_health import InfluxHealth
from stream_ad.storage.influx_journal import transitions_of_some
from stream_ad.storage.influx_raw_rows import InfluxRawRows
from stream_ad.storage.influx_server import InfluxServer, QueryTooLong, Series
from stream_ad.storage.influx_summariser import InfluxSummariser, SummaryPace
from stream_ad.storage.influx_tables import SUMMARY_MEASUREMENTS, InfluxTables
from stream_ad.storage.line_protocol import (
    NS_PER_MS,
    description_lines,
    review_lines,
    score_lines,
    sensor_lines,
    tags_are,
    transition_lines,
    unescape,
)
from stream_ad.storage.paging import all_times_or, newest_first, oldest_first, reader
from stream_ad.storage.periods import DAY_MS, Period
from stream_ad.storage.rows import late_rows, storable
from stream_ad.storage.store import (
    LATEST_MS,
    RECENT_ROWS,
    AssetDescription,
    ChosenResults,
    LastValues,
    LatestScore,
    Rejection,
    SensorDescription,
    SensorValue,
    StoreUnavailable,
    recent_ms,
)
from stream_ad.storage.summaries.answers import SummarisedAnswers
from stream_ad.storage.summaries.written_hours import written_hours

# Every other column of the measurement `score` is a learner's.
_FIXED_COLUMNS = ("time", "asset", "status", "score", "alarm", "change", "mode", "sensors")
_READ_BACK_PAUSES_S = (0, 1, 4)  # a hosted InfluxDB may confirm a write before a query can find it
_LAST_OF_EACH_SENSOR = "GROUP BY sensor ORDER BY time DESC LIMIT 1"


class InfluxStore(SummarisedAnswers):
    """A `Store` in InfluxDB. It connects when first used, and a write creates the database if it is absent."""

    def __init__(self, settings: InfluxSettings, clock: Callable[[], int] = now_ms) -> None:
        self._server = InfluxServer(settings)
        self._reader = partial(reader, self._server)
        self._changes = ChangeLog(self._server, clock)
        super().__init__(InfluxTables(self._server, self._changes))
        self.summariser = InfluxSummariser(self._server, self._changes, self.tables, clock)
        self.health = InfluxHealth(self._reader)
        self.raw_rows = InfluxRawRows(self._reader)

    def prepare(self) -> str:
        """Prove the address and the right to write, create the database if absent, and say so in one line."""
        return self._server.prepare()

    def prove_reading(self) -> None:
        """Write one point of the measurement `check`, and read it back as the console would. Raises if it cannot.

        An empty answer would prove less: InfluxDB 2 can map the name in a query to another bucket than in a write.
        """
        time_ms = now_ms()
        if rejections := self._server.write([f"check,program=stream-ad ok=1 {time_ms * NS_PER_MS}"]):
            raise StoreUnavailable(f"InfluxDB refused a point of the present: {rejections[0].reason}")
        written_at = Period(time_ms, time_ms)
        selections = ("SELECT ok FROM check", "SHOW TAG VALUES FROM check WITH KEY = program")
        for pause_s in _READ_BACK_PAUSES_S:
            time.sleep(pause_s)
            if all(self._reader(selection, [])(written_at) for selection in selections):
                return
        raise StoreUnavailable(
            "a query did not find the point that was just written, so the console would show no history; "
            "on 2.x, `influx v1 dbrp list` must show this bucket as the default of its name"
        )

    def write(self, chosen: ChosenResults) -> list[Rejection]:
        return self.write_lines(_lines(chosen), written_hours(chosen))

    def write_scores(self, batches: Sequence[Scores]) -> list[Rejection]:
        return self.write(ChosenResults(scores=list(batches)))

    def write_sensors(self, batches: Sequence[Scores]) -> list[Rejection]:
        return self.write(ChosenResults(sensors=list(batches)))

    def write_descriptions(self, descriptions: Sequence[AssetDescription]) -> list[Rejection]:
        return self.write(ChosenResults(descriptions=list(descriptions)))

    def write_transitions(self, transitions: Sequence[Transition]) -> list[Rejection]:
        return self.write(ChosenResults(transitions=list(transitions)))

    def write_lines(self, lines: Iterable[str], assets_of_hour: Mapping[int, set[str]]) -> list[Rejection]:
        """Store lines of the write protocol. `assets_of_hour` tells whose scores or values they hold, and of when."""
        return self._changes.write(lines, assets_of_hour)

    def summarise(self, stop: threading.Event, *, gently: bool = False) -> bool:
        return self.summariser.step(SummaryPace(stop, gently))

    def sensor_names(self, asset: str, start_ms: int = 0, end_ms: int = LATEST_MS) -> list[str]:
        def names_in(measurements: str) -> Callable[[Period], list[Series]]:
            return self._reader(f"SHOW TAG VALUES FROM {measurements} WITH KEY = sensor", tags_are(asset=asset))

        try:
            found = names_in("sensor, late")(Period())
        except QueryTooLong:
            found = []
            for piece in self.tables.unsummarised(asset).pieces(asset, Period(start_ms - DAY_MS, end_ms), DAY_MS):
                read = names_in(SUMMARY_MEASUREMENTS.get(piece.width_ms, "sensor, late"))
                found += _all_series(oldest_first(read, piece.period))
        return sorted({unescape(name) for series in found for name in _columns(series)["value"] if name})

    def descriptions(self, asset: str, end_ms: int) -> dict[str, SensorDescription]:
        read = self._reader(
            "SELECT description, unit, high, low FROM description", tags_are(asset=asset), _LAST_OF_EACH_SENSOR
        )
        found = next(filter(None, newest_first(read, Period(0, end_ms))), [])
        last_points = {series["tags"].get("sensor"): series["values"][0] for series in found}
        newest_ms = max((time_ms for time_ms, *_ in last_points.values()), default=None)
        return {
            unescape(sensor): SensorDescription(unescape(description), unescape(unit), high, low)
            for sensor, (time_ms, description, unit, high, low) in last_points.items()
            if sensor and time_ms == newest_ms  # a sensor whose last point is older is no longer described
        }

    def latest_scores(self, asset: str | None = None, start_ms: int = 0) -> dict[str, LatestScore]:
        read = self._reader(
            "SELECT status, score, alarm, sensors, mode FROM score",
            tags_are(asset=asset),
            "GROUP BY asset ORDER BY time DESC LIMIT 1",
        )
        latest: dict[str, LatestScore] = {}
        for found in newest_first(read, Period(start_ms)):
            for series in found:
                time_ms, status, score, alarm, sensors, mode = series["values"][0]
                row = LatestScore(time_ms, Status[status], score, bool(alarm), unescape(sensors), int(mode))
                latest.setdefault(unescape(series["tags"]["asset"]), row)
            if asset in latest:
                break
        return latest

    def last_values(self, asset: str, end_ms: int) -> LastValues:
        of_the_asset = tags_are(asset=asset)
        rows = self._newest_points("SELECT * FROM score", of_the_asset, Period(0, end_ms), RECENT_ROWS)
        if not rows:
            return LastValues()
        learners = {
            unescape(name): value for name, value in rows[0].items() if name not in _FIXED_COLUMNS and value is not None
        }
        times_ms = [row["time"] for row in rows]
        read = self._reader("SELECT actual, expected FROM sensor", of_the_asset, _LAST_OF_EACH_SENSOR)
        by_sensor = _all_series(all_times_or(read, Period(0, end_ms), Period(times_ms[0] - DAY_MS, times_ms[0])))
        sensors = {unescape(series["tags"]["sensor"]): SensorValue(*series["values"][0]) for series in by_sensor}
        return LastValues(time_ms=times_ms[0], recent_ms=recent_ms(times_ms), learners=learners, sensors=sensors)

    def first_score_ms(self, start_ms: int, end_ms: int) -> int | None:
        read = self._reader("SELECT first(score) FROM score", [])
        found = next(filter(None, oldest_first(read, Period(start_ms, end_ms))), [])
        return int(_columns(found[0])["time"][0]) if found else None

    def transitions(
        self,
        start_ms: int,
        end_ms: int,
        *,
        asset: str | None = None,
        kind: Kind | None = None,
        holds: Callable[[str], bool] | None = None,
        limit: int,
    ) -> list[Transition]:
        conditions = tags_are(asset=asset, kind=kind)
        if holds:
            return transitions_of_some(self._reader, conditions, holds, Period(start_ms, end_ms), limit)
        points = self._newest_points("SELECT record FROM alarm", conditions, Period(start_ms, end_ms), limit)
        return [Transition.model_validate_json(point["record"]) for point in points]

    def close(self) -> None:
        self._server.close()

    def _newest_points(self, selection: str, conditions: list[str], period: Period, limit: int) -> list[dict[str, Any]]:
        """The newest `limit` points of a period, newest first, each by its columns' names."""
        read = self._reader(selection, conditions, f"ORDER BY time DESC LIMIT {limit:d}")
        points: list[dict[str, Any]] = []
        for found in newest_first(read, period):
            points += (dict(zip(series["columns"], row, strict=True)) for series in found for row in series["values"])
            if len(points) >= limit:
                break
        return points[:limit]


def _lines(chosen: ChosenResults) -> Iterator[str]:
    yield from transition_lines(chosen.transitions)
    yield from description_lines(chosen.descriptions)
    for scores in chosen.scores:
        yield from score_lines(storable(scores))
    for scores in chosen.sensors:
        yield from sensor_lines(storable(scores))
    for scores in late_rows(chosen.sensors):
        yield from sensor_lines(scores, "late")
    yield from review_lines(chosen.reviews)


def _all_series(pages: Iterable[list[Series]]) -> list[Series]:
    return [series for page in pages for series in page]


def _columns(series: Series) -> dict[str, list[Any]]:
    """A series of a query's answer, which comes row by row, as a list for each column."""
    return {name: [row[index] for row in series["values"]] for index, name in enumerate(series["columns"])}
