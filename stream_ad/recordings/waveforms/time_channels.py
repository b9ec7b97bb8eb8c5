"""Reads a column or a channel of times more finely than to the millisecond."""

import re

import polars as pl

from stream_ad.recordings.times.spellings import is_time_name

_TIME_WORD = r"t|x_value|(?:elapsed|relative|rel\.?|sample)?[\s_]*(?:time(?:[\s_]*stamps?)?|zeit|temps|tiempo)|elapsed"
_UNITS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msec|millis(?:econds?)?",
    "us": "[uµμ]s|[uµμ]sec|micros(?:econds?)?",
    "ns": "ns|nanos(?:econds?)?",
    "min": "min|minutes?",
    "h": "h|hrs?|hours?",
}
_ANY_UNIT = "|".join(_UNITS.values())
_ELAPSED_NAME = re.compile(
    rf"#?\s*(?:(?:{_TIME_WORD})(?:[\s_/]*(?:in )?[(\[]?(?P<unit>{_ANY_UNIT})[)\]]?)?|(?P<bare>seconds?|millis|micros))",
    re.IGNORECASE,
)


def may_be_time(name: str) -> bool:
    """Whether numbers under this name may be times, from 1970 or from the start of a measurement."""
    return is_time_name(name) or bool(_ELAPSED_NAME.fullmatch(name))


def stated_time_unit(name: str, unit: str | None) -> str | None:
    """The unit in a name such as `Time (µs)`, or stated beside it, as `recording.time_unit` spells it."""
    is_plural = re.fullmatch(r"ts|times|time[\s_]*stamps", name, re.IGNORECASE)  # whose s is no second
    in_name = None if is_plural else _ELAPSED_NAME.fullmatch(name)
    stated = (in_name and (in_name["unit"] or in_name["bare"])) or unit or ""
    return next((key for key, spelt in _UNITS.items() if re.fullmatch(spelt, stated, re.IGNORECASE)), None)


def seconds_of_minute(cells: pl.Series) -> pl.Series:
    """The seconds, with their fraction, of each cell that has a time of day such as 08:00:01.000039."""
    seconds = cells.cast(pl.String).str.extract(r"(?:[0-9]:[0-9]{2}:|[0-9][Tt][0-9]{4})([0-9]{2}(?:[.,][0-9]+)?)")
    return seconds.str.replace(",", ".", literal=True).cast(pl.Float64)
