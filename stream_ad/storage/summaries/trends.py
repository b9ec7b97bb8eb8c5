"""Trends of any length: from the summaries where they are up to date, and from the rows elsewhere."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from stream_ad.storage.late_values import with_late_values
from stream_ad.storage.periods import DAY_MS, HOUR_MS, Period, floored
from stream_ad.storage.store import ScoreTrend, SensorTrend, interval_ms
from stream_ad.storage.summaries.records import (
    SENSOR_KINDS,
    RowKind,
    ScoreSummary,
    SensorKind,
    SensorSummary,
    Summary,
    decode,
    merged_scores,
    merged_values,
)
from stream_ad.storage.summaries.tables import ROWS, Piece, SummaryTables
from stream_ad.storage.summaries.tolerance import the_short_way, tolerances

_MOST_WIDENED = 4  # times, that an interval is widened to fit the summaries


def score_trend(tables: SummaryTables, asset: str, period: Period, points: int) -> ScoreTrend:
    width_ms, summaries_ms = _widths(period, points)
    pieces = [Piece(ROWS, period)]
    if summaries_ms != ROWS:
        pieces = tables.unsummarised(asset).pieces(asset, period, summaries_ms)
    parts: dict[int, list[ScoreSummary]] = defaultdict(list)
    for piece in pieces:
        for _, start_ms, part in _stored(tables, "score", asset, None, piece, ScoreSummary):
            parts[floored(start_ms, width_ms)].append(part)
        if piece.width_ms == ROWS:
            for start_ms, part in tables.peaks(asset, piece.period, width_ms):
                parts[start_ms].append(part)
    times_ms = sorted(parts)
    peaks = [merged_scores(parts[time_ms]) for time_ms in times_ms]
    learners = sorted({name for each in peaks for name in each.learners})
    return ScoreTrend(
        times_ms=times_ms,
        score=[each.score for each in peaks],
        alarm=[each.alarm for each in peaks],
        learners={name: [each.learners.get(name) for each in peaks] for name in learners},
        mode=[each.mode for each in peaks],
    )


def sensor_trends(
    tables: SummaryTables, asset: str, sensors: Sequence[str], period: Period, points: int, angles: Collection[str]
) -> dict[str, SensorTrend]:
    sensors = list(dict.fromkeys(sensors))
    if not sensors:
        return {}
    width_ms, summaries_ms = _widths(period, points)
    unsummarised = tables.unsummarised(asset)
    pieces = unsummarised.pieces(asset, period, summaries_ms)
    on_time, late = (_intervals(tables, kind, asset, sensors, pieces, width_ms) for kind in SENSOR_KINDS)
    with_expected = {
        sensor: times_ms
        for sensor, intervals in on_time.items()
        if (times_ms := [time_ms for time_ms, each in intervals.items() if each.expected is not None])
    }
    bands = tolerances(tables, unsummarised, asset, with_expected, period, angles)
    return {
        sensor: with_late_values(
            _sensor_trend(on_time[sensor], bands.get(sensor, {}), sensor in angles),
            _sensor_trend(late[sensor], {}, sensor in angles),
        )
        for sensor in sensors
    }


def _widths(period: Period, points: int) -> tuple[int, int]:
    """The width of a trend's intervals, and that of the widest summaries that fit into them, or `ROWS`."""
    narrowest_ms = interval_ms(*period, points)
    for summaries_ms in (DAY_MS, HOUR_MS):
        if narrowest_ms * _MOST_WIDENED > summaries_ms:
            return floored(narrowest_ms + summaries_ms - 1, summaries_ms), summaries_ms
    return narrowest_ms, ROWS


def _stored(
    tables: SummaryTables, kind: RowKind, asset: str, sensors: Sequence[str] | None, piece: Piece, shape: type[Summary]
) -> Iterator[tuple[str, int, Summary]]:
    """A piece's summaries. An hour whose rows are deleted shows even if the piece begins within it."""
    for stored in tables.summaries(kind, piece.width_ms, asset, sensors, piece.period.widened(HOUR_MS)):
        yield stored.sensor, max(stored.start_ms, piece.period.start_ms), decode(stored, shape)


def _intervals(
    tables: SummaryTables, kind: SensorKind, asset: str, sensors: Sequence[str], pieces: Sequence[Piece], width_ms: int
) -> dict[str, dict[int, SensorSummary]]:
    """By sensor, and by the start of each interval that has values, oldest first."""
    parts: dict[str, dict[int, list[SensorSummary]]] = {sensor: defaultdict(list) for sensor in sensors}
    for piece in pieces:
        for sensor, start_ms, part in _stored(tables, kind, asset, sensors, piece, SensorSummary):
            parts[sensor][floored(start_ms, width_ms)].append(part)
        if piece.width_ms == ROWS:
            for sensor, start_ms, part in tables.means(kind, asset, sensors, piece.period, width_ms):
                parts[sensor][start_ms].append(part)
    return {
        sensor: {start_ms: merged_values(own[start_ms]) for start_ms in sorted(own)} for sensor, own in parts.items()
    }


def _sensor_trend(
    intervals: Mapping[int, SensorSummary], band: Mapping[int, float | None], is_angle: bool
) -> SensorTrend:
    """The mean of 359 and 1 degrees is no direction that was read, so an angle shows readings in place of means."""
    summaries = intervals.values()
    return SensorTrend(
        times_ms=list(intervals),
        actual=[each.first_actual if is_angle else each.actual for each in summaries],
        expected=[each.first_expected if is_angle else each.expected for each in summaries],
        lowest=[each.lowest for each in summaries],
        highest=[each.highest for each in summaries],
        tolerance=list(map(band.get, intervals)),
        residual=[_first_angles_residual(each) if is_angle else each.residual for each in summaries],
    )


def _first_angles_residual(summary: SensorSummary) -> float | None:
    return None if summary.first_expected is None else the_short_way(summary.first_actual - summary.first_expected)
