"""Finds the stretches of a history in which a sensor was far from what the rest of that history shows of it.

Robust curves are fitted to a sample of the whole. Each stretch of about half a day then gets a level and an unrest for
each sensor, and is held against the other stretches. So what is so most of the time is never found.
"""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.maths.peaks import REVIEW_MS
from stream_ad.learners.relations.curves import Curves, Prediction
from stream_ad.learners.relations.design import column_quantiles
from stream_ad.learners.relations.fitting import fit_curves
from stream_ad.learners.relations.wrapping import goes_round
from stream_ad.monitoring.conditioning.counter_finding import find_totalisers
from stream_ad.monitoring.conditioning.state_finding import MAD
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensor_names import is_named
from stream_ad.settings.states import is_state
from stream_ad.state.slots import Slots
from stream_ad.texts import without_codes
from stream_ad.training.history import RunningHistory
from stream_ad.training.state_levels import StateLevels
from stream_ad.wording import two_digits

SAMPLE_ROWS = 2048
FEWEST_STRETCHES, FEWEST_ROWS = 40, 4  # of a history, and of one stretch
MOST_ROWS = 2000  # of one stretch
OFF = 6.0  # times the scatter of the stretches' levels, from which one is unhealthy
LEADS_UP = 0.5  # of that, from which its neighbours belong to it
LEAST_SCATTER = 0.3  # spreads, so that a level which is off by less than two of them is never unhealthy
LEAST_LOG_SCATTER = 0.2  # of the unrest, which must therefore have tripled
RESTLESS = 0.5  # a sensor that repeats fewer of its readings in most stretches is at fault where it repeats them all


class UnhealthyStretch(NamedTuple):
    """The rows from number `start` to just before `end`."""

    start: int
    end: int
    why: str


class _StretchFigures(NamedTuple):
    """Each field is `[stretch, sensor]`, and NaN where a stretch says too little."""

    level: Floats  # the median residual, in spreads
    deviation: Floats  # the same in plant units
    log_unrest: Floats  # of the residuals' median move from row to row, in spreads
    still: Floats  # the share of its readings that repeat the one before


def find_unhealthy(history: RunningHistory, kept: Flags, settings: MonitorSettings) -> list[UnhealthyStretch]:
    """Those among the `kept` rows, in order. A history that is too short to compare with itself has none."""
    rows = np.flatnonzero(kept)
    if len(rows) < FEWEST_STRETCHES * FEWEST_ROWS:
        return []
    period_ms = float(np.median(np.diff(history.times_ms[rows])))
    length = int(np.clip(min(REVIEW_MS / period_ms, len(rows) / FEWEST_STRETCHES), FEWEST_ROWS, MOST_ROWS))
    bounds = np.linspace(0, len(history), len(history) // length + 1).astype(np.int64)

    sample = history.read(np.unique(rows[np.linspace(0, len(rows) - 1, SAMPLE_ROWS).astype(np.int64)]))
    counts_up = find_totalisers(without_codes(sample.values)[None], sample.times_ms[None])[0]
    are_states = np.array([is_state(sensor, settings) for sensor in history.sensors])
    are_angles = np.array([is_named(sensor, settings.angles) for sensor in history.sensors])
    states = StateLevels(sample.values, are_states, has_a_level=~(counts_up | are_angles))
    curves = _curves(np.where(counts_up, np.nan, states.evened(sample.values)), are_angles)
    figures = _figures(history, bounds, kept, curves, states)

    judged = ~counts_up & ~np.array([is_named(sensor, settings.inputs) for sensor in history.sensors])
    matters = ~(np.abs(figures.deviation) < [settings.sensor(name).least_change or 0 for name in history.sensors])
    is_restless = column_quantiles(figures.still, (0.75,))[0] < RESTLESS
    troubles = np.stack(
        [
            np.abs(_standing_out(figures.level, LEAST_SCATTER)) * matters,
            _standing_out(figures.log_unrest, LEAST_LOG_SCATTER),
            np.where((figures.still == 1) & is_restless & (length >= 4 * FEWEST_ROWS), 1e9, 0),
        ]
    )
    troubles *= judged
    return [
        UnhealthyStretch(int(bounds[run[0]]), int(bounds[run[-1] + 1]), _why(history, settings, figures, troubles, run))
        for run in _runs(troubles.max((0, 2)))
    ]


def _curves(sample: Floats, named_angles: Flags) -> Curves:
    circular = named_angles | [not np.isnan(column).all() and goes_round(column) for column in sample.T]
    curves = Curves(len(circular))
    curves.store(Slots([curves]).take(), fit_curves(sample, circular))
    return curves


def _figures(
    history: RunningHistory, bounds: Integers, kept: Flags, curves: Curves, states: StateLevels
) -> _StretchFigures:
    figures = np.full((4, len(bounds) - 1, len(history.sensors)), np.nan)
    for stretch, ((start, end), values) in enumerate(zip(pairwise(bounds), history.read_each(bounds), strict=True)):
        values = states.evened(values[kept[start:end]])
        if 2 * len(values) >= max(end - start, 2 * FEWEST_ROWS - 1):
            figures[:, stretch] = _of_one_stretch(values, curves.predict(0, values))
    return _StretchFigures(*figures)


def _of_one_stretch(values: Floats, found: Prediction) -> Floats:
    residuals = found.residual / found.spread
    [level] = column_quantiles(residuals, (0.5,))
    [deviation] = column_quantiles(found.residual, (0.5,))
    [unrest] = column_quantiles(np.abs(np.diff(residuals, axis=0)), (0.5,))
    log_unrest = np.log(np.where(unrest > 0, unrest, np.nan))
    steps = np.diff(values, axis=0)
    still = (steps == 0).sum(0) / np.maximum(np.isfinite(steps).sum(0), 1)
    is_told = 2 * np.isfinite(residuals).sum(0) >= len(values)
    return np.where(is_told, [level, deviation, log_unrest, still], np.nan)


def _standing_out(figures: Floats, least_scatter: float) -> Floats:
    """`[stretch, sensor]`: how far each is above the usual, in units of the stretches' own scatter. 0 for NaN."""
    [usual] = column_quantiles(figures, (0.5,))
    [scatter] = column_quantiles(np.abs(figures - usual), (0.5,))
    above: Floats = np.nan_to_num((figures - usual) / np.maximum(MAD * scatter, least_scatter))
    return above


def _runs(worst: Floats) -> list[Integers]:
    """The runs of stretches that are somewhat off, and of which at least one is plainly so."""
    somewhat = np.flatnonzero(worst > LEADS_UP * OFF)
    runs = np.split(somewhat, np.flatnonzero(np.diff(somewhat) > 1) + 1)
    return [run for run in runs if len(run) and worst[run].max() > OFF]


def _why(
    history: RunningHistory, settings: MonitorSettings, figures: _StretchFigures, troubles: Floats, run: Integers
) -> str:
    """The trouble that leads in most of a run's stretches. `troubles` is `[kind, stretch, sensor]`."""
    plainly = run[troubles[:, run].max((0, 2)) > OFF]
    leading = Counter(int(troubles[:, stretch].argmax()) for stretch in plainly)
    kind, sensor = divmod(leading.most_common(1)[0][0], len(history.sensors))
    name = history.sensors[sensor]
    worst = run[troubles[kind, run, sensor].argmax()]
    if kind == 0:
        deviation = figures.deviation[worst, sensor]
        size = f"{two_digits(abs(deviation))} {settings.sensor(name).unit or ''}".strip()
        return f"{name} was up to {size} {'above' if deviation > 0 else 'below'} the expected"
    if kind == 1:
        [usual] = column_quantiles(figures.log_unrest, (0.5,))[:, sensor]
        return f"{name} was up to {np.exp(figures.log_unrest[worst, sensor] - usual):.0f} times as unsteady as usual"
    return f"{name} stood still"
