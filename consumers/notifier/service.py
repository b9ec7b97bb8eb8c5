"""Follows the journal of alarms, and commits only what the webhook has taken."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import partial
from operator import itemgetter

from prometheus_client import Gauge

from consumers.decoding import decoded
from consumers.notifier.alerts import post_alerts
from consumers.notifier.formats import AlertmanagerFormat, NoticeFormat, PlainFormat
from consumers.notifier.no_data import NoDataNotices
from consumers.notifier.notices import Notice
from consumers.notifier.people.routing import in_branches
from consumers.notifier.replicas import Replicas
from consumers.notifier.webhook import Webhook
from consumers.outages import OutageWaiter
from stream_ad.alarms.records import Transition
from stream_ad.broker import Broker, BrokerError, Consumer, Partition, Record, Topic
from stream_ad.errors import StreamAdError
from stream_ad.messages import alarms
from stream_ad.plant_tree import PlantTree
from stream_ad.retrying import Stopped
from stream_ad.settings import Settings

log = logging.getLogger(__name__)

GROUP = "notifier"

_FIRST_START_S = 3600  # a notifier that has never run does not send the whole journal
_MOST_HELD = 100_000

_LAG = Gauge("stream_ad_notifier_lag", "Offsets of alarms that this notifier has yet to read")


class Notifier:
    """The service that sends alarms to a webhook.

    Transitions of no-data alarms are held for a moment, so that assets that fell silent together make one notice.
    Several notifiers share the partitions, and each gathers the outages of its own.
    """

    def __init__(self, broker: Broker, settings: Settings) -> None:
        if settings.notifier.url is None:
            raise StreamAdError("the notifier needs notifier.url, or STREAM_AD_NOTIFIER__URL")
        self._broker = broker
        self._settings = settings.notifier
        self._tree = PlantTree(settings.plant)
        self._webhooks = [Webhook(url, settings.notifier) for url in settings.notifier.addresses]
        self._replicas = Replicas(self._webhooks) if len(self._webhooks) > 1 else None
        self._outages = OutageWaiter(GROUP)
        self._reset()

    @property
    def ready(self) -> bool:
        return self._assignment is not None and not self._outages.waiting

    def run(self, stop: threading.Event) -> None:
        """Send notices until `stop` is set. After a `BrokerError` it can be called again."""
        try:
            with (
                suppress(Stopped),
                self._replicas.serving() if self._replicas else nullcontext(),
                self._broker.consume(GROUP, [Topic.alarms], paused=True) as consumer,
            ):
                while not stop.is_set():
                    self._step(consumer, stop)
                self._deliver(self._release_held(), stop)
                self._commit(consumer)
        finally:
            for webhook in self._webhooks:
                webhook.close()
            self._reset()

    def _reset(self) -> None:
        """Forget all that was learnt under the last assignment."""
        self._assignment: dict[Partition, int] | None = None
        if self._replicas:
            self._replicas.forget_firing()
        self._format = self._new_format()
        self._no_data = NoDataNotices()
        self._held: list[tuple[int, Transition]] = []  # no-data transitions, each with its time in the log
        self._release_at = 0.0
        self._uncommitted: dict[Partition, int] = {}  # the offset after the last record that was read

    def _new_format(self) -> NoticeFormat:
        if self._settings.format == "plain":
            return PlainFormat(self._webhooks[0])
        return AlertmanagerFormat(self._replicas.post if self._replicas else partial(post_alerts, self._webhooks[0]))

    def _step(self, consumer: Consumer, stop: threading.Event) -> None:
        """Poll once, send what is due, and commit."""
        polled = consumer.poll(0.2, max_records=200)
        assignment = consumer.assignment()
        if assignment is not None and assignment != self._assignment:
            self._take_over(consumer, assignment, stop)  # which seeks back to before these records
            return
        notices = [notice for partition, records in polled.items() for notice in self._take_records(partition, records)]
        if time.monotonic() >= self._release_at or len(self._held) > _MOST_HELD:
            notices += self._release_held()
        self._deliver(notices, stop)
        self._commit(consumer)

    def _take_over(self, consumer: Consumer, assignment: dict[Partition, int], stop: threading.Event) -> None:
        """Reread in silence what was already sent, to learn which alarms and outages stand."""
        self._reset()
        recent = self._broker.starts(Topic.alarms, round((time.time() - _FIRST_START_S) * 1000))
        committed = {partition: consumer.committed(partition) for partition in assignment}
        resume = {partition: recent[partition] if offset is None else offset for partition, offset in committed.items()}
        if None in committed.values():
            consumer.commit(resume)
        starts = self._broker.starts(Topic.alarms)
        sent_from = {partition: starts[partition] for partition in assignment if starts[partition] < resume[partition]}
        if sent_from:
            self._recall(sent_from, resume, stop)
        for partition, offset in resume.items():
            consumer.seek(partition, offset)
        consumer.resume(assignment)
        self._assignment = assignment

    def _recall(self, starts: dict[Partition, int], ends: dict[Partition, int], stop: threading.Event) -> None:
        """Tell the format what was sent of the transitions between these offsets."""
        latest_no_data: dict[str, Transition] = {}  # by asset
        with self._broker.read(starts) as reader:
            while not reader.caught_up:
                if stop.is_set():
                    raise Stopped
                for partition, records in reader.poll(0.2).items():
                    sent = (record for record in records if record.offset < ends[partition])
                    for transition in decoded(alarms.decode, partition, sent):
                        if not self._is_wanted(transition):
                            continue
                        if transition.alarm.kind == "no_data":
                            latest_no_data[transition.alarm.asset] = transition
                        else:
                            self._format.recall([Notice.of(transition)])
        self._format.recall(self._no_data.notices(latest_no_data.values()))

    def _take_records(self, partition: Partition, records: list[Record]) -> list[Notice]:
        """The notices that can go at once. Those of no-data alarms are held."""
        notices = []
        for record in records:
            for transition in decoded(alarms.decode, partition, [record]):
                if not self._is_wanted(transition):
                    continue
                if transition.alarm.kind != "no_data":
                    notices.append(Notice.of(transition))
                    continue
                if not self._held:
                    self._release_at = time.monotonic() + self._settings.gather_s
                self._held.append((record.time_ms, transition))
        self._uncommitted[partition] = records[-1].offset + 1
        return notices

    def _is_wanted(self, transition: Transition) -> bool:
        covered = in_branches(self._tree, self._settings.branches, transition.alarm.asset)
        return covered and transition.event != "refused"

    def _release_held(self) -> list[Notice]:
        """The notices of the held no-data transitions, which are put in the log's order across partitions."""
        held = sorted(self._held, key=itemgetter(0))
        self._held = []
        return self._no_data.notices(transition for _, transition in held)

    def _deliver(self, notices: Sequence[Notice], stop: threading.Event) -> None:
        for request in self._format.requests(notices, time.monotonic()):
            self._outages.until_done(request, stop)

    def _commit(self, consumer: Consumer) -> None:
        """Commit what was read, unless some of it is still held or the assignment has changed."""
        if self._held or self._assignment is None or consumer.assignment() != self._assignment:
            return
        try:
            if self._uncommitted:
                consumer.commit(self._uncommitted)
                self._uncommitted = {}
            _LAG.set(sum(map(consumer.lag, self._assignment)))
        except BrokerError as error:
            log.warning("the notifier could not commit, so it may send some notices again: %s", error)
