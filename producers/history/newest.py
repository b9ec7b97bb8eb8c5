"""Finds how far some assets have come on the topic of readings, since a scorer sets aside any row that is not newer."""

import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

from stream_ad.broker.interface import Broker, Partition, Record
from stream_ad.broker.topics import Topic
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.readings import Window, decode
from stream_ad.settings.limits import LimitSettings

SEARCH_S = 10  # the topic of a large plant would take hours to read
FIRST_DEPTH = 2000  # records before the end of each partition
DEEPER = 8  # the factor by which each look goes further back than the last


class NewestRow(NamedTuple):
    """An asset's row with the latest time."""

    time_ms: int
    history: bool


class NewestRowSearch:
    """Reads the assets' partitions from ever further back, until their start or for `SEARCH_S`.

    An asset's last message does not settle it, since that may be a late one itself.
    """

    def __init__(self, broker: Broker, assets: Collection[str], limits: LimitSettings) -> None:
        self.found: dict[str, NewestRow] = {}
        self._broker = broker
        self._keys = {asset.encode() for asset in assets}
        self._limits = limits

    def run(self) -> bool:
        """Fill `found`, and say whether all that the topic holds was read."""
        deadline_s = time.monotonic() + SEARCH_S
        partitions = {Partition(Topic.readings, self._broker.partition_of(key)) for key in self._keys}
        starts = self._broker.starts(Topic.readings)
        ends = self._broker.ends(Topic.readings)
        unread_ends = {partition: ends[partition] for partition in partitions}
        depth = FIRST_DEPTH
        while unread_ends := {partition: end for partition, end in unread_ends.items() if end > starts[partition]}:
            offsets = {partition: max(starts[partition], ends[partition] - depth) for partition in unread_ends}
            if not self._read(offsets, unread_ends, deadline_s):
                return False
            unread_ends = offsets
            depth *= DEEPER
        return True

    def _read(self, offsets: Mapping[Partition, int], ends: Mapping[Partition, int], deadline_s: float) -> bool:
        """Look at the records from `offsets` to `ends`, and say whether there was time for all."""
        with self._broker.read(offsets) as reader:
            while not reader.caught_up:
                if time.monotonic() >= deadline_s:
                    return False
                for partition, records in reader.poll(0.2).items():
                    for record in records:
                        if record.offset < ends[partition] and record.key in self._keys:
                            self._note(record)
        return True

    def _note(self, record: Record) -> None:
        try:
            window = decode(record.value, self._limits)
        except Unreadable:
            return
        if not isinstance(window, Window):
            return
        latest_ms = record.time_ms + self._limits.future_s * 1000  # a scorer does not believe a later one
        time_ms = max((time_ms for time_ms in window.times_ms if time_ms <= latest_ms), default=-1)
        known = self.found.get(window.asset)
        if time_ms > (known.time_ms if known else -1):
            self.found[window.asset] = NewestRow(time_ms, window.history)
