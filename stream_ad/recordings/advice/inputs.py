"""Recognises sensors that may be inputs: the weather, set points and loads.

Values alone cannot tell a cause from its effect, so the name decides, and the values must fit it.
"""

from collections.abc import Sequence

import numpy as np

from stream_ad.recordings.advice.quantities import SensorClues
from stream_ad.recordings.advice.sample import SampledRows
from stream_ad.wording import counted

FOLLOWS = 0.5  # the least rank correlation of a sensor that moves with another
_OUTDOORS = ("ambient", "amb", "tamb", "outdoor", "outdoors", "outside", "weather", "oat", "wetbulb", "drybulb")
_SUN_AND_RAIN = ("irradiance", "irradiation", "insolation", "ghi", "dni", "poa", "rain", "rainfall", "barometric")
_SET_POINTS = ("setpoint", "setpt", "sp", "demand", "sollwert")
_LOADS = ("load", "throughput", "feedrate", "occupancy")
_PARTS = ("bearing", "gearbox", "generator", "gen", "motor", "stator", "oil", "cell", "valve", "vibration", "error")
# Abbreviations from the weather, which mean too much else to count unless the asset has a wind speed.
_SHORT_NAMES = {"ot": "the outdoor temperature", "wa": "the wind's direction", "wd": "the wind's direction"}


def likely_inputs(sample: SampledRows, clues: Sequence[SensorClues], varying: Sequence[int]) -> dict[int, str]:
    """By column, among `varying`: the evidence that it is an input."""
    has_wind = any(_is_wind_speed(clues[column], sample, column) for column in varying)
    roles = {}
    for column in varying:
        if _is_wind_speed(clues[column], sample, column):
            roles[column] = "the wind's speed"
        elif role := _role_by_name(clues[column], has_wind):
            roles[column] = role
    others = [column for column in varying if column not in roles]
    if not roles or not others:
        return {}

    ranks = sample.ranks
    lengths = np.maximum(np.linalg.norm(ranks, axis=1), 1e-9)
    evidence = {}
    for column, role in roles.items():
        correlations = ranks @ ranks[column] / (lengths * lengths[column])
        if followers := int((np.abs(correlations[others]) >= FOLLOWS).sum()):
            evidence[column] = f"named like {role}, and moves with {counted(followers, 'other sensor')}"
        elif not clues[column].says(*_LOADS, "sp"):  # words that mean too much else
            evidence[column] = f"named like {role}"
    return evidence


def _is_wind_speed(clues: SensorClues, sample: SampledRows, column: int) -> bool:
    if not clues.is_wind_speed:
        return False
    low, typical = np.quantile(sample.series(column), [0.01, 0.5])
    return bool(low > -1 and typical < 60)


def _role_by_name(clues: SensorClues, has_wind: bool) -> str | None:
    if clues.says(*_SET_POINTS):
        return "a set point"
    if clues.says(*_PARTS):
        return None
    if clues.says("wind", "winddir") and not clues.is_temperature:  # which would be a winding's
        return "the wind's direction" if clues.is_direction else "the wind"
    if clues.says(*_OUTDOORS, *_SUN_AND_RAIN):
        return "the weather"
    if clues.says(*_LOADS) and not clues.is_temperature:
        return "a load"
    return next((role for word, role in _SHORT_NAMES.items() if has_wind and clues.says(word)), None)
