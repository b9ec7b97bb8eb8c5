"""Runs a producer: aligns what it yields, sends it, and tells it what is safe."""

from collections import deque
from collections.abc import Iterable
from functools import partial
from threading import Event

from pydantic_core import PydanticSerializationError

from producers.log import RecurringWarnings, ReportingProducer, log
from producers.runtime.backfill import Backfill
from producers.runtime.batch import ProducedBatch
from producers.runtime.collecting import ItemCollector
from producers.runtime.dating import DatesOwnValues
from producers.runtime.delivery import Deliver
from producers.runtime.thread import ProducerThread
from producers.units import UnitStatements
from producers.waveforms.single_samples import warn_of_fast_samples
from producers.waveforms.stage import VibrationStage
from stream_ad.aligning.aligner import SUPERSEDED, Aligner
from stream_ad.aligning.state_tags import StateTags
from stream_ad.aligning.tags import Tag
from stream_ad.broker.interface import Message
from stream_ad.broker.sending import reading_messages
from stream_ad.clock import now_ms
from stream_ad.errors import StreamAdError
from stream_ad.messages.readings import check_name
from stream_ad.producer import Producer
from stream_ad.readings import Readings
from stream_ad.recordings.exclusions import Exclusions
from stream_ad.settings import Settings
from stream_ad.wording import duration
from stream_ad.zones.names import zone_named

STEP_S = 0.1  # between sends, unless a batch fills sooner
WAITING_RECEIPTS = 100_000  # beyond them, rows stop waiting for late tags
DELIVERY_VALUES = 200_000  # beyond them, messages are delivered before more are made


class ProducerRunner:
    """Takes one producer's readings to `deliver`, without what `[recording]` leaves out.

    With `confirm=False`, as in a dry run, its receipts are never set, so it never hears that anything is safe.
    """

    def __init__(self, producer: Producer, deliver: Deliver, settings: Settings, confirm: bool = True) -> None:
        use_arrival_time = settings.aligner.use_arrival_time
        if isinstance(producer, DatesOwnValues):
            producer = producer.with_aligner(settings.aligner)
            use_arrival_time = False
        self.warnings = RecurringWarnings()
        if isinstance(producer, ReportingProducer):
            producer = producer.with_warnings(self.warnings)
        self.rows_sent = 0
        self._producer = producer
        self._deliver = deliver
        self._limits = settings.limits
        self._confirm = confirm
        self._period_is_set = settings.aligner.period_s is not None
        self._exclusions = Exclusions(settings.recording)
        new_aligner = partial(
            Aligner,
            settings.aligner,
            settings.limits,
            is_ignored=self._exclusions.ignores,
            on_left_out=self._drop_unaligned,
        )
        self._aligner = new_aligner()
        self._backfill = Backfill(self._aligner, new_aligner)
        zone = zone_named(settings.recording.timezone)
        self._states = StateTags(settings)
        self._collector = ItemCollector(
            zone, use_arrival_time, self._aligner.ignores, self._states, self.warnings, settings
        )
        self._vibration = VibrationStage(settings.vibration, self.warnings)
        self._units = UnitStatements(self.warnings)
        self._receipts: deque[tuple[int, list[Event]]] = deque()  # with the time of their batch

    def run(self, stop: Event) -> None:
        """Send until the producer ends or `stop` is set, and then the rows that are still open.

        If the producer raised an error, that is raised here, after everything that it yielded has been sent.
        """
        thread = ProducerThread(self._producer, self._collector)
        try:
            while not (stop.is_set() or thread.ended.is_set()):
                batch = thread.take(STEP_S)
                # Rows close by the time of the batch, since a delivery may take long while more values queue.
                clock_ms = now_ms()
                self._accept(batch, clock_ms)
                too_many_receipts = len(self._receipts) > WAITING_RECEIPTS
                self._send_aligned(None if too_many_receipts else clock_ms)
                self._set_receipts()
            thread.halt()
            self._accept(thread.take(), now_ms(), is_last=True)
            self._send_aligned(None)
            self._set_receipts()
        finally:
            thread.close()
            self._log_totals()
        if thread.failure:
            raise thread.failure

    def _accept(self, batch: ProducedBatch, clock_ms: int, is_last: bool = False) -> None:
        """Send the batch's whole rows, give its tag values to the aligner, and queue its receipts."""
        warn_of_fast_samples(batch.tag_values, batch.readings, self.warnings)
        self._vibration.add(batch.waveforms, batch.tag_values, clock_ms)
        receipts = self._vibration.pass_receipts(batch.receipts, clock_ms)
        if is_last:
            self._vibration.finish(batch.tag_values)
        self._send(batch.readings)
        batch.tag_values.add_to(self._aligner, clock_ms)
        self._backfill.add(batch.past_values, clock_ms)
        if receipts and self._confirm:
            self._receipts.append((clock_ms, receipts))

    def _send_aligned(self, clock_ms: int | None) -> None:
        """Send the rows whose wait is over, or without `clock_ms` all that are open."""
        live_rows = self._aligner.finish() if clock_ms is None else self._aligner.rows(clock_ms)
        self._send(self._backfill.rows(live_rows, clock_ms))

    def _send(self, parts: Iterable[Readings]) -> None:
        messages: list[Message] = []
        values = 0
        for readings in map(self._exclusions.apply, map(self._states.spelt_out, parts)):
            try:
                check_name(max(readings.assets, key=len, default=""), self._limits)
                messages += reading_messages(self._units.apply(readings), self._limits)
            except (StreamAdError, UnicodeError, PydanticSerializationError) as error:
                asset = max(readings.assets, key=len, default="")
                reason = "left out rows that cannot be sent"
                self.warnings.drop_tag(asset, reason, str(error), len(readings.times_ms))
                continue
            self.rows_sent += len(readings.times_ms)
            values += len(readings.values)
            if values > DELIVERY_VALUES:
                self._deliver(messages)
                messages = []
                values = 0
        self._deliver(messages)
        self._warn_of_aligning()

    def _drop_unaligned(self, reason: str, tag: Tag, count: int) -> None:
        """A period is meant to thin out faster tags, so what it replaces is only counted."""
        self.warnings.drop_tag(tag, f"left out values {reason}", count=count, quietly=reason == SUPERSEDED)

    def _log_totals(self) -> None:
        if totals := self.warnings.totals():
            log.warning("totals of this run:\n%s", "\n".join(totals))

    def _warn_of_aligning(self) -> None:
        aligner = self._aligner
        if aligner.superseded and not self._period_is_set:
            reason = "of a tag's values in one second only the last is kept; set aligner.period_s to choose"
            self.warnings.warn(reason, next(iter(aligner.superseded)), aligner.superseded.total())
        for asset, step_ms in aligner.set_back_ms.items():
            self.warnings.warn("followed clocks that went back", f"{asset} by {duration(step_ms)}")
        aligner.set_back_ms.clear()
        aligner.superseded.clear()

    def _set_receipts(self) -> None:
        """A receipt is due when no value of its batch, or of an earlier one, still waits for its row."""
        if not self._receipts:
            return
        waiting_since_ms = self._backfill.waiting_since_ms()
        while self._receipts:
            batch_ms, receipts = self._receipts[0]
            if waiting_since_ms is not None and batch_ms >= waiting_since_ms:
                return
            self._receipts.popleft()
            for receipt in receipts:
                receipt.set()
