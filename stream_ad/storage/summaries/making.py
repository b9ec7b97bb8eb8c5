"""Makes the summaries of hours from an asset's stored rows, and those of days from its hours."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from stream_ad.storage.periods import DAY_MS, HOUR_MS, Period
from stream_ad.storage.summaries.minutes import Minutes, counted, held, read_minutes
from stream_ad.storage.summaries.records import (
    SENSOR_KINDS,
    Residuals,
    ScoreSummary,
    SensorSummary,
    StoredSummary,
    decode,
    encode,
    merged_scores,
    merged_values,
)
from stream_ad.storage.summaries.tables import ROWS, Piece, SensorReadings, SummaryTables
from stream_ad.storage.summaries.tolerance import healthy_residuals

_MOST_READINGS = 300_000  # that are in memory at once
_READINGS_OF_AN_HOUR = 120  # these are read of each sensor, however many sensors there are


def hour_summaries(tables: SummaryTables, asset: str, hours: Period) -> Iterator[StoredSummary]:
    """The summaries of those hours that have rows. The period is of whole hours, and of a day at most."""
    # An earlier summary may know minutes whose scores are deleted, while their sensors' values are not.
    minutes = read_minutes(tables, asset, hours, [Piece(HOUR_MS, hours), Piece(ROWS, hours)])
    peaks: dict[int, list[ScoreSummary]] = defaultdict(list)
    for start_ms, part in tables.peaks(asset, hours, HOUR_MS):
        peaks[start_ms].append(part)
    for start_ms, parts in peaks.items():
        scores = merged_scores(parts)
        scores.minutes = minutes.text(asset, Period.around(start_ms, HOUR_MS))
        yield StoredSummary("score", HOUR_MS, asset, "", start_ms, encode(scores))

    for kind in SENSOR_KINDS:
        means: dict[tuple[str, int], list[SensorSummary]] = defaultdict(list)
        for sensor, start_ms, values in tables.means(kind, asset, None, hours, HOUR_MS):
            means[sensor, start_ms].append(values)
        summaries = {key: merged_values(own) for key, own in means.items()}
        if summaries and kind == "sensor":
            _add_readings(tables, asset, minutes, summaries)
        for (sensor, start_ms), values in summaries.items():
            yield StoredSummary(kind, HOUR_MS, asset, sensor, start_ms, encode(values))


def day_summaries(tables: SummaryTables, asset: str, day: Period) -> Iterator[StoredSummary]:
    """The summaries of one day, from the stored ones of its hours."""
    hours = [decode(stored, ScoreSummary) for stored in tables.summaries("score", HOUR_MS, asset, None, day)]
    if hours:
        scores = merged_scores(hours)
        minutes = read_minutes(tables, asset, day, [Piece(HOUR_MS, day)])
        scores.spent = counted(held(minutes.letters(asset)))
        yield StoredSummary("score", DAY_MS, asset, "", day.start_ms, encode(scores))

    for kind in SENSOR_KINDS:
        by_sensor: dict[str, list[SensorSummary]] = defaultdict(list)
        for stored in tables.summaries(kind, HOUR_MS, asset, None, day):
            by_sensor[stored.sensor].append(decode(stored, SensorSummary))
        for sensor, parts in by_sensor.items():
            yield StoredSummary(kind, DAY_MS, asset, sensor, day.start_ms, encode(merged_values(parts)))


def _add_readings(
    tables: SummaryTables, asset: str, minutes: Minutes, summaries: dict[tuple[str, int], SensorSummary]
) -> None:
    """Add to each sensor's hour what takes single readings: the first of them, and the residuals of healthy ones."""
    sensors = sorted({sensor for sensor, _ in summaries})
    for sensor, readings in _bounded_readings(tables, asset, sensors, minutes.period):
        letters = minutes.at(asset, readings.times_ms)
        residuals = healthy_residuals(readings, letters)
        hours, firsts = np.unique(readings.times_ms // HOUR_MS, return_index=True)
        for hour, first in zip(hours.tolist(), firsts.tolist(), strict=True):
            if summary := summaries.get((sensor, hour * HOUR_MS)):  # else it was written meanwhile, and is due again
                summary.first_ms = int(readings.times_ms[first])
                summary.first_letter = chr(letters[first])
                summary.healthy = residuals.get(hour * HOUR_MS, Residuals())


def _bounded_readings(
    tables: SummaryTables, asset: str, sensors: Sequence[str], hours: Period
) -> Iterator[tuple[str, SensorReadings]]:
    """Each sensor's readings. If they are too many, they come hour by hour, and of each hour only the first."""
    limit = max(_MOST_READINGS // len(sensors), _READINGS_OF_AN_HOUR)
    found = tables.readings(asset, sensors, hours, limit)
    if hours.length_ms == HOUR_MS or all(len(readings.times_ms) < limit for readings in found.values()):
        yield from found.items()
    else:
        for hour in hours.cut(HOUR_MS):
            yield from tables.readings(asset, sensors, hour, limit).items()
