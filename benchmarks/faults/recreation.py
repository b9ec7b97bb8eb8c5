"""Deletes the topic of readings and creates it again, and keeps what the scorers had read of it for the verdict."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from benchmarks.faults.logs import before, committed_offsets, everything, records_from
from benchmarks.faults.processes import ServiceProcess, suspended
from stream_ad import Readings
from stream_ad.broker import BrokerError, Partition, Record, Topic
from stream_ad.broker.sending import reading_messages
from stream_ad.clock import now_ms
from stream_ad.messages.heartbeats import Heartbeat

_ATTEMPTS = 200


class DeletedTopic(NamedTuple):
    """A former topic of readings, all of which was scored."""

    log: dict[Partition, list[Record]]
    deleted_ms: int


def recreate_under(scorers, broker, cluster):
    """Replace the topic under scorers that have caught up. No reading may be sent meanwhile.

    They are suspended for that moment, between two ticks. Else one could come and be scored unseen by the harness.
    """
    log = everything(broker, Topic.readings)
    unread = {partition: records[-1].offset + 1 for partition, records in log.items()}
    for _ in range(_ATTEMPTS):
        with suspended(*(scorer.process.pid for scorer in scorers)):
            if _is_committed(broker):
                rest = records_from(broker, unread)
                return _recreate({partition: log[partition] + rest[partition] for partition in log}, cluster)
        time.sleep(1.3)
    raise AssertionError("the scorers were never found with all their ticks committed")


def recreate_after(scorers, broker, cluster):
    """Stop scorers that have caught up, and replace the topic. No reading may be sent meanwhile."""
    with ThreadPoolExecutor() as threads:
        list(threads.map(ServiceProcess.stop, scorers))
    committed = committed_offsets(broker, "scorer", [Topic.readings])  # their last ticks may be beyond
    return _recreate(before(everything(broker, Topic.readings), committed), cluster)


def _recreate(log, cluster):
    deleted = DeletedTopic(log, now_ms())
    cluster.recreate_readings()
    return deleted


def _is_committed(broker):
    with suppress(BrokerError):  # as while a transaction is open
        return committed_offsets(broker, "scorer", [Topic.readings], timeout_s=1) == broker.ends(Topic.readings)
    return False


def outgrow(deleted, broker, limits):
    """Make the new topic longer than the deleted one, so that the old offsets look valid, with copies of one row."""
    for partition, records in deleted.log.items():
        names = (f"spare-{number}" for number in itertools.count())
        asset = next(name for name in names if broker.partition_of(name.encode()) == partition.number)
        copies = reading_messages(Readings.of_asset(asset, ["level"], [now_ms()], [[1]]), limits) * len(records)
        while True:
            with suppress(BrokerError):
                broker.send(copies, 60)
                break


def untold(deleted_topics, heartbeats):
    """In words, each partition whose heartbeats never told the console of a deletion. They are given by partition."""
    deletions_ms = [deleted.deleted_ms for deleted in deleted_topics]
    for partition, records in heartbeats.items():
        told = (each for record in records for each in Heartbeat.decode(record.value).recreations)
        noticed_ms = {each.noticed_ms for each in told if each.topic == Topic.readings}
        for number, (from_ms, until_ms) in enumerate(itertools.pairwise([*deletions_ms, now_ms()]), 1):
            if not any(from_ms <= time_ms < until_ms for time_ms in noticed_ms):
                yield f"partition {partition.number} never told of deletion {number} of the readings"
