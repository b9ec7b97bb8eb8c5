"""Recognises sensors that may be directions in degrees."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.table import BATCH_CELLS
from stream_ad.recordings.track import Track

LEAP = 300  # the least step from one end of the circle to the other
HALF_TURN = (150, 210)
FEWEST_LEAPS = 2


def likely_angles(track: Track) -> list[str]:
    """The sensors that keep within 0 to 360, or within ±180, and leap between the two ends.

    A leap is a small turn to an angle, so it must be commoner than half a turn. In wide noise it is not.
    """
    columns = [column for column, (low, high) in enumerate(track.survey.ranges) if _fills_a_circle(low, high)]
    if not columns:
        return []
    leaps, half_turns = _count_steps(track, columns)
    is_angle = (leaps >= FEWEST_LEAPS) & (leaps > half_turns)
    return [track.sensors[column] for column in np.compress(is_angle, columns)]


def _fills_a_circle(low: float, high: float) -> bool:
    return high - low >= LEAP and ((low >= 0 and high <= 360) or (low >= -180 and high <= 180))


def _count_steps(track: Track, columns: Sequence[int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """[column]: the leaps, and the half turns, between each value and the next that is not missing."""
    leaps = np.zeros(len(columns), np.int64)
    half_turns = np.zeros(len(columns), np.int64)
    latest = np.full(len(columns), np.nan)
    for chunk in track.chunks(max(1, BATCH_CELLS // len(track.sensors))):
        for place, values in enumerate(chunk.values.T[columns]):
            series = np.append(latest[place], values[np.isfinite(values)])
            steps = np.abs(np.diff(series))
            leaps[place] += (steps >= LEAP).sum()
            half_turns[place] += ((steps >= HALF_TURN[0]) & (steps <= HALF_TURN[1])).sum()
            latest[place] = series[-1]
    return leaps, half_turns
