"""Learns which topics and Kafka keys carry several devices, by the names that their messages give themselves."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from producers.dropped import LONGEST_TEXT
from producers.payloads.keys import Certainty

MOST_ENTRIES = 200_000  # of each kind
NAMES_PER_KEY = 4  # one of the first few comes again, however many devices there are
KEYS_PER_SCOPE = 8


@dataclass(slots=True)
class _Names:
    """The values that one key has had, as hashes."""

    latest: int
    first: list[int] = field(default_factory=list)


class SharedOrigins:
    """A *scope* is what messages would be merged into: mostly their origin."""

    def __init__(self) -> None:
        self._names: dict[int, _Names] = {}  # by the hash of a scope and a key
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

    def evidence(self, scope: str, key: str, name: object) -> Certainty | None:
        """Note a key's value. Returns how certain the key must be for this to show a second series, if it can at all.

        A new value is enough for a sure key. A likely one must go back to a former value, as no message's id does.
        """
        name_hash = hash(str(name))
        names = self._names.get(hash((scope, key)))
        if names is None:
            _make_room(self._names)
            self._names[hash((scope, key))] = _Names(name_hash, [name_hash])
            return None
        if name_hash == names.latest:
            return None
        names.latest = name_hash
        if name_hash in names.first:
            return Certainty.LIKELY
        if len(names.first) < NAMES_PER_KEY:
            names.first.append(name_hash)
        return Certainty.SURE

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


def _make_room(entries: dict[int, Any]) -> None:
    if len(entries) >= MOST_ENTRIES:
        entries.clear()
