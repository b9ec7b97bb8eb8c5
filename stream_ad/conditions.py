"""Conditions on sensors, such as `speed < 5 or state == "STOPPED"`. They are parsed, and never run as code."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

from stream_ad.texts import as_value

_NUMBER = r"true|false|[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_VALUE = rf"""(?:{_NUMBER}|"\s*[^"\s][^"]*"|'\s*[^'\s][^']*')"""
_LIST = rf"[(\[]\s*{_VALUE}(?:\s*,\s*{_VALUE})*\s*[)\]]"
_COMPARISON = re.compile(
    r"""\s*(?:"(?P<double>[^"]+)"|'(?P<single>[^']+)'|(?P<bare>[^\s"'<>=!()]+))\s*"""
    r"(?P<relation>(?P<order>[<>]=?)|[=!]=|=|(?P<among>(?<=\s)(?:not\s+)?in))\s*"
    rf"(?P<value>(?(order)(?:{_NUMBER})|(?(among){_LIST}|{_VALUE})))"
    r"(?:\s+(?P<joint>and|or)\b|\s*\Z)",
    re.IGNORECASE,
)
MOST_CHARACTERS = 2000
MOST_ALTERNATIVES = 1000  # once each `in` is spelt out


class SensorComparison(NamedTuple):
    """One comparison of a sensor with a number or a text, such as `speed < 5`."""

    sensor: str
    relation: str
    value: float  # a text's code
    text: str | None = None  # as it was written


Alternative = tuple[SensorComparison, ...]


@dataclass(frozen=True)
class Condition:
    """Comparisons of sensors, joined by `and` and `or`, of which `and` binds tighter."""

    alternatives: tuple[Alternative, ...]  # it holds if all the comparisons of any one of these do
    sensors: tuple[str, ...]  # those that it names, each once
    with_text: tuple[SensorComparison, ...]  # its comparisons with a text, each once

    @classmethod
    @lru_cache(maxsize=256)
    def parse(cls, text: str) -> Self:
        """Read a condition, or raise a `ValueError` that says where it stops making sense."""
        if len(text) > MOST_CHARACTERS:
            raise ValueError(f"a condition may have {MOST_CHARACTERS} characters")
        finished: list[Alternative] = []
        begun: list[Alternative] = [()]  # those to which an `and` adds
        place = 0
        joint = "or"  # the word before the next comparison; empty at the end of the text
        while joint:
            if not (found := _COMPARISON.match(text, place)):
                raise ValueError(
                    f"cannot read the condition from {text[place:].strip()[:40]!r} on; write comparisons with a number"
                    """ or a quoted text, such as speed < 5 or "Motor Run" == 0 or state in ("STOPPED", "IDLE"),"""
                    " joined by and, or, with no brackets around them"
                )
            begun = [earlier + later for earlier in begun for later in _ways_to_hold(found)]
            if len(finished) + len(begun) > MOST_ALTERNATIVES:
                raise ValueError(f"the lists of a condition may give {MOST_ALTERNATIVES} combinations")
            place = found.end()
            joint = (found["joint"] or "").lower()
            if joint != "and":
                finished += begun
                begun = [()]
        comparisons = dict.fromkeys(comparison for alternative in finished for comparison in alternative)
        sensors = dict.fromkeys(comparison.sensor for comparison in comparisons)
        return cls(tuple(finished), tuple(sensors), tuple(each for each in comparisons if each.text))


def with_names(text: str, names: Mapping[str, str]) -> str:
    """A valid condition with other names for some of its sensors. One that no quotes can hold is not put in."""

    def renamed(found: re.Match[str]) -> str:
        sensor = names.get(found["double"] or found["single"] or found["bare"])
        quote = next((each for each in "\"'" if sensor and each not in sensor), None)
        return f" {quote}{sensor}{quote} {text[found.start('relation') : found.end()]}" if quote else found[0]

    return _COMPARISON.sub(renamed, text).strip()


def _ways_to_hold(found: re.Match[str]) -> list[Alternative]:
    """One comparison of the text. `in` holds if any of its values is equal, and `not in` if all differ."""
    sensor = found["double"] or found["single"] or found["bare"]
    written = re.findall(_VALUE, found["value"], re.IGNORECASE)

    def compared(relation: str, value: str) -> SensorComparison:
        text = value[1:-1] if value[0] in "\"'" else None
        return SensorComparison(sensor, relation, as_value(text or value), text)

    if not found["among"]:
        return [(compared(found["relation"], found["value"]),)]
    if found["among"].lower() == "in":
        return [(compared("==", value),) for value in written]
    return [tuple(compared("!=", value) for value in written)]
