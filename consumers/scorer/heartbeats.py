"""Heartbeats, ticks and the search for hanging transactions, from a thread that goes on while the scorer is busy."""

import logging
import os
import socket
import threading
import time
from collections.abc import Mapping

from consumers.scorer import metrics
from consumers.scorer.partitions import OwnedPartition
from stream_ad.broker import Broker, BrokerError, Message, Topic
from stream_ad.clock import now_ms
from stream_ad.errors import StreamAdError
from stream_ad.messages.heartbeats import Heartbeat
from stream_ad.messages.readings import Tick
from stream_ad.messages.recreations import SHOWN_FOR_MS
from stream_ad.settings.service import ScorerSettings

log = logging.getLogger(__name__)

_SEND_TIMEOUT_S = 5
_HANGING_SEARCH_S = 10
_STALLED_S = 300  # by then the group has given the partitions to others
_GRACE_TICKS = 5


class HeartbeatThread(threading.Thread):
    """Every `tick_s`, sends a heartbeat and a tick for each partition that the scorer owns, unless it is stalled."""

    def __init__(self, broker: Broker, settings: ScorerSettings, partitions: Mapping[int, OwnedPartition]) -> None:
        super().__init__(name="heartbeats", daemon=True)
        self.broker_answers = True
        self.failure: StreamAdError | None = None  # what ended this thread, for the scorer's own thread to raise
        self._broker = broker
        self._settings = settings
        self._partitions = partitions
        self._scorer_id = f"{socket.gethostname()}:{os.getpid()}"
        self._finished = threading.Event()
        self._progress_at = time.monotonic()
        self._grace_ticks = 0
        self._search_at = 0.0

    @property
    def stalled(self) -> bool:
        """Whether the scorer has reported no progress for minutes."""
        return time.monotonic() - self._progress_at > _STALLED_S

    def note_progress(self) -> None:
        self._progress_at = time.monotonic()

    def hold_ticks(self) -> None:
        """Leave out the next few ticks, so that producers can deliver what they held before silence is judged."""
        self._grace_ticks = _GRACE_TICKS

    def finish(self) -> None:
        """End the thread, and wait for it."""
        self._finished.set()
        self.join()

    def run(self) -> None:
        while not self._finished.wait(self._settings.tick_s):
            try:
                self._beat([] if self.stalled else list(self._partitions.values()))
            except BrokerError as error:
                if self.broker_answers:
                    log.error("%s; trying again", error)
                self.broker_answers = False
                self.hold_ticks()
            except StreamAdError as error:
                self.failure = error
                return

    def _beat(self, partitions: list[OwnedPartition]) -> None:
        _update_metrics(partitions)

        if not partitions:
            self._broker.ends(Topic.heartbeats)  # only to learn whether it answers
        heartbeats = [Message(Topic.heartbeats, None, self._heartbeat(owned), owned.partition) for owned in partitions]
        self._broker.send(heartbeats, _SEND_TIMEOUT_S)
        if not self.broker_answers:
            log.info("the broker answers again")
        self.broker_answers = True

        self._grace_ticks = max(self._grace_ticks - 1, 0)
        if not self._grace_ticks:
            ticks = [Message(Topic.readings, None, Tick().encode(), owned.partition) for owned in partitions]
            self._broker.send(ticks, _SEND_TIMEOUT_S)

        if partitions and time.monotonic() >= self._search_at:
            self._end_hanging_transactions(partitions)

    def _end_hanging_transactions(self, partitions: list[OwnedPartition]) -> None:
        try:
            self._broker.end_hanging_transactions(owned.partition for owned in partitions)
            self._search_at = time.monotonic() + _HANGING_SEARCH_S
        except BrokerError as error:
            log.debug("%s", error)  # partitions have no leader for a moment when a broker comes or goes
        except StreamAdError as error:
            log.error("%s", error)
            self._search_at = time.monotonic() + _STALLED_S

    def _heartbeat(self, owned: OwnedPartition) -> bytes:
        return Heartbeat(
            scorer=self._scorer_id,
            partition=owned.partition,
            partitions=self._broker.partitions,
            interval_s=self._settings.tick_s,
            state="scoring" if owned.is_scoring else "restoring",
            clock_ms=owned.clock_ms,
            lag=owned.lag,
            waiting=owned.waiting,
            assets=len(owned.assets),
            takes_commands=self._settings.command_secret is not None,
            recreations=tuple(each for each in owned.recreations if now_ms() - each.noticed_ms < SHOWN_FOR_MS),
        ).encode()


def _update_metrics(partitions: list[OwnedPartition]) -> None:
    """Show the lag and the snapshot's age of these partitions, and of no others."""
    metrics.LAG.clear()
    metrics.SNAPSHOT_AGE.clear()
    for owned in partitions:
        metrics.LAG.labels(owned.partition).set(owned.lag)
        if owned.saved_ms:
            metrics.SNAPSHOT_AGE.labels(owned.partition).set(time.time() - owned.saved_ms / 1000)
