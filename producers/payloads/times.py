"""Finds the time of a JSON object, and takes its key out so that it is no sensor."""

import re
from datetime import datetime
from typing import Any

from producers.payloads import keys

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_EPOCH_S = (1e9, 4e9)  # from 2001 to 2096
_TIME_KEYS = frozenset(keys.TIMES + keys.TIME_LISTS)
_OTHER_KEYS = frozenset(keys.OTHER_TIMES)


class SampleTimes(list[Any]):
    """A time for each element of the arrays beside it."""


def is_time(value: Any) -> bool:
    """Whether a value is plainly a time, and not a measurement."""
    if isinstance(value, str):
        return bool(_ISO_TIME.match(value)) or (value.isdecimal() and is_time(float(value)))
    if isinstance(value, int | float):
        return any(_EPOCH_S[0] * scale <= value < _EPOCH_S[1] * scale for scale in (1, 1e3, 1e6, 1e9))
    return isinstance(value, datetime)


def pop_time(document: dict[str, Any], default: Any) -> Any:
    """Remove every key that names a time, and return the best of them, which may be `SampleTimes`."""
    written = {key.lower(): key for key in document if key.lower() in _TIME_KEYS}
    if not written:
        return default
    times = [document.pop(written[word]) for word in keys.TIMES if word in written]
    for word in keys.TIME_LISTS:
        if word in written and _is_list_of_times(document[written[word]]):
            return SampleTimes(document.pop(written[word]))
    if not times:
        return default
    return SampleTimes(times[0]) if _is_list_of_times(times[0]) else times[0]


def own_time(document: dict[str, Any]) -> Any:
    """The object's time, which stays in it, or `None`."""
    written = keys.by_lower_case(document)
    return next((document[written[word]] for word in keys.TIMES if word in written), None)


def adopt_time(document: dict[str, Any], only_datetimes: bool = False) -> None:
    """If the object has its time under a less usual key, move it to `timestamp`."""
    written = keys.by_lower_case(document)
    if _OTHER_KEYS.isdisjoint(written) or any(word in written for word in keys.TIMES):
        return
    for key in (written[word] for word in keys.OTHER_TIMES if word in written):
        if isinstance(document[key], datetime) or (not only_datetimes and is_time(document[key])):
            document["timestamp"] = document.pop(key)
            return


def latest(time: Any) -> Any:
    """The time of a single value that stands beside arrays of samples."""
    return time[-1] if isinstance(time, SampleTimes) else time


def _is_list_of_times(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and is_time(value[0])
