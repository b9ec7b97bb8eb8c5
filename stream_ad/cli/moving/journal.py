"""Copies a folder's journal, current alarms and cases to Kafka, so that nobody is told of an alarm a second time."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice

from consumers import writer
from consumers.decoding import decoded
from consumers.notifier.people.routing import subscriptions
from consumers.notifier.service import GROUP
from stream_ad.alarms.records import Transition
from stream_ad.broker import Broker, Message, Partition, Record, Topic
from stream_ad.broker.embedded import EmbeddedBroker
from stream_ad.cli.moving.destination import READING_S, Destination
from stream_ad.cli.moving.groups import group_offsets, sole_member
from stream_ad.live.topics import read_to_end
from stream_ad.messages import alarms
from stream_ad.settings import Settings

_JOURNAL = Partition(Topic.alarms, 0)  # a folder has one partition
_BATCH_MESSAGES = 1000
_SEND_S = 60

EntryId = tuple[str, int, int]  # the asset, the sequence number and the time


def copy_journal(log: EmbeddedBroker, destination: Destination, settings: Settings) -> int:
    """Append the entries that Kafka lacks, and set each notifier's offsets. Returns how many the folder has."""
    kafka = destination.broker
    sent_to = _notifiers_offsets(log, settings)
    former_offsets = {group: group_offsets(kafka, group, Topic.alarms) for group in sent_to}
    for group in filter(former_offsets.get, sent_to):
        with sole_member(kafka, group, Topic.alarms):
            pass  # one that is running would send the whole journal at once

    folder_offsets = {_entry_id(entry): record.offset for record, entry in _moving(log, Topic.alarms, destination)}
    copied = {_entry_id(entry) for *_, entry in _entries(kafka, Topic.alarms)} & folder_offsets.keys()
    lacking = (record for record, entry in _moving(log, Topic.alarms, destination) if _entry_id(entry) not in copied)
    _send(kafka, (Message(Topic.alarms, record.key, record.value) for record in lacking))

    for group, folder_offset in sent_to.items():
        sent = {entry_id for entry_id, offset in folder_offsets.items() if offset < folder_offset}
        offsets = _first_unsent(kafka, former_offsets[group], sent, unsent=folder_offsets.keys() - sent)
        with sole_member(kafka, group, Topic.alarms) as consumer:
            consumer.commit(offsets)
    return len(folder_offsets)


def copy_current_alarms(log: Broker, destination: Destination) -> None:
    """Each goes to its asset's partition, which is not that of its key."""
    kafka = destination.broker
    messages = (
        Message(Topic.current_alarms, record.key, record.value, kafka.partition_of(entry.alarm.asset.encode()))
        for record, entry in _moving(log, Topic.current_alarms, destination)
    )
    _send(kafka, messages)


def copy_cases(log: Broker, kafka: Broker) -> None:
    _send(kafka, (Message(Topic.cases, record.key, record.value) for _, record in _records(log, Topic.cases)))


def _notifiers_offsets(log: EmbeddedBroker, settings: Settings) -> dict[str, int]:
    """How far each notifier has come in the folder's journal. One that never ran there is owed none of it."""
    configured = [each.name for each in subscriptions(settings)] + ([GROUP] if settings.notifier.url else [])
    committed = {
        group: offsets[_JOURNAL]
        for group, offsets in log.committed_offsets().items()
        if _JOURNAL in offsets and group != writer.GROUP
    }
    return dict.fromkeys(configured, log.ends(Topic.alarms)[_JOURNAL]) | committed


def _first_unsent(
    kafka: Broker, former_offsets: dict[Partition, int], sent: set[EntryId], unsent: set[EntryId]
) -> dict[Partition, int]:
    """Where a notifier goes on in Kafka: at the first entry that it owes, of the moved assets or of others."""
    first: dict[Partition, int] = {}
    for partition, record, entry in _entries(kafka, Topic.alarms):
        if partition in former_offsets:
            is_owed = record.offset >= former_offsets[partition] and _entry_id(entry) not in sent
        else:
            is_owed = _entry_id(entry) in unsent
        if is_owed:
            first.setdefault(partition, record.offset)
    return kafka.ends(Topic.alarms) | first


def _entry_id(entry: Transition) -> EntryId:
    return entry.alarm.asset, entry.sequence, entry.time_ms


def _records(broker: Broker, topic: Topic) -> Iterator[tuple[Partition, Record]]:
    return read_to_end(broker, broker.starts(topic), time.monotonic() + READING_S)


def _entries(broker: Broker, topic: Topic) -> Iterator[tuple[Partition, Record, Transition]]:
    for partition, record in _records(broker, topic):
        for entry in decoded(alarms.decode, partition, [record]):
            yield partition, record, entry


def _moving(log: Broker, topic: Topic, destination: Destination) -> Iterator[tuple[Record, Transition]]:
    """The folder's entries, but for those of an asset that was retired there and is live in Kafka."""
    for _, record, entry in _entries(log, topic):
        if entry.alarm.asset not in destination.live_assets:
            yield record, entry


def _send(kafka: Broker, messages: Iterable[Message]) -> None:
    remaining = iter(messages)
    while batch := list(islice(remaining, _BATCH_MESSAGES)):
        kafka.send(batch, _SEND_S)
