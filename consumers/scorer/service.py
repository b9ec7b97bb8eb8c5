"""The scorer as a service that outlasts outages."""

import gc
import logging
import threading
import time
from contextlib import closing

from consumers.scorer import metrics
from consumers.scorer.heartbeats import HeartbeatThread
from consumers.scorer.partitions import OwnedPartition
from consumers.scorer.session import ScorerSession
from consumers.scorer.vitals import Vitals
from stream_ad.broker import Broker, BrokerError, Topic
from stream_ad.monitoring.rehearsal import rehearse
from stream_ad.retrying import Backoff, RepeatFilter, keep_running
from stream_ad.settings import Settings

log = logging.getLogger(__name__)

GROUP = "scorer"

_RETRY_S = 1
_LAST_SNAPSHOTS_S = 15


class Scorer:
    """The service that scores readings.

    Scorers on any number of hosts share the partitions, and hand their state over through the broker.
    """

    def __init__(self, broker: Broker, settings: Settings) -> None:
        self._broker = broker
        self._settings = settings
        self._partitions: dict[int, OwnedPartition] = {}
        self._heartbeats = HeartbeatThread(broker, settings.scorer, self._partitions)
        self._vitals = Vitals()
        self._scoring = False
        self._repeats = RepeatFilter()

    @property
    def ready(self) -> bool:
        """Whether it is in the group, has restored all of its partitions, and has no trouble."""
        return self._scoring and not self.troubles and not self.stalled

    @property
    def stalled(self) -> bool:
        """Whether only a restart may mend it: it has been stuck for minutes, or keeps overrunning its group."""
        return self._heartbeats.stalled or self._vitals.hopeless

    @property
    def troubles(self) -> list[str]:
        """Why its alarms may be late, in words."""
        broker_name = "its log" if self._settings.standalone.data else "Kafka"
        outage = [] if self._heartbeats.broker_answers else [f"the scorer is waiting for {broker_name}"]
        return outage + self._vitals.troubles

    def await_producers(self) -> None:
        """Before `run`: the producers start only now too, so silence is judged as it is after an outage."""
        self._heartbeats.hold_ticks()

    def run(self, stop: threading.Event) -> None:
        """Score until `stop` is set. Call it once. It raises only what trying again cannot mend."""
        if self._settings.scorer.command_secret is None:
            log.warning("operators' commands will be refused, because STREAM_AD_SCORER__COMMAND_SECRET is not set")
        log.info("loading the compiled loops, which takes half a minute the first time on a host")
        rehearse()  # before joining, so that no partition waits for it
        self._heartbeats.start()
        try:
            keep_running(
                lambda: self._run_session(stop),
                on=BrokerError,
                backoff=Backoff(_RETRY_S),
                stop=stop,
                report=self._report_outage,
            )
        finally:
            self._scoring = False
            self._heartbeats.finish()

    def _report_outage(self, error: BrokerError) -> None:
        if self._repeats.is_new(error) or self._scoring:
            log.warning("%s; the scorer will go on from its last commit", error)
        self._scoring = False
        self._vitals.note_failure()
        self._heartbeats.note_progress()  # waiting for the broker is not being stalled

    def _run_session(self, stop: threading.Event) -> None:
        """Join the group, restore what it assigns, and score until `stop` is set or the broker fails."""
        gc.collect()  # the last session's Monitor, before another is loaded
        with (
            self._broker.consume(GROUP, [Topic.readings], paused=True) as consumer,
            closing(ScorerSession(self._broker, consumer, self._settings, self._partitions, self._vitals)) as session,
        ):
            metrics.SESSIONS.inc()
            try:
                self._work(session, stop)
            except BrokerError:
                session.rescue()  # while it is still in the group, so that no other scorer loads its partitions yet
                raise

    def _work(self, session: ScorerSession, stop: threading.Event) -> None:
        while not stop.wait(session.step()):
            if self._heartbeats.failure:
                raise self._heartbeats.failure
            self._scoring = session.ready
            self._heartbeats.note_progress()
        if self._heartbeats.broker_answers:
            session.finish(time.monotonic() + _LAST_SNAPSHOTS_S)
