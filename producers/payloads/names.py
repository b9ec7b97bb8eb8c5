"""Tells values that could name a device or a sensor from states, counters and the ids of messages."""

import re
from typing import Any

from producers.payloads.times import own_time

# A UUID, a long hexadecimal id, a ULID, or a count after a word for a message.
_RECORD_ID = re.compile(r"[0-9a-f-]{24,36}|[0-7][0-9a-z]{25}|(msg|message|evt|event|rec|record|seq)\W?_?\d+", re.I)
# A long count, a count after a device's number, or a jumble of letters and digits.
_GENERATED = re.compile(r"\d{5}|\d\W\d{4}|^(?=[a-z\d]{7,}$).*\d[a-z]{2}", re.I)
_SHORT_HEXADECIMAL = re.compile(r"(0x)?[0-9a-f]{1,4}", re.I)
_FEWEST_COUNTS = 200  # before a hexadecimal counter wraps round

_STATES = "on off true false ok run running stop stopped idle fault error normal"
_KINDS_OF_MESSAGE = "alarm event periodic cyclic change heartbeat keepalive update snapshot live history telemetry"
_DATA_TYPES = "int integer long short real float double number bool boolean string word dword dint lreal"
_SIZED_TYPES = (f"{kind}{bits}" for kind in ("int", "uint", "float") for bits in (8, 16, 32, 64))
# These take turns in the messages of one device.
_NO_NAMES = frozenset(("", *_STATES.split(), *_KINDS_OF_MESSAGE.split(), *_DATA_TYPES.split(), *_SIZED_TYPES))


def is_name(value: Any) -> bool:
    """Whether a value could identify something."""
    return type(value) is int or (isinstance(value, str) and value.lower() not in _NO_NAMES)


def is_readable_name(value: Any) -> bool:
    """Whether a value is a name that a person chose, and so hardly the number of a record."""
    return is_name(value) and not is_number(value) and not is_record_id(value)


def is_number(name: str | int) -> bool:
    return isinstance(name, int) or name.lstrip("-").replace(".", "", 1).isdecimal()


def is_record_id(value: Any) -> bool:
    return isinstance(value, str) and bool(_RECORD_ID.fullmatch(value))


def may_be_counter(name: str | int, changes: int) -> bool:
    """Whether a name may have come again only because a count has wrapped round after so many changes."""
    return is_number(name) or (changes > _FEWEST_COUNTS and bool(_SHORT_HEXADECIMAL.fullmatch(str(name))))


def may_number_samples(key: str, document: dict[str, Any]) -> bool:
    """Whether a key is the `id` of an object with a time, and looks as if each such object got a new one."""
    if key.lower() != "id" or own_time(document) is None:
        return False
    return not is_readable_name(document[key]) or bool(_GENERATED.search(document[key]))
