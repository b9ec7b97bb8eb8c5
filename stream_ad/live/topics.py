"""Reads the scorers' topics, each within a deadline, since a command line must not wait out an outage."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress

from stream_ad.alarms.entries import ends_its_asset
from stream_ad.alarms.records import Transition
from stream_ad.broker import Broker, Partition, Record, Topic
from stream_ad.errors import StreamAdError
from stream_ad.messages import alarms
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.snapshots import ClassChange, Manifest

POLL_S = 0.1


class OutOfTime(StreamAdError):
    """A topic could not be read to its end by the deadline."""


def read_to_end(
    broker: Broker, offsets: Mapping[Partition, int], deadline: float
) -> Iterator[tuple[Partition, Record]]:
    """The records from these offsets to the present ends. `deadline` is on the monotonic clock."""
    with broker.read(offsets) as reader:
        while not reader.caught_up:
            if time.monotonic() > deadline:
                topics = sorted({partition.topic for partition in offsets})
                raise OutOfTime(f"the topic of {' and '.join(topics)} could not be read to its end in time")
            for partition, records in reader.poll(POLL_S).items():
                yield from ((partition, record) for record in records)


def latest_manifests(broker: Broker, deadline: float) -> dict[int, Manifest]:
    """By partition. One that has no manifest, or a damaged one, is left out."""
    latest = dict(read_to_end(broker, broker.starts(Topic.manifests), deadline))
    manifests = {}
    for partition, record in latest.items():
        with suppress(Unreadable):
            manifests[partition.number] = Manifest.decode(record.value)
    return manifests


def kept_class_changes(manifests: Mapping[int, Manifest]) -> list[ClassChange]:
    """The changes for classes. Every partition keeps the same, unless it has lost its manifest."""
    return max((manifest.class_changes for manifest in manifests.values()), key=len, default=[])


def latest_entries(broker: Broker, deadline: float) -> dict[str, Transition]:
    """The last entry in the journal of each asset that has one and is not retired."""
    latest = {}
    for _, record in read_to_end(broker, broker.starts(Topic.current_alarms), deadline):
        with suppress(Unreadable):
            entry = alarms.decode(record.value)
            latest[entry.alarm.asset] = entry
    return {asset: entry for asset, entry in latest.items() if not ends_its_asset(entry)}
