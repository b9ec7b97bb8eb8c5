"""How the values of late rows join a sensor's trend: they fill its gaps, and change nothing else."""

from bisect import bisect_left
from dataclasses import astuple

from stream_ad.storage.store import SensorTrend

# By default a sensor that is heard has a stored value this often. A late one between those is no gap's, but comes from
# a row that was sent twice or overtaken.
_NO_GAP_MS = 30_000


def with_late_values(on_time: SensorTrend, late: SensorTrend) -> SensorTrend:
    """One trend from two that have intervals of the same width."""
    in_gaps = [interval for interval in zip(*astuple(late), strict=True) if _is_in_a_gap(interval[0], on_time.times_ms)]
    if not in_gaps:
        return on_time
    intervals = sorted([*zip(*astuple(on_time), strict=True), *in_gaps])
    return SensorTrend(*map(list, zip(*intervals, strict=True)))


def _is_in_a_gap(time_ms: int, times_ms: list[int]) -> bool:
    nearest = bisect_left(times_ms, time_ms - _NO_GAP_MS)
    return nearest == len(times_ms) or times_ms[nearest] > time_ms + _NO_GAP_MS
