"""Conditions on sensors, such as `speed < 5 or "Motor Run" == 0`. They are parsed, and never run as code."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

_COMPARISON = re.compile(
    r"""\s*(?:"(?P<double>[^"]+)"|'(?P<single>[^']+)'|(?P<bare>[^\s"'<>=!()]+))\s*(?P<relation>[<>=!]=|[<>=])\s*"""
    r"(?P<value>true|false|[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?:\s+(?P<joint>and|or)\b|\s*\Z)",
    re.IGNORECASE,
)
_TRUTH_VALUES = {"true": "1", "false": "0"}
MOST_CHARACTERS = 2000


class SensorComparison(NamedTuple):
    """One comparison of a sensor with a number, such as `speed < 5`."""

    sensor: str
    relation: str
    value: float


@dataclass(frozen=True)
class Condition:
    """Comparisons of a sensor with a number, joined by `and` and `or`, of which `and` binds tighter."""

    alternatives: tuple[tuple[SensorComparison, ...], ...]  # it holds if all the comparisons of any one of these do
    sensors: tuple[str, ...]  # those that it names, each once

    @classmethod
    @lru_cache(maxsize=256)
    def parse(cls, text: str) -> Self:
        """Read a condition, or raise a `ValueError` that says where it stops making sense."""
        if len(text) > MOST_CHARACTERS:
            raise ValueError(f"a condition may have {MOST_CHARACTERS} characters")
        alternatives: list[list[SensorComparison]] = []
        place = 0
        joint = "or"  # the word before the next comparison; empty at the end of the text
        while joint:
            if not (found := _COMPARISON.match(text, place)):
                raise ValueError(
                    f"cannot read the condition from {text[place:].strip()[:40]!r} on; write comparisons with a number,"
                    """ such as speed < 5 or "Motor Run" == 0, joined by and, or, with no brackets"""
                )
            if joint == "or":
                alternatives.append([])
            value = _TRUTH_VALUES.get(found["value"].lower(), found["value"])
            sensor = found["double"] or found["single"] or found["bare"]
            alternatives[-1].append(SensorComparison(sensor, found["relation"], float(value)))
            place = found.end()
            joint = (found["joint"] or "").lower()
        sensors = dict.fromkeys(comparison.sensor for comparisons in alternatives for comparison in comparisons)
        return cls(tuple(map(tuple, alternatives)), tuple(sensors))
