"""Keeps the embedded log within its size, and never deletes what a restart would need."""

import threading
import time

from consumers import writer
from stream_ad.broker import Partition, Topic
from stream_ad.broker.embedded import EmbeddedBroker
from stream_ad.live.topics import latest_manifests

_EVERY_S = 10
_BETWEEN_STEPS_S = 0.02  # for the other services to use the log
_MANIFESTS_S = 60


class LogTrimmer:
    """The service that applies the log's retention."""

    ready = True

    def __init__(self, broker: EmbeddedBroker) -> None:
        self._broker = broker

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(_EVERY_S):
            needed = needed_offsets(self._broker)
            while self._broker.trim(needed) and not stop.wait(_BETWEEN_STEPS_S):
                pass


def needed_offsets(broker: EmbeddedBroker) -> dict[Partition, int]:
    """Where the readings that no snapshot has seen begin, and the results that are not stored."""
    manifests = latest_manifests(broker, time.monotonic() + _MANIFESTS_S)
    stored_to = broker.committed_offsets().get(writer.GROUP, {})
    needed = {}
    for number in range(broker.partitions):
        needed[Partition(Topic.readings, number)] = manifests[number].offset if number in manifests else 0
        for results in (Partition(Topic.scores, number), Partition(Topic.alarms, number)):
            needed[results] = stored_to.get(results, 0)
    return needed
