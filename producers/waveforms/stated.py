"""What the keys beside an array in a message say of its samples."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from producers.values import as_number
from stream_ad.settings.vibration import HIGHEST_RATE_HZ

LOWEST_RATE_HZ = 20  # slower samples are a batch of readings
LOWEST_VAGUE_RATE_HZ = 100  # `fs` may be a full scale, and `interval` the time between reports, in any unit

_SAMPLING = "(?:sampl(?:e|es|ing)|smp|acq(?:uisition)?|scan|(?:output)?data)"
_RATE_KEY = re.compile(
    rf"(?:(?P<plain>[a-z]*{_SAMPLING}(?:rate|freq|frequency)|samplespersec(?:ond)?|fsampl(?:e|ing)|odr|sps)"
    r"|fs|sr|rate|sampling|hz)(?:in)?(?P<unit>k?hz)?"
)
_STEP_KEY = re.compile(
    rf"(?:(?P<plain>{_SAMPLING}(?:interval|period)|dt|deltat(?:ime)?)|interval|period|timestep|(?:wf|x)increment)"
    r"(?:in)?(?P<unit>[mun]?s|sec|seconds|millis|micros)?"
)
_QUANTITY = re.compile(r"\s*(?P<number>[\d.]+(?:e[-+]?\d+)?)\s*(?P<unit>[a-zµ]*)\s*", re.IGNORECASE)
_HERTZ = {"": 1, "hz": 1, "sps": 1, "khz": 1000, "ksps": 1000}
_SECONDS = {"": 1, "s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "millis": 1e-3}
_SECONDS |= {"us": 1e-6, "µs": 1e-6, "micros": 1e-6, "ns": 1e-9}

_START_KEYS = ("t0", "start", "starttime", "starttimestamp", "startts", "tstart", "wfstarttime")
_UNIT_KEYS = ("unit", "units", "eu", "engineeringunits")
_COUNT_KEYS = ("n", "count", "length", "size", "samples", "nsamples", "numsamples", "samplecount", "numberofsamples")
SOURCE_KEYS = ("sensor", "axis", "channel", "ch")  # of which several may share a topic
_OFFSET_KEYS = ("t", "times", "offsets")
_KIND_KEYS = ("type", "kind", "datatype", "domain", "format", "mode")
_NO_WAVEFORM = re.compile(r"fft|spectr|psd|freq|harmonic|histogram|(?<![a-z])bins(?![a-z])", re.IGNORECASE)
_OTHER_ARRAYS = ("t", "ts", "time", "times", "timestamps", "offsets", "cells", "phases", "zones", "registers")


class Stated(NamedTuple):
    rate_hz: float | None = None
    is_rate_plain: bool = False  # its key can mean nothing else
    start: Any = None  # the time of the first sample, if it has a key of its own
    unit: str | None = None
    source: tuple[str, ...] = ()  # its sensor and axis, where keys name them
    is_waveform: bool = True  # and not a spectrum or a list of times
    keys: frozenset[str] = frozenset()  # those that said so, folded. They are no sensors


def folded(name: str) -> str:
    """The last part of a sensor's or a key's name, as in `samplerate` for `config.Sample_Rate`."""
    return re.sub(r"[^a-z0-9]", "", re.split(r"[./]", name)[-1].lower())


def stated_beside(name: str, length: int, beside: Mapping[str, Any]) -> Stated:
    """What is said of the array `name`. Objects beside it that hold no arrays, such as `config`, count too."""
    scopes = [beside, *(inner for inner in beside.values() if _is_description(inner))]
    values: dict[str, Any] = {}
    for scope in scopes:
        for key, value in scope.items():
            values.setdefault(folded(str(key)), value)

    rates = {key: rate for key, value in values.items() if (rate := _rate(key, value))}
    rates |= {key: rate for key in _OFFSET_KEYS if (rate := _rate_of_offsets(values.get(key), length))}
    rate_hz, is_plain = max(rates.values(), key=lambda rate: rate[1], default=(None, False))
    start = next((values[key] for key in _START_KEYS if is_moment(values.get(key))), None)
    own = {folded(str(key)): value for key, value in beside.items()}  # another object's unit is its own
    unit = next((own[key] for key in _UNIT_KEYS if key in own), None)
    if isinstance(unit, Mapping):
        unit = unit.get(re.split(r"[./]", name)[-1])
    source = {key: str(own[key]) for key in SOURCE_KEYS if isinstance(own.get(key), str | int)}
    kinds = [name, *(own[key] for key in _KIND_KEYS if isinstance(own.get(key), str))]
    is_waveform = folded(name) not in _OTHER_ARRAYS and not any(map(_NO_WAVEFORM.search, kinds))

    keys = {key for key, (stated_hz, _) in rates.items() if stated_hz == rate_hz}
    keys.update(_UNIT_KEYS if unit else (), source, _START_KEYS if start else ())
    keys |= {key for key in _COUNT_KEYS if isinstance(values.get(key), int) and values[key] == length}
    unit = unit if isinstance(unit, str) else None
    return Stated(rate_hz, is_plain, start, unit, tuple(source.values()), is_waveform, frozenset(keys))


def names_rate(key: str) -> bool:
    """Whether a key can mean nothing but the rate of a waveform, or the time between its samples."""
    word = folded(key)
    named = _RATE_KEY.fullmatch(word) or _STEP_KEY.fullmatch(word)
    return bool(named and (named["plain"] or word.startswith("fs")))


def _rate_of_offsets(offsets: Any, length: int) -> tuple[float, bool] | None:
    """The rate that a list of each sample's seconds since the start gives, if they are evenly spaced."""
    if not isinstance(offsets, list) or len(offsets) != length or length < 2:
        return None
    first, middle, last = (as_number(offsets[index]) for index in (0, length // 2, -1))
    if first is None or middle is None or last is None:
        return None
    step_s = (last - first) / (length - 1)
    is_even = abs(first + length // 2 * step_s - middle) < step_s
    return _rate("interval", step_s) if is_even else None


def _is_description(value: Any) -> bool:
    return isinstance(value, dict) and not any(isinstance(member, list) for member in value.values())


def is_moment(value: Any) -> bool:
    """Whether it may be a moment, unlike a `t0` of 0."""
    number = as_number(value)
    return isinstance(value, str) if number is None else number > 1e9


def _rate(key: str, value: Any) -> tuple[float, bool] | None:
    """The rate that a key gives, and whether the key is plain. A step without a unit is in seconds."""
    rate_key = _RATE_KEY.fullmatch(key)
    named = rate_key or _STEP_KEY.fullmatch(key)
    if not named or not isinstance(value, str | int | float):
        return None
    quantity = _QUANTITY.fullmatch(str(value))
    if not quantity or not (number := as_number(quantity["number"])):
        return None
    unit = quantity["unit"].lower() or named["unit"] or ""
    if unit not in (_HERTZ if rate_key else _SECONDS):
        return None
    rate_hz = number * _HERTZ[unit] if rate_key else float(f"{1 / number / _SECONDS[unit]:.9g}")
    lowest_hz = LOWEST_RATE_HZ if unit or (rate_key and rate_key["plain"]) else LOWEST_VAGUE_RATE_HZ
    return (rate_hz, names_rate(key)) if lowest_hz <= rate_hz <= HIGHEST_RATE_HZ else None
