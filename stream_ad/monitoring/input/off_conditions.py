"""Evaluates `off_when`. All conditions are lines of one table, so assets with different ones share a loop."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.arrays import Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.conditions import Condition
from stream_ad.texts import HIGHEST_CODE, LOWEST_CODE

UNKNOWN = 0.5  # the truth of a condition that depends on a missing value

_BELOW, _EQUAL, _ABOVE = 1, 2, 4  # a relation is the sum of the outcomes for which it holds
_RELATIONS = {
    "<": _BELOW,
    "<=": _BELOW + _EQUAL,
    ">": _ABOVE,
    ">=": _ABOVE + _EQUAL,
    "=": _EQUAL,
    "==": _EQUAL,
    "!=": _BELOW + _ABOVE,
}
_LINE = np.dtype([("column", np.int64), ("relation", np.int64), ("value", float), ("ends_alternative", bool)])


class Evaluation(NamedTuple):
    """What a condition makes of each row."""

    truth: Floats  # [row]: 1, 0 or `UNKNOWN`
    margin: Floats  # [row]: how far it is from holding, in the units of the sensor that decides; NaN if unknown


class ConditionTable:
    """A line for each comparison of each condition. Assets with the same condition and columns share their lines."""

    def __init__(self) -> None:
        self._lines = np.zeros(0, _LINE)
        self._ranges: dict[tuple[str, tuple[int, ...]], tuple[int, int]] = {}

    def add(self, text: str, sensors: tuple[str, ...]) -> tuple[int, int]:
        """The first line of a condition, for an asset with these sensors, and the line after its last."""
        condition = Condition.parse(text)
        columns = {name: sensors.index(name) if name in sensors else -1 for name in condition.sensors}
        key = text, tuple(columns.values())
        if key not in self._ranges:
            lines = [
                (columns[each.sensor], _RELATIONS[each.relation], each.value, place == len(alternative))
                for alternative in condition.alternatives
                for place, each in enumerate(alternative, 1)
            ]
            self._ranges[key] = len(self._lines), len(self._lines) + len(lines)
            self._lines = np.concatenate([self._lines, np.array(lines, _LINE)])
        return self._ranges[key]

    def evaluate(self, ranges: Integers, values: Floats) -> Evaluation:
        """For each of `[row, sensor]`, the condition in its `[row, 2]` range of lines. An empty range never holds."""
        return _evaluate(self._lines, ranges, values)


def truth(text: str, sensors: tuple[str, ...], values: Floats) -> Floats:
    """One condition on one asset's `[row, sensor]`: 1, 0 or `UNKNOWN` for each row."""
    table = ConditionTable()
    ranges = np.tile(table.add(text, sensors), (len(values), 1))
    return table.evaluate(ranges, np.ascontiguousarray(values, float)).truth


@compiled
def _evaluate(lines: NDArray[Any], ranges: Integers, values: Floats) -> Evaluation:
    """An alternative is as true, and as near, as its worst comparison; a condition is as its best alternative."""
    truths = np.zeros(len(values))
    margins = np.full(len(values), np.nan)
    for row in range(len(values)):
        all_hold, furthest = 1.0, -np.inf
        for line in lines[ranges[row, 0] : ranges[row, 1]]:
            value = values[row, line.column] if line.column >= 0 else np.nan
            holds, distance = _compare(value, line.relation, line.value)
            all_hold = min(all_hold, holds)
            furthest = np.maximum(furthest, distance)
            if line.ends_alternative:
                truths[row] = max(truths[row], all_hold)
                margins[row] = np.fmin(margins[row], furthest)
                all_hold, furthest = 1.0, -np.inf
    return Evaluation(truths, margins)


@inlined
def _compare(value: float, relation: int, threshold: float) -> tuple[float, float]:
    """The truth of one comparison, and its margin. An equality has no margin until it holds."""
    if np.isnan(value):
        return UNKNOWN, 0.0 if relation == _BELOW + _ABOVE else np.nan
    side = relation & ~_EQUAL
    if side in (_BELOW, _ABOVE) and LOWEST_CODE <= value <= HIGHEST_CODE:  # a text is neither high nor low
        return UNKNOWN, np.nan
    outcome = _BELOW if value < threshold else _ABOVE if value > threshold else _EQUAL
    holds = 1.0 if relation & outcome else 0.0
    if side == _BELOW:
        return holds, value - threshold
    if side == _ABOVE:
        return holds, threshold - value
    return holds, 0.0 if holds else np.nan
