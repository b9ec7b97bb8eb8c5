"""Finds the time of a JSON object, and takes its key out so that it is no sensor."""

import re
from datetime import datetime
from typing import Any

from producers.payloads import keys

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_EPOCH_S = (1e9, 4e9)  # from 2001 to 2096
_TIME_KEYS = {word: rank for rank, word in enumerate(keys.TIME_LISTS + keys.TIMES)}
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
    found = [key for key in document if key.lower() in _TIME_KEYS]
    if len(found) > 1:
        found.sort(key=lambda key: _TIME_KEYS[key.lower()], reverse=True)  # the best last
    time = default
    for key in found:
        if isinstance(document[key], list) and document[key] and is_time(document[key][0]):
            time = SampleTimes(document.pop(key))
        elif key.lower() not in keys.TIME_LISTS:
            time = document.pop(key)
    return time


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
