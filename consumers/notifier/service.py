"""Follows the journal of alarms, and commits only what the webhook has taken."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from prometheus_client import Gauge

from consumers.decoding import decoded
from consumers.notifier.formats import Alertmanager, Format, Plain
from consumers.notifier.notices import Notice
from consumers.notifier.silences import Silences
from consumers.notifier.webhook import Webhook
from consumers.outages import OutageWaiter
from stream_ad.alarms.records import Transition
from stream_ad.broker import Broker, BrokerError, Consumer, Partition, Record, Topic
from stream_ad.messages import alarms
from stream_ad.retrying import Stopped
from stream_ad.settings import Settings

log = logging.getLogger(__name__)

GROUP = "notifier"

_FIRST_START_S = 3600  # a notifier that has never run does not send the whole journal
_MOST_HELD = 100_000

_LAG = Gauge("stream_ad_notifier_lag", "Offsets of alarms that this notifier has yet to read")


class Notifier:
    """Several notifiers share the partitions, and each gathers the outages of its own."""

    def __init__(self, broker: Broker, settings: Settings) -> None:
        self._broker = broker
        self._settings = settings.notifier
        self._webhook = Webhook(settings.notifier)
        self._outages = OutageWaiter(GROUP)
        self._forget()

    @property
    def ready(self) -> bool:
        return self._owned is not None and not self._outages.waiting

    def run(self, stop: threading.Event) -> None:
        """Until `stop`. After a `BrokerError` it can be called again."""
        try:
            with suppress(Stopped), self._broker.consume(GROUP, [Topic.alarms], paused=True) as consumer:
                while not stop.is_set():
                    self._step(consumer, stop)
                self._deliver(self._release(), stop)
                self._commit(consumer)
        finally:
            self._webhook.close()
            self._forget()

    def _forget(self) -> None:
        self._owned: dict[Partition, int] | None = None
        self._format: Format = (Plain if self._settings.format == "plain" else Alertmanager)(self._webhook)
        self._silences = Silences()
        self._held: list[tuple[int, Transition]] = []  # no-data transitions, by the time of their append
        self._release_s = 0.0
        self._read: dict[Partition, int] = {}

    def _step(self, consumer: Consumer, stop: threading.Event) -> None:
        polled = consumer.poll(0.2, max_records=200)
        owned = consumer.assignment()
        if owned is not None and owned != self._owned:
            self._take_over(consumer, owned, stop)  # which seeks back to before these records
            return
        notices = [notice for partition, records in polled.items() for notice in self._sort(partition, records)]
        if time.monotonic() >= self._release_s or len(self._held) > _MOST_HELD:
            notices += self._release()
        self._deliver(notices, stop)
        self._commit(consumer)

    def _take_over(self, consumer: Consumer, owned: dict[Partition, int], stop: threading.Event) -> None:
        """Reread in silence what was already sent, to learn which alarms and outages stand."""
        self._forget()
        recent = self._broker.starts(Topic.alarms, round((time.time() - _FIRST_START_S) * 1000))
        committed = {partition: consumer.committed(partition) for partition in owned}
        resume = {partition: recent[partition] if at is None else at for partition, at in committed.items()}
        if None in committed.values():
            consumer.commit(resume)
        starts = self._broker.starts(Topic.alarms)
        if sent := {partition: starts[partition] for partition in owned if starts[partition] < resume[partition]}:
            self._recall(sent, resume, stop)
        for partition, offset in resume.items():
            consumer.seek(partition, offset)
        consumer.resume(owned)
        self._owned = owned

    def _recall(self, starts: dict[Partition, int], ends: dict[Partition, int], stop: threading.Event) -> None:
        silences: dict[str, Transition] = {}
        with self._broker.read(starts) as reader:
            while not reader.caught_up:
                if stop.is_set():
                    raise Stopped
                for partition, records in reader.poll(0.2).items():
                    for each in decoded(alarms.decode, partition, (r for r in records if r.offset < ends[partition])):
                        if each.event == "refused":
                            continue
                        if each.alarm.kind == "no_data":
                            silences[each.alarm.asset] = each
                        else:
                            self._format.recall([Notice.of(each)])
        self._format.recall(self._silences.notices(silences.values()))

    def _sort(self, partition: Partition, records: list[Record]) -> list[Notice]:
        """The notices that can go at once. Those of no-data alarms are held."""
        notices = []
        for record in records:
            for transition in decoded(alarms.decode, partition, [record]):
                if transition.event == "refused":
                    continue
                if transition.alarm.kind != "no_data":
                    notices.append(Notice.of(transition))
                    continue
                if not self._held:
                    self._release_s = time.monotonic() + self._settings.gather_s
                self._held.append((record.time_ms, transition))
        self._read[partition] = records[-1].offset + 1
        return notices

    def _release(self) -> list[Notice]:
        held, self._held = self._held, []
        return self._silences.notices(transition for _, transition in sorted(held, key=lambda each: each[0]))

    def _deliver(self, notices: Sequence[Notice], stop: threading.Event) -> None:
        for request in self._format.requests(notices, time.monotonic()):
            self._outages.until_done(request, stop)

    def _commit(self, consumer: Consumer) -> None:
        if self._held or self._owned is None or consumer.assignment() != self._owned:
            return
        try:
            if self._read:
                consumer.commit(self._read)
                self._read = {}
            _LAG.set(sum(map(consumer.lag, self._owned)))
        except BrokerError as error:
            log.warning("the notifier could not commit, so it may send some notices again: %s", error)
