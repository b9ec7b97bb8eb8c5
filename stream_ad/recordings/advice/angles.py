"""Recognises sensors that may be directions in degrees."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.advice.quantities import SensorClues
from stream_ad.recordings.advice.sample import SampledRows

LEAP = 300  # the least step from one end of the circle to the other
HALF_TURN = (150, 210)
FEWEST_LEAPS = 2
LEAST_NAMED_SPREAD = 20  # of a sensor that is named like a direction, so that it is in degrees and no switch


def likely_angles(
    spread: SampledRows, stretch: SampledRows, clues: Sequence[SensorClues], columns: Sequence[int]
) -> dict[int, str]:
    """By column, among those that keep within 0 to 360 or within ±180: the evidence that it is an angle."""
    evidence = {}
    for column in columns:
        series = spread.series(column)
        low, high = series.min(), series.max()
        if not ((low >= 0 and high <= 360) or (low >= -180 and high <= 180)):
            continue
        if _leaps_between_ends(series) or _leaps_between_ends(stretch.series(column)):
            evidence[column] = "spans 360 and leaps between its ends"
        elif clues[column].is_direction and high - low >= LEAST_NAMED_SPREAD:
            evidence[column] = f"named like a direction, and keeps from {low:.0f} to {high:.0f}"
    return evidence


def _leaps_between_ends(series: NDArray[np.float64]) -> bool:
    """A leap is a small turn to an angle, so it must be commoner than half a turn. In wide noise it is not."""
    steps = np.abs(np.diff(series))
    leaps = (steps >= LEAP).sum()
    half_turns = ((steps >= HALF_TURN[0]) & (steps <= HALF_TURN[1])).sum()
    return bool(leaps >= FEWEST_LEAPS and leaps > half_turns)
