"""Handing out the slots of some parts, and keeping objects for those slots that have one."""

from collections.abc import Collection, Iterator
from typing import Generic, TypeVar

from stream_ad.arrays import Flags, Integers
from stream_ad.state import parts
from stream_ad.state.parts import Part, unsaved

Item = TypeVar("Item")


class Slots:
    """Gives each asset the same slot in all of some parts, which it grows as needed."""

    def __init__(self, members: Collection[Part]) -> None:
        self._parts = members
        self._capacity = 0
        self._free: list[int] = []

    def __len__(self) -> int:
        """How many slots are taken."""
        return self._capacity - len(self._free)

    def reserve(self, capacity: int) -> None:
        """Grow to so many slots, all of which the next assets will take in order."""
        for part in self._parts:
            parts.resize(part, capacity)
        self._free += reversed(range(self._capacity, capacity))
        self._capacity = capacity

    def take(self) -> int:
        """A slot that holds zeros."""
        if not self._free:
            self.reserve(self._capacity + max(1, self._capacity // 4))
        return self._free.pop()

    def vacate(self, slot: int) -> None:
        for part in self._parts:
            parts.clear(part, slot)
        self._free.append(slot)


class SlotMap(Part, Generic[Item]):
    """An object for some of the slots. It tells without a loop which of many slots have one."""

    _items = unsaved(object)
    _present: Flags = unsaved(bool)

    def get(self, slot: int) -> Item | None:
        item: Item = self._items[slot]
        return item if self._present[slot] else None

    def __getitem__(self, slot: int) -> Item:
        if not self._present[slot]:
            raise KeyError(slot)
        item: Item = self._items[slot]
        return item

    def __setitem__(self, slot: int, item: Item | None) -> None:
        """`None` takes away what the slot has."""
        self._items[slot] = item
        self._present[slot] = item is not None

    def has(self, slots: Integers) -> Flags:
        return self._present[slots]

    def among(self, slots: Integers) -> Iterator[tuple[int, Item]]:
        """The objects of those slots that have one, each with its slot's place in `slots`."""
        for place in self._present[slots].nonzero()[0].tolist():
            yield place, self._items[slots[place]]
