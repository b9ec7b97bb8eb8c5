"""Reduces a message of scores to the little that the overview shows of it: one step for every 5 s of each asset."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_ad.results import Scores, Status

TREND_STEPS = 60  # in the small chart on an asset's card
TREND_STEP_MS = 5_000


class TrendStep(NamedTuple):
    """The last of an asset's rows in one step of its trend, and the highest score among those rows."""

    asset: str
    time_ms: int
    status: Status
    progress: float
    mode: int
    score: float | None
    peak: float | None


def trend_steps(scores: Scores) -> Iterator[TrendStep]:
    """Each asset's steps, oldest first. Those that are too old for its trend are left out."""
    ends_asset = np.diff(scores.owner, append=-1)
    ends_step = np.diff(scores.times_ms // TREND_STEP_MS, append=-1)
    last_rows = np.flatnonzero(ends_asset | ends_step)  # [step]
    first_rows = np.r_[0, last_rows[:-1] + 1]
    peaks = np.fmax.reduceat(scores.score, first_rows)

    # An asset's steps are adjacent. So a step is too old if the one a whole trend later is still the same asset's.
    owners = scores.owner[last_rows]
    owners_a_trend_later = np.r_[owners, np.full(TREND_STEPS, -1)][TREND_STEPS:]
    recent = owners != owners_a_trend_later

    rows = last_rows[recent]
    columns = (scores.owner, scores.times_ms, scores.status, scores.progress, scores.mode, scores.score)
    steps = zip(*(column[rows].tolist() for column in columns), peaks[recent].tolist(), strict=True)
    for owner, time_ms, status, progress, mode, score, peak in steps:
        yield TrendStep(scores.assets[owner], time_ms, Status(status), progress, mode, _finite(score), _finite(peak))


def _finite(score: float) -> float | None:
    return score if math.isfinite(score) else None
