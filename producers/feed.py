"""Runs a producer: aligns what it yields, sends it, and tells it what is safe."""

from collections import deque
from collections.abc import Iterable
from threading import Event
from zoneinfo import ZoneInfo

from pydantic_core import PydanticSerializationError

from producers.batch import Batch, Intake
from producers.delivery import Deliver
from producers.source import Source, now_ms
from producers.tally import Tally
from stream_ad.aligning.aligner import Aligner
from stream_ad.broker.interface import Message
from stream_ad.broker.sending import reading_messages
from stream_ad.errors import StreamAdError
from stream_ad.messages.readings import check_name
from stream_ad.producer import Producer
from stream_ad.readings import Readings
from stream_ad.settings import Settings

STEP_S = 0.1
WAITING_RECEIPTS = 100_000  # beyond them, rows stop waiting for late tags
DELIVERY_NUMBERS = 200_000


class Feed:
    """With `confirm=False`, as in a dry run, the producer never hears that anything is safe."""

    def __init__(self, producer: Producer, deliver: Deliver, settings: Settings, confirm: bool = True) -> None:
        self.rows = 0  # sent so far
        self._producer = producer
        self._deliver = deliver
        self._limits = settings.limits
        self._confirm = confirm
        self._period_chosen = settings.aligner.period_s is not None
        self._intake = Intake(ZoneInfo(settings.recording.timezone), settings.aligner.use_arrival_time)
        self._aligner = Aligner(settings.aligner, settings.limits)
        self._receipts: deque[tuple[int, list[Event]]] = deque()  # with the time of their batch
        self._tally = Tally()

    def run(self, stop: Event) -> None:
        """Until the producer ends or `stop` is set. The rows that are still open are then sent too."""
        source = Source(self._producer, self._intake)
        try:
            while not (stop.is_set() or source.ended.is_set()):
                clock_ms = self._take(source.take(STEP_S))
                crowded = len(self._receipts) > WAITING_RECEIPTS
                self._send(self._aligner.finish() if crowded else self._aligner.rows(clock_ms))
                self._set_receipts()
            source.halt()
            self._take(source.take())
            self._send(self._aligner.finish())
            self._set_receipts()
        finally:
            source.close()
        if source.failure:
            raise source.failure

    def _take(self, batch: Batch) -> int:
        """Returns the time of the batch. Rows close by that, since a delivery may take long while values queue."""
        clock_ms = now_ms()
        self._send(batch.windows)
        if batch.values:
            codes, times_ms, values = zip(*batch.values, strict=True)
            self._aligner.add(list(batch.tags), codes, times_ms, values, clock_ms=clock_ms)
        if batch.receipts and self._confirm:
            self._receipts.append((clock_ms, batch.receipts))
        return clock_ms

    def _send(self, parts: Iterable[Readings]) -> None:
        messages: list[Message] = []
        numbers = 0
        for readings in parts:
            try:
                check_name(max(readings.assets, key=len, default=""), self._limits)
                messages += reading_messages(readings, self._limits)
            except (StreamAdError, UnicodeError, PydanticSerializationError) as error:
                self._tally.note("left out rows that cannot be sent", str(error), len(readings.times_ms))
                continue
            self.rows += len(readings.times_ms)
            if (numbers := numbers + len(readings.values)) > DELIVERY_NUMBERS:
                self._deliver(messages)
                messages, numbers = [], 0
        self._deliver(messages)
        for reason, count in self._aligner.left_out.items():
            self._tally.note(f"left out values {reason}", self._aligner.examples[reason], count)
        if self._aligner.superseded and not self._period_chosen:
            reason = "of a tag's values in one second only the last is kept; set aligner.period_s to choose"
            self._tally.note(reason, next(iter(self._aligner.superseded)), self._aligner.superseded.total())
        self._aligner.left_out.clear()
        self._aligner.superseded.clear()

    def _set_receipts(self) -> None:
        """A receipt is due when no value of its batch, or of an earlier one, still waits for its row."""
        if not self._receipts:
            return
        waiting_since_ms = self._aligner.waiting_since_ms()
        while self._receipts and (waiting_since_ms is None or self._receipts[0][0] < waiting_since_ms):
            for receipt in self._receipts.popleft()[1]:
                receipt.set()
