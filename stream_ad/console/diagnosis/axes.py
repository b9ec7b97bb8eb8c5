"""Suggests which two sensors to plot against each other: those that move together, as power does with the wind."""

from collections.abc import Sequence
from itertools import combinations
from statistics import correlation

import numpy as np
from pydantic import BaseModel, Field

from stream_ad.console.diagnosis.roles import SensorRoles, sensor_roles
from stream_ad.console.state import ConsoleState
from stream_ad.storage.store import RECENT_ROWS, SensorTrend

MOST_CANDIDATES = 16
_ROWS = 1000  # about this many of the newest are compared
_POINTS = 200
_FEWEST_POINTS = 5
_CLOSE_ENOUGH = 0.5  # the rank correlation from which an input is preferred to a closer sensor that is none


class Axes(BaseModel):
    """Two sensors to plot. One is unset if the asset has too few."""

    x: str | None = Field(description="The sensor that `y` follows most closely; an input if one does well.")
    y: str | None


def suggested_axes(console: ConsoleState, asset: str, y: str | None, end_ms: int) -> Axes:
    """The axes for `y`, or the best two if it is unset, judged by the readings up to `end_ms`."""
    recent_ms = console.store.last_values(asset, end_ms).recent_ms
    start_ms = max(end_ms - recent_ms * _ROWS // RECENT_ROWS, 0)
    names = console.store.sensor_names(asset, start_ms, end_ms)
    roles = sensor_roles(console, asset, names)
    candidates = _candidates([name for name in names if name != y], roles)
    if y is None:
        # Inputs come first among the candidates, so they fall on x.
        pairs = [(first, second) for first, second in combinations(candidates, 2) if second not in roles.inputs]
    else:
        pairs = [(x, y) for x in candidates]
    if not pairs:
        return Axes(x=None, y=y or next(iter(names), None))
    compared = list(dict.fromkeys(name for pair in pairs for name in pair))
    trends = console.store.sensor_trends(asset, compared, start_ms, end_ms, _POINTS)

    def merit(pair: tuple[str, str]) -> tuple[bool, float]:
        closeness = _rank_correlation(trends[pair[0]], trends[pair[1]])
        return pair[0] in roles.inputs and closeness >= _CLOSE_ENOUGH, closeness

    best_x, best_y = max(pairs, key=merit)
    return Axes(x=best_x, y=best_y)


def _candidates(names: Sequence[str], roles: SensorRoles) -> list[str]:
    """Inputs first. Angles and states have no order to follow, and serve only if there is too little else."""
    unordered = {*roles.angles, *roles.states}
    ordered = [name for name in names if name not in unordered]
    usable = ordered if len(ordered) >= 2 else names
    inputs = [name for name in usable if name in roles.inputs][: MOST_CANDIDATES // 2]
    return [*inputs, *(name for name in usable if name not in roles.inputs)][:MOST_CANDIDATES]


def _rank_correlation(first: SensorTrend, second: SensorTrend) -> float:
    """From 0 to 1, whether they move together or against each other. Ranks serve for bent curves too."""
    first_means, second_means = _means(first), _means(second)
    shared_times = sorted(first_means.keys() & second_means.keys())
    columns = [[means[time_ms] for time_ms in shared_times] for means in (first_means, second_means)]
    ranks = [np.searchsorted(np.sort(column), column).tolist() for column in columns]
    if len(shared_times) < _FEWEST_POINTS or not all(map(any, ranks)):
        return 0.0
    return abs(correlation(*ranks))


def _means(trend: SensorTrend) -> dict[int, float]:
    """By interval, and of the scored rows if there are any. In a stop all sensors move together, which tells little."""
    intervals = zip(trend.times_ms, trend.expected, trend.residual, strict=True)
    scored = {
        time_ms: expected + residual
        for time_ms, expected, residual in intervals
        if expected is not None and residual is not None
    }
    return scored or dict(zip(trend.times_ms, trend.actual, strict=True))
