"""Learns which topics and Kafka keys carry several devices, by the names that their messages give themselves."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from producers.dropped import LONGEST_TEXT
from producers.payloads import keys
from producers.values import as_number

MOST_ENTRIES = 200_000  # of each kind
NAMES_PER_KEY = 4  # the first ones, of which one soon comes again if they are devices
SENSORS_PER_NAME = 4
KEYS_PER_SCOPE = 8


class KeyChange(NamedTuple):
    """What it shows that a key has another value than in the last message."""

    has_come_again: bool  # in a new message, as no message's id does
    shares_sensors: bool  # with an object that had another value
    number: int  # of this change, from 1


class _Sighting(NamedTuple):
    """The first object in which a key had a certain value, as hashes."""

    name: int
    content: int
    sensors: tuple[int, ...]


@dataclass(slots=True)
class _KeyHistory:
    """The values that one key has had."""

    latest: int  # a hash
    first: list[_Sighting]
    changes: int = 0


class SharedOrigins:
    """What a run has learnt of each *scope*, which is the asset or sensor that messages would merge into."""

    def __init__(self) -> None:
        self._histories: dict[int, _KeyHistory] = {}  # by the hash of a scope and a key
        self._separating: dict[int, tuple[str, ...]] = {}  # by the hash of a scope: the keys that tell its series apart
        self._origins: dict[int, str] = {}  # by the hash of a device's tag or asset

    @property
    def separates_any(self) -> bool:
        return bool(self._separating)

    def separating_keys(self, scope: str) -> tuple[str, ...]:
        return self._separating.get(hash(scope), ())

    def separate_by(self, scope: str, key: str) -> None:
        _make_room(self._separating)
        self._separating[hash(scope)] = (*self.separating_keys(scope), key)[:KEYS_PER_SCOPE]

    def note_name(self, scope: str, key: str, name: object, document: dict[str, Any]) -> KeyChange | None:
        """Note the value that a key has in an object. Returns `None` unless it differs from the last one."""
        name_hash = hash(str(name))
        history = self._histories.get(hash((scope, key)))
        if history is None:
            _make_room(self._histories)
            self._histories[hash((scope, key))] = _KeyHistory(name_hash, [_sighting(name_hash, key, document)])
            return None
        if name_hash == history.latest:
            return None
        history.latest = name_hash
        history.changes += 1

        own_sensors = set(map(hash, sensor_keys(document, key)))
        shares_sensors = any(own_sensors.intersection(seen.sensors) for seen in history.first if seen.name != name_hash)
        former = next((seen for seen in history.first if seen.name == name_hash), None)
        if former is None and len(history.first) < NAMES_PER_KEY:
            history.first.append(_sighting(name_hash, key, document))
        has_come_again = former is not None and former.content != hash(repr(document))  # or it was delivered twice
        return KeyChange(has_come_again, shares_sensors, history.changes)

    def other_origin(self, origin: str, items: Iterable[tuple[Any, ...]]) -> tuple[Any, str] | None:
        """Note where rows and values came from. Returns an asset or tag that last came from elsewhere, and whence."""
        _make_room(self._origins)
        origin = origin[:LONGEST_TEXT]
        found = None
        for owner, *_ in items:
            if (former := self._origins.get(hash(owner), origin)) != origin:
                found = owner, former
            self._origins[hash(owner)] = origin
        return found


def sensor_keys(document: dict[str, Any], naming_key: str) -> Iterator[str]:
    """The keys of an object that may hold measurements."""
    for key, value in document.items():
        is_text = isinstance(value, str) and as_number(value) is None
        if not is_text and key != naming_key and key.lower() not in keys.TIMES:
            yield key


def _sighting(name_hash: int, key: str, document: dict[str, Any]) -> _Sighting:
    sensors = islice(sensor_keys(document, key), SENSORS_PER_NAME)
    return _Sighting(name_hash, hash(repr(document)), tuple(map(hash, sensors)))


def _make_room(entries: dict[int, Any]) -> None:
    if len(entries) >= MOST_ENTRIES:
        entries.clear()
