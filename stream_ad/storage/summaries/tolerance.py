"""A sensor's tolerance band: how far from its expected value it has lately been while its asset was healthy.

The Monitor judges all sensors together, and has no limit for one of them that could be drawn. So the band is measured.
A day's band comes from the days before it, so that a fault does not widen the band against which it is seen.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from statistics import median
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from stream_ad.storage.periods import DAY_MS, HOUR_MS, MINUTE_MS, Period, floored
from stream_ad.storage.summaries.minutes import HEALTHY, Letters, read_minutes
from stream_ad.storage.summaries.records import Residuals, SensorSummary, decode
from stream_ad.storage.summaries.tables import ROWS, SensorReadings, SummaryTables, Unsummarised

SPREADS = 3  # root mean squares of the residual, to either side
USUAL_DAYS = 7
LOOK_BACK_DAYS = 60
ENOUGH_MINUTES = 20  # with fewer before it, a day counts towards its own band
FEWEST_MINUTES = 3

_UNSUMMARISED_MS = 6 * HOUR_MS  # of rows, that are read where the summaries tell too little
_UNSUMMARISED_READINGS = 3000  # of each sensor
_LARGEST_RESIDUAL = 1e100  # so that no sum of squares overflows

Degrees = TypeVar("Degrees", float, NDArray[np.float64])


def the_short_way(degrees: Degrees) -> Degrees:
    """The difference between two angles, from -180 to 180."""
    return (degrees + 180) % 360 - 180


def healthy_residuals(readings: SensorReadings, letters: Letters) -> dict[int, Residuals]:
    """By the start of each hour. Rows near an alarm are stored more densely, so each minute counts once."""
    is_healthy = (letters == ord(HEALTHY)) & np.isfinite(readings.expected)
    residual = np.clip((readings.actual - readings.expected)[is_healthy], -_LARGEST_RESIDUAL, _LARGEST_RESIDUAL)
    as_angle = the_short_way(residual)
    minutes, minute_of_reading, counts = np.unique(
        readings.times_ms[is_healthy] // MINUTE_MS, return_inverse=True, return_counts=True
    )
    hours, hour_of_minute, minute_counts = np.unique(minutes // 60, return_inverse=True, return_counts=True)
    hour_of_reading = hour_of_minute[minute_of_reading]
    weights = 1 / counts[minute_of_reading]
    squares = np.bincount(hour_of_reading, weights * residual**2).tolist()
    angle_squares = np.bincount(hour_of_reading, weights * as_angle**2).tolist()
    residuals = map(Residuals, minute_counts.tolist(), squares, angle_squares)
    return dict(zip((hours * HOUR_MS).tolist(), residuals, strict=True))


def tolerances(
    tables: SummaryTables,
    unsummarised: Unsummarised,
    asset: str,
    wanted: Mapping[str, Sequence[int]],
    shown: Period,
    angles: Collection[str],
) -> dict[str, dict[int, float | None]]:
    """The half-width of the band for each sensor and time that is `wanted`, in plant units. Times are in order."""
    if not wanted:
        return {}
    days = Period(min(times_ms[0] for times_ms in wanted.values()), shown.end_ms).widened(DAY_MS)
    by_day = _summarised(tables, unsummarised, asset, list(wanted), days)
    usual = {
        sensor: {day: _usual(by_day[sensor], day) for day in {time_ms // DAY_MS for time_ms in times_ms}}
        for sensor, times_ms in wanted.items()
    }
    last_day = shown.end_ms // DAY_MS
    lacking = [sensor for sensor, own in usual.items() if last_day in own and own[last_day].minutes < ENOUGH_MINUTES]
    for sensor, residuals in _from_rows(tables, unsummarised, asset, lacking, shown.end_ms).items():
        for day in (last_day - 1, last_day):
            if day in usual[sensor] and usual[sensor][day].minutes < residuals.minutes:
                usual[sensor][day] = residuals
    return {
        sensor: {time_ms: _half_width(usual[sensor][time_ms // DAY_MS], sensor in angles) for time_ms in times_ms}
        for sensor, times_ms in wanted.items()
    }


def _summarised(
    tables: SummaryTables, unsummarised: Unsummarised, asset: str, sensors: Sequence[str], days: Period
) -> dict[str, dict[int, Residuals]]:
    """By sensor and by the day's number: what the summaries hold of some days, and of those before them."""
    by_day: dict[str, dict[int, Residuals]] = {sensor: defaultdict(Residuals) for sensor in sensors}
    period = Period(days.start_ms - LOOK_BACK_DAYS * DAY_MS, days.end_ms)
    for piece in unsummarised.pieces(asset, period, DAY_MS):
        if piece.width_ms != ROWS:
            for stored in tables.summaries("sensor", piece.width_ms, asset, sensors, piece.period):
                residuals = decode(stored, SensorSummary).healthy
                if residuals.minutes:
                    by_day[stored.sensor][stored.start_ms // DAY_MS] += residuals
    return by_day


def _usual(by_day: Mapping[int, Residuals], day: int) -> Residuals:
    """The residuals that set a day's band: the median of the days before, so that a wild one does not widen it.

    Days with too few healthy minutes to tell by themselves are taken together.
    """
    stretches: list[Residuals] = []
    gathered = Residuals()
    for earlier in range(day - 1, day - LOOK_BACK_DAYS - 1, -1):
        if earlier in by_day:
            gathered += by_day[earlier]
        if gathered.minutes >= ENOUGH_MINUTES:
            stretches.append(gathered)
            gathered = Residuals()
            if len(stretches) == USUAL_DAYS:
                break
    if not stretches:
        return gathered + by_day.get(day, Residuals())
    minutes = sum(each.minutes for each in stretches)
    return Residuals(
        minutes,
        squares=minutes * median(each.squares / each.minutes for each in stretches),
        angle_squares=minutes * median(each.angle_squares / each.minutes for each in stretches),
    )


def _from_rows(
    tables: SummaryTables, unsummarised: Unsummarised, asset: str, sensors: Sequence[str], end_ms: int
) -> dict[str, Residuals]:
    """The residuals of the hours up to a time, for an asset that is too new to have summaries."""
    if not sensors:
        return {}
    hours = Period(floored(end_ms - _UNSUMMARISED_MS, HOUR_MS), end_ms).widened(HOUR_MS)
    minutes = read_minutes(tables, asset, hours, unsummarised.pieces(asset, hours, HOUR_MS))
    return {
        sensor: sum(healthy_residuals(readings, minutes.at(asset, readings.times_ms)).values(), Residuals())
        for sensor, readings in tables.readings(asset, sensors, hours, _UNSUMMARISED_READINGS).items()
    }


def _half_width(residuals: Residuals, is_angle: bool) -> float | None:
    if residuals.minutes < FEWEST_MINUTES:
        return None
    squares = residuals.angle_squares if is_angle else residuals.squares
    return SPREADS * math.sqrt(squares / residuals.minutes)
