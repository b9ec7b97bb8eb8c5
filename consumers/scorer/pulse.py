"""Ticks, heartbeats and the search for hanging transactions, from a thread that goes on while the scorer is busy."""

import logging
import os
import socket
import threading
import time
from collections.abc import Mapping

from consumers.scorer import metrics
from consumers.scorer.holding import Holding, Phase
from stream_ad.broker import Broker, BrokerError, Message, Topic
from stream_ad.errors import StreamAdError
from stream_ad.messages.heartbeats import Heartbeat
from stream_ad.messages.readings import Tick
from stream_ad.settings.service import ScorerSettings

log = logging.getLogger(__name__)

_ANSWER_S = 5
_MEND_S = 10
_STALLED_S = 300  # by then the group has given the partitions to others
_GRACE_TICKS = 5  # left out after an outage, so that producers can deliver what they held before silence is judged


class Pulse(threading.Thread):
    def __init__(self, broker: Broker, settings: ScorerSettings, holdings: Mapping[int, Holding]) -> None:
        super().__init__(name="pulse", daemon=True)
        self.finished = threading.Event()
        self.answered = True
        self.stepped_at = time.monotonic()
        self.failure: StreamAdError | None = None
        self._broker = broker
        self._settings = settings
        self._holdings = holdings
        self._scorer = f"{socket.gethostname()}:{os.getpid()}"
        self._grace = 0
        self._mend_at = 0.0

    @property
    def stalled(self) -> bool:
        return time.monotonic() - self.stepped_at > _STALLED_S

    def run(self) -> None:
        while not self.finished.wait(self._settings.tick_s):
            try:
                self._beat([] if self.stalled else list(self._holdings.values()))
            except BrokerError as error:
                if self.answered:
                    log.error("%s; trying again", error)
                self.answered, self._grace = False, _GRACE_TICKS
            except StreamAdError as error:
                self.failure = error
                return

    def _beat(self, holdings: list[Holding]) -> None:
        metrics.LAG.clear()
        metrics.SNAPSHOT_AGE.clear()
        for holding in holdings:
            metrics.LAG.labels(holding.number).set(holding.lag)
            if holding.saved_ms:
                metrics.SNAPSHOT_AGE.labels(holding.number).set(time.time() - holding.saved_ms / 1000)

        if not holdings:
            self._broker.ends(Topic.heartbeats)  # only to learn whether it answers
        self._broker.send([Message(Topic.heartbeats, None, self._heartbeat(h), h.number) for h in holdings], _ANSWER_S)
        if not self.answered:
            log.info("the broker answers again")
        self.answered = True
        self._grace = max(self._grace - 1, 0)
        if not self._grace:
            self._broker.send([Message(Topic.readings, None, Tick().encode(), h.number) for h in holdings], _ANSWER_S)
        if holdings and time.monotonic() >= self._mend_at:
            self._mend(holdings)

    def _mend(self, holdings: list[Holding]) -> None:
        try:
            self._broker.end_hanging_transactions(holding.number for holding in holdings)
            self._mend_at = time.monotonic() + _MEND_S
        except BrokerError as error:
            log.debug("%s", error)  # partitions have no leader for a moment when a broker comes or goes
        except StreamAdError as error:
            log.error("%s", error)
            self._mend_at = time.monotonic() + _STALLED_S

    def _heartbeat(self, holding: Holding) -> bytes:
        return Heartbeat(
            scorer=self._scorer,
            partition=holding.number,
            partitions=self._broker.partitions,
            interval_s=self._settings.tick_s,
            state="scoring" if holding.phase is Phase.scoring else "restoring",
            clock_ms=holding.clock_ms,
            lag=holding.lag,
            assets=len(holding.assets),
            takes_commands=self._settings.command_secret is not None,
        ).encode()
