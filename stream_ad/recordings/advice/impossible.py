"""Finds values that no sensor truly reads: well-known codes for a missing value, and what physics rules out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.advice.quantities import SensorClues
from stream_ad.recordings.survey import ABSURD
from stream_ad.recordings.table import BATCH_CELLS
from stream_ad.recordings.track import Track

_NINES = (999, 9999, 99_999, 999_999, 999.9, 999.99, 9999.9, 9999.99)
_REGISTER_ENDS = (32_767, -32_767, -32_768, 65_535, 3276.7, -3276.8, 6553.5, 2**31 - 1, -(2**31), 2**32 - 1)
KNOWN_CODES = (*_NINES, *(-nines for nines in _NINES), -999.25, *_REGISTER_ENDS)

ABSOLUTE_ZERO = -273.0  # in °C, or near enough: an open circuit is often reported as -273.15
# What to allow a temperature. The upper end is generous, since a true fault beyond it would count as missing.
ORDINARY_TEMPERATURES = (-60.0, 2000.0)


class ImpossibleValues(NamedTuple):
    """A sensor that has read what cannot be true."""

    sensor: str
    example: float
    reason: str  # as in `absolute zero`
    valid: tuple[float, float]  # the range to suggest


@dataclass
class _Tally:
    """What a closer look at one sensor has found. All but `codes` leave out the known codes."""

    codes: Counter[float] = field(default_factory=Counter)
    low: float = np.inf
    high: float = -np.inf
    count: int = 0
    at_absolute_zero: int = 0  # or below
    deep_frozen: int = 0  # between that and -100
    frosty: int = 0  # between that and -40

    def add(self, values: NDArray[np.float64]) -> None:
        is_code = np.isin(values.astype(np.float32), np.array(KNOWN_CODES, np.float32))  # as a PLC may have held them
        codes, counts = np.unique(values[is_code], return_counts=True)
        self.codes.update(dict(zip(codes.tolist(), counts.tolist(), strict=True)))
        others = values[~is_code]
        self.low = others.min(initial=self.low)
        self.high = others.max(initial=self.high)
        self.count += len(others)
        above_zero = others[others > ABSOLUTE_ZERO]
        self.at_absolute_zero += len(others) - len(above_zero)
        self.deep_frozen += int((above_zero < -100).sum())
        self.frosty += int((above_zero < -40).sum())

    def stands_apart(self, code: float) -> bool:
        """Whether a known code lies too far from the other values to be one of them."""
        if code < 0 <= self.low:
            return True
        spread = self.high - self.low
        gap = max(self.low - code, code - self.high)
        return spread > 0 and gap > spread * (3 if code in _NINES else 0.5)


def find_impossible(
    track: Track, clues: Sequence[SensorClues], valid: Sequence[tuple[float, float] | None]
) -> tuple[dict[float, list[str]], list[ImpossibleValues]]:
    """The sensors of each known code, and the sensors that defy physics. What is outside `valid` is missing already.

    Only a track with a suspect extreme is read again.
    """
    extremes = track.survey.ranges
    tallies = {column: _Tally() for column, ends in enumerate(extremes) if _is_suspect(clues[column], *ends)}
    names = [track.sensors[column] for column in tallies]
    for chunk in track.spool.read(names, max(1, BATCH_CELLS // len(track.sensors))) if tallies else ():
        for (column, tally), values in zip(tallies.items(), chunk.values.T, strict=True):
            low, high = valid[column] or (-ABSURD, ABSURD)
            tally.add(values[(values >= max(low, -ABSURD)) & (values <= min(high, ABSURD))])

    codes: dict[float, list[str]] = {}
    impossible = []
    for name, (column, tally) in zip(names, tallies.items(), strict=True):
        for code in filter(tally.stands_apart, tally.codes):
            codes.setdefault(code, []).append(name)
        if found := _too_cold(name, clues[column], tally) or _beyond_scale(name, clues[column], tally):
            impossible.append(found)
    return codes, impossible


def _is_suspect(clues: SensorClues, low: float, high: float) -> bool:
    if any(abs(end / code - 1) < 1e-6 for end in (low, high) for code in KNOWN_CODES):
        return True
    if scale := _scale(clues):
        return low < scale[1][0] or high > scale[1][1]
    return _is_absolute_zero(low) or (clues.is_temperature and low <= ABSOLUTE_ZERO)


def _is_absolute_zero(value: float) -> bool:
    return ABSOLUTE_ZERO - 0.3 <= value <= ABSOLUTE_ZERO or -460 <= value <= -459.5


def _too_cold(name: str, clues: SensorClues, tally: _Tally) -> ImpossibleValues | None:
    """Unless it is known to be in °C, the readings must also stand apart, as a power of -273.1 would not."""
    is_temperature = clues.is_temperature or (not clues.unit and _is_absolute_zero(tally.low))
    stands_apart = tally.at_absolute_zero > tally.deep_frozen or tally.deep_frozen < tally.count / 10_000
    if not (tally.at_absolute_zero and is_temperature and (clues.is_celsius or stands_apart)):
        return None
    low, high = ORDINARY_TEMPERATURES
    if tally.frosty > tally.count / 20:  # a freezer, or a liquid gas
        low = ABSOLUTE_ZERO + 1
    reason = "absolute zero" if _is_absolute_zero(tally.low) else "below absolute zero"
    return ImpossibleValues(name, tally.low, reason, (low, max(high, round(2 * tally.high))))


def _beyond_scale(name: str, clues: SensorClues, tally: _Tally) -> ImpossibleValues | None:
    if not (scale := _scale(clues)):
        return None
    quantity, (low, high) = scale
    if tally.low >= low and tally.high <= high:
        return None
    return ImpossibleValues(name, tally.low if tally.low < low else tally.high, f"no {quantity}", (low, high))


def _scale(clues: SensorClues) -> tuple[str, tuple[float, float]] | None:
    """The quantity and its range, with room for an instrument's error, if its unit leaves no doubt of either."""
    if clues.is_humidity:
        return "relative humidity", (-5, 110)
    if clues.is_wind_speed and clues.unit == "m/s":
        return "wind speed", (-1, 120)
    if clues.unit == "ph":
        return "pH", (-1, 15)
    return None
