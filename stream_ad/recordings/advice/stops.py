"""Recognises a machine's stops, and words the condition for `off_when`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.advice.quantities import SensorClues
from stream_ad.recordings.advice.sample import SampledRows

FEWEST_STOPS = 3  # fewer are as likely to be faults
SHARES = (0.01, 0.9)  # of the rows, the least and the most that are in stops
REST_BANDS = (0.01, 0.04)  # how near to zero a sensor rests, as shares of its working level: the first that fits
SHIFT = 0.3  # of a sensor's mean rank, between stops and runs, that shows it to change with them; 0.5 is the most
# What best tells that a machine is off, in order.
_TELLING_WORDS = (
    ("run", "running", "on", "status", "state", "enabled"),
    ("speed", "rpm"),
    ("power", "pwr", "kw", "mw", "current", "amps"),
    ("flow", "load", "torque"),
)
_AT_ZERO_WHILE_RUNNING = ("valve", "damper", "position", "level", "pitch", "brake", "alarm", "error", "errors")


class SeenStops(NamedTuple):
    """A sensor that rests at zero while the rest of the asset is different too."""

    column: int
    below: float  # what it reads less than, in a stop
    share: float  # of the rows
    changed: int  # the other sensors that change with it
    others: int

    def condition(self, sensor: str) -> str | None:
        """The text for `off_when`, unless the name has both kinds of quote."""
        quote = next((quote for quote in "\"'" if quote not in sensor), None)
        name = sensor if sensor.isidentifier() else quote and f"{quote}{sensor}{quote}"
        return name and f"{name} < {self.below:g}"

    @property
    def evidence(self) -> str:
        changing = f"{self.changed} of {self.others}" if self.changed < self.others else "the machine's"
        return f"rests near zero in {self.share:.0%} of the rows, and {changing} other sensors change with it"


def likely_stops(sample: SampledRows, clues: Sequence[SensorClues], columns: Sequence[int]) -> SeenStops | None:
    """The best sign of stops among `columns`, which are the machine's own varying sensors.

    One pump that rests in a network of many changes few of the sensors, and is no stop of the asset.
    """
    found = []
    for column in columns:
        if clues[column].says(*_AT_ZERO_WHILE_RUNNING) or clues[column].is_temperature:
            continue
        if len(columns) < 2 or (below := _rest_threshold(sample.series(column))) is None:
            continue
        is_off = sample.values[column] < below
        is_on = sample.values[column] >= below
        share = is_off.sum() / (is_off.sum() + is_on.sum())
        starts = int((np.diff((sample.series(column) < below).astype(np.int8)) > 0).sum())
        lasts = is_off.sum() >= 3 * starts  # unlike a reading that drops out
        if starts < FEWEST_STOPS or not lasts or not SHARES[0] <= share <= SHARES[1]:
            continue
        contrast = (is_on / is_on.sum() - is_off / is_off.sum()).astype(np.float32)
        shifts = (sample.ranks @ contrast)[[other for other in columns if other != column]]
        changed = int((np.abs(shifts) >= SHIFT).sum())
        is_named = _preference(clues[column]) < len(_TELLING_WORDS)
        if not is_named and share > 0.5:  # more likely a brake or a blade's pitch
            continue
        if changed >= len(shifts) * (0.4 if is_named else 0.5):
            found.append(SeenStops(column, below, float(share), changed, len(shifts)))
    return min(found, key=lambda stops: (_preference(clues[stops.column]), -stops.changed), default=None)


def _preference(clues: SensorClues) -> int:
    """Lower for a sensor that is named as a better sign of running."""
    telling = [clues.says(*words) or clues.unit in words for words in _TELLING_WORDS]
    return telling.index(True) if any(telling) and not clues.is_temperature else len(telling)


def _rest_threshold(series: NDArray[np.float64]) -> float | None:
    """A round value that parts a crowd of readings at zero from the working ones, if there is such a crowd."""
    level = float(np.quantile(series, 0.95))
    if level <= 0 or np.quantile(series, 0.005) < -0.1 * level:  # it swings through zero
        return None
    for band in REST_BANDS:
        resting = (series <= band * level).sum()
        just_above = (series <= 2 * band * level).sum() - resting
        if resting > 4 * just_above:
            well_above = (series <= 0.25 * level).sum() - resting
            threshold = 0.1 * level if well_above < resting / 5 else band * level
            return 0.5 if np.isin(series, (0, 1)).all() else float(f"{threshold:.1g}")
    return None
