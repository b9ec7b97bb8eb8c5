"""Finishes what a data folder's services left undone, so that its snapshot and its history hold everything."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from consumers import writer
from consumers.scorer import service
from consumers.scorer.partitions import OwnedPartition
from consumers.scorer.session import ScorerSession
from consumers.scorer.transfers import ModelTransfers
from stream_ad.broker import Message, Partition, Topic
from stream_ad.broker.embedded import EmbeddedBroker
from stream_ad.live.topics import latest_manifests
from stream_ad.messages.readings import Tick
from stream_ad.messages.snapshots import Manifest
from stream_ad.settings import Settings
from stream_ad.storage.store import Store

READINGS = Partition(Topic.readings, 0)  # a folder has one partition

_CHECK_S = 0.05


def settled_manifest(log: EmbeddedBroker, settings: Settings) -> Manifest:
    """That of a snapshot which has seen every reading. Those that the last one had not are scored first."""
    manifest = latest_manifests(log, math.inf).get(READINGS.number)
    if manifest and manifest.offset == log.ends(Topic.readings)[READINGS]:
        return manifest
    _append_tick(log)
    partitions: dict[int, OwnedPartition] = {}
    with (
        log.consume(service.GROUP, [Topic.readings], paused=True) as consumer,
        closing(ScorerSession(log, consumer, settings, partitions)) as session,
    ):
        while not session.ready or partitions[READINGS.number].lag:
            time.sleep(session.step())
        partitions[READINGS.number].transfers = ModelTransfers()  # the rest of a half-sent model will never come
        session.finish(math.inf)
    return latest_manifests(log, math.inf)[READINGS.number]


def _append_tick(log: EmbeddedBroker) -> None:
    """A scorer needs a new record to take a partition over. This one has the time of the last, so it ends no wait."""
    last_records, _ = log.fetch(READINGS, log.ends(Topic.readings)[READINGS] - 1, 1)
    clock = log.clock
    last_ms = last_records[0].time_ms if last_records else clock()
    log.clock = lambda: last_ms
    try:
        log.commit_together(service.GROUP, [Message(Topic.readings, None, Tick().encode(), READINGS.number)], {})
    finally:
        log.clock = clock


def store_results(log: EmbeddedBroker, store: Store, settings: Settings) -> None:
    """Run the writer until all the log's results are in the store."""
    ends = log.ends(Topic.scores) | log.ends(Topic.alarms)

    def all_are_stored() -> bool:
        stored_to = log.committed_offsets().get(writer.GROUP, {})
        return all(stored_to.get(partition, 0) >= end for partition, end in ends.items())

    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(writer.Writer(log, store, settings).run, stop)
        try:
            while not (all_are_stored() or writing.done()):
                time.sleep(_CHECK_S)
        finally:
            stop.set()
        writing.result()
