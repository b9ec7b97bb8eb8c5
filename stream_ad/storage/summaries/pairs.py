"""Readings of two sensors from the same rows, spread over a period, for a plot of one against the other."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_ad.storage.periods import HOUR_MS, Period
from stream_ad.storage.store import PairedSamples, interval_ms
from stream_ad.storage.summaries.minutes import HEALTHY, read_minutes
from stream_ad.storage.summaries.records import SensorSummary, decode
from stream_ad.storage.summaries.tables import ROWS, Piece, SummaryTables, Unsummarised

_ENOUGH_HOURS = 500  # a period that has so many is sampled once an hour, from the summaries
_MOST_WINDOWS = 20  # in which rows are read
_SHORTEST_WINDOW_MS = HOUR_MS // 2
_WINDOW_READINGS = 3000  # of each sensor, from the window's start


class _Pair(NamedTuple):
    time_ms: int
    x: float
    y: float
    letter: str  # of its minute


def paired_samples(tables: SummaryTables, asset: str, x: str, y: str, period: Period, limit: int) -> PairedSamples:
    unsummarised = tables.unsummarised(asset)
    summaries_ms = HOUR_MS if period.length_ms >= _ENOUGH_HOURS * HOUR_MS else ROWS
    window_ms = max(math.ceil(period.length_ms / _MOST_WINDOWS), _SHORTEST_WINDOW_MS)
    pairs: list[_Pair] = []
    for piece in unsummarised.pieces(asset, period, summaries_ms):
        pairs += _from_summaries(tables, asset, x, y, piece)
        if piece.width_ms == ROWS:
            for window in piece.period.cut(window_ms):
                pairs += _from_rows(tables, unsummarised, asset, x, y, window)
    within = {pair.time_ms: pair for pair in pairs if period.start_ms <= pair.time_ms <= period.end_ms}
    chosen = _spread(sorted(within.values()), limit)
    return PairedSamples(
        times_ms=[pair.time_ms for pair in chosen],
        x=[pair.x for pair in chosen],
        y=[pair.y for pair in chosen],
        healthy=[pair.letter == HEALTHY for pair in chosen],
        alarm=[pair.letter.isupper() for pair in chosen],
    )


def _from_summaries(tables: SummaryTables, asset: str, x: str, y: str, piece: Piece) -> Iterator[_Pair]:
    """The first reading of each hour, where both sensors had theirs in the same row."""
    firsts: dict[str, dict[int, SensorSummary]] = {x: {}, y: {}}
    for stored in tables.summaries("sensor", piece.width_ms, asset, list(firsts), piece.period.widened(HOUR_MS)):
        summary = decode(stored, SensorSummary)
        if summary.first_ms is not None:
            firsts[stored.sensor][summary.first_ms] = summary
    for time_ms, of_x in firsts[x].items():
        if of_y := firsts[y].get(time_ms):
            yield _Pair(time_ms, of_x.first_actual, of_y.first_actual, of_x.first_letter)


def _from_rows(
    tables: SummaryTables, unsummarised: Unsummarised, asset: str, x: str, y: str, window: Period
) -> Iterator[_Pair]:
    readings = tables.readings(asset, list({x, y}), window, _WINDOW_READINGS)
    if x not in readings or y not in readings:
        return
    times_ms, of_x, of_y = np.intersect1d(readings[x].times_ms, readings[y].times_ms, return_indices=True)
    if len(times_ms):
        hours = Period(int(times_ms[0]), int(times_ms[-1])).widened(HOUR_MS)
        minutes = read_minutes(tables, asset, hours, unsummarised.pieces(asset, hours, HOUR_MS))
        letters = minutes.at(asset, times_ms).tobytes().decode()
        values = readings[x].actual[of_x].tolist(), readings[y].actual[of_y].tolist()
        yield from map(_Pair, times_ms.tolist(), *values, letters)


def _spread(pairs: list[_Pair], limit: int) -> list[_Pair]:
    """At most `limit` pairs, evenly in time, so that the dense rows around an alarm do not crowd out the others."""
    if len(pairs) <= limit or limit < 2:
        return pairs[:limit]
    times_ms = np.array([pair.time_ms for pair in pairs])
    _, firsts = np.unique(times_ms // interval_ms(pairs[0].time_ms, pairs[-1].time_ms, limit), return_index=True)
    return [pairs[first] for first in firsts.tolist()]
