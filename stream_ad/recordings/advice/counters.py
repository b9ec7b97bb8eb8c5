"""Recognises sensors that count up, such as an energy meter."""

import numpy as np
from numpy.typing import NDArray

FEWEST_RISES = 20


def is_counter(series: NDArray[np.float64]) -> bool:
    """Whether the values only rise or stand still, but for a reset now and then and a rare glitch."""
    steps = np.diff(series)
    rises = int((steps > 0).sum())
    is_reset = series[1:] < series[:-1] / 2
    resets = int(is_reset.sum())
    other_falls = int(((steps < 0) & ~is_reset).sum())
    return rises >= FEWEST_RISES and series.min() >= 0 and resets <= rises / 10 and other_falls <= rises / 200
