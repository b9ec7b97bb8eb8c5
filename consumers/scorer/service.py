"""The scorer as a service that outlasts outages."""

import gc
import logging
import threading
import time
from contextlib import closing

from consumers.scorer import metrics
from consumers.scorer.holding import Holding
from consumers.scorer.pulse import Pulse
from consumers.scorer.session import Session
from stream_ad.broker import Broker, BrokerError, Topic
from stream_ad.monitoring.rehearsal import rehearse
from stream_ad.retrying import Backoff, RepeatFilter, keep_running
from stream_ad.settings import Settings

log = logging.getLogger(__name__)

GROUP = "scorer"

_RETRY_S = 1
_LAST_SNAPSHOTS_S = 15


class Scorer:
    """Scorers on any number of hosts share the partitions, and hand their state over through the broker."""

    def __init__(self, broker: Broker, settings: Settings) -> None:
        self._broker = broker
        self._settings = settings
        self._holdings: dict[int, Holding] = {}
        self._pulse = Pulse(broker, settings.scorer, self._holdings)
        self._scoring = False
        self._repeats = RepeatFilter()

    @property
    def ready(self) -> bool:
        """It is in the group, has restored all of its partitions, and the broker answers."""
        return self._scoring and self._pulse.answered and not self.stalled

    @property
    def stalled(self) -> bool:
        """It has been stuck in one step for minutes, which only a restart will mend."""
        return self._pulse.stalled

    def run(self, stop: threading.Event) -> None:
        """Score until `stop` is set. Call it once. It raises only what trying again cannot mend."""
        if self._settings.scorer.command_secret is None:
            log.warning("operators' commands will be refused, because STREAM_AD_SCORER__COMMAND_SECRET is not set")
        log.info("loading the compiled loops, which takes half a minute the first time on a host")
        rehearse()  # before joining, so that no partition waits for it
        self._pulse.start()
        try:
            keep_running(
                lambda: self._take_part(stop),
                on=BrokerError,
                backoff=Backoff(_RETRY_S),
                stop=stop,
                report=self._report_outage,
            )
        finally:
            self._scoring = False
            self._pulse.finished.set()
            self._pulse.join()

    def _report_outage(self, error: BrokerError) -> None:
        if self._repeats.is_new(error) or self._scoring:
            log.warning("%s; the scorer will go on from its last commit", error)
        self._scoring = False
        self._pulse.stepped_at = time.monotonic()  # waiting for the broker is not being stalled

    def _take_part(self, stop: threading.Event) -> None:
        gc.collect()  # the last session's Monitor, before another is loaded
        with (
            self._broker.consume(GROUP, [Topic.readings], paused=True) as consumer,
            closing(Session(self._broker, consumer, self._settings, self._holdings)) as session,
        ):
            metrics.SESSIONS.inc()
            while not stop.wait(session.step()):
                if self._pulse.failure:
                    raise self._pulse.failure
                self._scoring, self._pulse.stepped_at = session.ready, time.monotonic()
            if self._pulse.answered:
                session.finish(time.monotonic() + _LAST_SNAPSHOTS_S)
