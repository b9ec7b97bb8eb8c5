"""Tells which units differ only by a prefix, and by how much."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from stream_ad.recordings.units import is_unit

_SMALL = {"p": 1e-12, "n": 1e-9, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "c": 1e-2, "d": 1e-1}
_LARGE = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_BINARY = {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTP", start=1)}
_METRIC = _SMALL | _LARGE | {"h": 1e2}
_SECONDS = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
# Dashboards choose the prefixes of these by each value's size, so that two exports of one sensor may differ.
_FLOATING = ("W", "Wh", "V", "A", "Ah", "VA", "VAh", "var", "varh", "J", "Ω", "Hz", "bar", "Pa")
_DATA = ("B", "b", "bit", "bps")
_FIXED = ("m", "g", "L", "N", "Nm", "S", "F", "H", "Sv", "Gy", "Bq", "lx", "lm", "mol", "Wp")
_OTHER_SPELLINGS = {"l": "L", "ohm": "Ω", "Ohm": "Ω", "VAr": "var", "VAR": "var", "VArh": "varh"}
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "G": 1e9, "Bil": 1e9, "Tri": 1e12, "Quadr": 1e15}
_MULTIPLES_OF_COUNTS = _MULTIPLES | {"B": 1e9, "T": 1e12}  # as in `1.2B ops/s`
_DEGREES = re.compile(r"(?:[°o]|deg) ?([CF])", re.IGNORECASE)
# What dashboards write, and `is_unit` leaves out because it would mistake headings for it.
_FURTHER_UNITS = re.compile(r"%H|(?:ops|req|rd|wr|io|p|c|msg|evt|rec|rows)/[sm]|[Nm]?m3|mi|px|year|ksi|dBm|°Bx|inHg")


class Scale(NamedTuple):
    """A unit as a multiple of another. Units that have the same `base` can be converted."""

    base: str  # empty for a plain multiple, such as `Mil`
    factor: float = 1.0
    floats: bool = False  # whether programs choose this unit by a value's size


def _prefixed() -> dict[str, Scale]:
    scales = {}
    for spelling, base in ({unit: unit for unit in (*_FIXED, *_FLOATING)} | _OTHER_SPELLINGS).items():
        for prefix, factor in _METRIC.items():
            scales[prefix + spelling] = Scale(base, factor, floats=base in _FLOATING and prefix != "h")
    for base in _FLOATING:  # as in `KWH` and `kw`. With `m` and `M`, the case counts
        for spelling in (base.lower(), base.upper()):
            scales |= {prefix + spelling: scales["k" + base] for prefix in "kK"}
            if len(base) > 1:
                scales.setdefault(spelling, scales[base])
    for base in _DATA:
        scales |= {prefix + base: Scale(base, factor, True) for prefix, factor in (_LARGE | _BINARY).items()}
    scales |= {f"{prefix}s": Scale("s", _SMALL[prefix], True) for prefix in "nμum"}
    for word, seconds in _SECONDS.items():
        scales |= dict.fromkeys([word, f"{word}s"] if len(word) > 1 else [word], Scale("s", seconds, True))
    scales |= {"h": Scale("s", 3600), "d": Scale("s", 86_400), "t": Scale("g", 1e6), "pH": Scale("pH")}
    del scales["pm"]  # far more often a time of day
    return scales | {word: Scale("", factor, True) for word, factor in _MULTIPLES.items()}


_SCALES = _prefixed()


@lru_cache(maxsize=4096)
def scale_of(unit: str) -> Scale | None:
    """`None` if the text is no unit. One that takes no prefix, such as `°C`, is its own base."""
    text = unicodedata.normalize("NFKC", unit)
    if text in _SCALES:
        return _SCALES[text]
    if degrees := _DEGREES.fullmatch(text):
        return Scale(f"°{degrees[1].upper()}")
    multiple, _, counted = text.partition(" ")
    if multiple in _MULTIPLES_OF_COUNTS and counted and _is_known(counted):
        return Scale(counted, _MULTIPLES_OF_COUNTS[multiple], floats=True)
    if not _is_known(text) and "/" not in text:
        return None
    numerator, _, denominator = text.partition("/")
    above = _SCALES.get(numerator)
    if above and above.base and is_unit(denominator):
        return Scale(f"{above.base}/{denominator}", above.factor, floats=above.base in _DATA)
    return Scale(text) if _is_known(text) else None


def _is_known(text: str) -> bool:
    is_ordinal = text.lower() in ("st", "nd", "rd", "th")
    is_time_of_day = text.lower() in ("am", "pm")
    return bool(_FURTHER_UNITS.fullmatch(text)) or (is_unit(text) and not is_ordinal and not is_time_of_day)
