"""The results that wait for the next transaction, and the counts and warnings that follow once it is committed."""

import logging
import math
import time
from collections import Counter

import numpy as np
import prometheus_client
from numpy.typing import NDArray

from consumers.scorer import metrics
from consumers.scorer.partitions import OwnedPartition
from stream_ad.alarms.records import Transition
from stream_ad.broker import Message, Record, Topic
from stream_ad.cases.records import CaseChange
from stream_ad.messages import alarms, cases, scores
from stream_ad.messages.dead_letters import DeadLetter
from stream_ad.messages.envelope import Unreadable
from stream_ad.results import LeftOutText, Scores, Status

log = logging.getLogger(__name__)

# A transaction of this size takes a small fraction of its time-out.
_FULL_MESSAGES = 2000
_FULL_BYTES = 8_000_000

_WARN_EVERY_S = 60
_KEPT_KEY_BYTES = 1000
_SET_ASIDE = {
    Status.ahead: "rows set aside because they are dated far ahead of their asset's others",
    Status.late: "rows set aside because their asset already has a newer one",
    Status.duplicate: "rows set aside because their asset already has one at the same time; are the stamps too coarse?",
}


class ThrottledWarnings:
    """Logs each kind of trouble at once, and then once a minute with its count."""

    def __init__(self) -> None:
        self._unlogged: dict[str, tuple[int, str]] = {}  # by kind, the count and the last example
        self._logged_at: dict[str, float] = {}

    def add(self, kind: str, count: int, example: str) -> None:
        count_so_far, _ = self._unlogged.get(kind, (0, ""))
        self._unlogged[kind] = (count_so_far + count, example)

    def flush(self, every_s: float = _WARN_EVERY_S) -> None:
        """Log the kinds that have not been logged in the last `every_s` seconds."""
        for kind in list(self._unlogged):
            if time.monotonic() - self._logged_at.get(kind, -math.inf) >= every_s:
                self._logged_at[kind] = time.monotonic()
                count, example = self._unlogged.pop(kind)
                log.warning("%s (%d; the last: %s)", kind, count, example)


class Outbox:
    """Collects the messages of one transaction. Their metrics are held back, since the transaction may yet fail."""

    def __init__(self, message_bytes: int, warnings: ThrottledWarnings) -> None:
        self.messages: list[Message] = []
        self._bytes = 0
        self._kept_value_bytes = message_bytes + 100_000  # of a refused record, in its dead letter
        self._warnings = warnings
        self._counts: Counter[prometheus_client.Counter] = Counter()

    @property
    def full(self) -> bool:
        return len(self.messages) >= _FULL_MESSAGES or self._bytes >= _FULL_BYTES

    def add_scores(self, owned: OwnedPartition, batch: Scores, rows: NDArray[np.intp]) -> None:
        """Add these rows of a batch of scores. Those that were set aside are only counted and warned of."""
        for value in scores.encode(batch, rows):
            self._add(Message(Topic.scores, None, value, owned.partition))
        statuses = batch.status[rows]
        counts = np.bincount(statuses)
        for status in map(Status, np.flatnonzero(counts).tolist()):
            count = int(counts[status])
            self._counts[metrics.ROWS.labels(status.name)] += count
            if status in _SET_ASIDE:
                last_row = rows[statuses == status][-1]
                asset = batch.assets[batch.owner[last_row]]
                when = np.datetime64(int(batch.times_ms[last_row]), "ms")
                self._warnings.add(_SET_ASIDE[status], count, example=f"{asset!r} at {when}Z")

    def add_transition(self, owned: OwnedPartition, transition: Transition) -> None:
        """Add a transition to the journal, and make it its alarm's entry among the current alarms."""
        value = alarms.encode(owned.published_alarms.with_unused_sequence(transition))
        self._add(Message(Topic.alarms, transition.alarm.asset.encode(), value, owned.partition))
        self._add(Message(Topic.current_alarms, alarms.current_key(transition.alarm), value, owned.partition))
        self._counts[metrics.TRANSITIONS.labels(transition.event)] += 1
        if transition.alarm.kind == "failed_learner" and transition.event in ("raised", "worsened"):
            self._counts.update(map(metrics.LEARNER_FAILURES.labels, transition.alarm.explanation.learners))

    def add_case_change(self, change: CaseChange) -> None:
        self._add(Message(Topic.cases, cases.key_of(change), cases.encode(change)))

    def add_dead_letter(
        self,
        owned: OwnedPartition,
        record: Record,
        why: Unreadable,
        *,
        asset: str | None = None,
        command_id: str | None = None,
    ) -> None:
        """Refuse a record, and keep it with the reason among the dead letters."""
        letter = DeadLetter(
            partition=owned.partition,
            offset=record.offset,
            former_readings=owned.former_readings,
            time_ms=record.time_ms,
            rule=why.rule,
            reason=str(why),
            asset=asset,
            command_id=command_id,
            key=record.key and record.key[:_KEPT_KEY_BYTES],
            value=record.value and record.value[: self._kept_value_bytes],
            truncated=len(record.value or b"") > self._kept_value_bytes,
        )
        self._add(Message(Topic.dead_letters, None, letter.encode(), owned.partition))
        self._counts[metrics.DEAD_LETTERS.labels(why.rule)] += 1
        self._warnings.add(f"dead letters by the rule {why.rule}", count=1, example=f"{letter.id}, {letter.reason!r}")

    def note_text(self, left_out: LeftOutText) -> None:
        """Count values that were no numbers, and warn of them."""
        self._counts[metrics.TEXT_VALUES] += left_out.count
        example = f"{left_out.sensor!r:.200} of {left_out.asset!r} is {left_out.example!r}"
        self._warnings.add("values that are no numbers count as missing", left_out.count, example)

    def forward(self, owned: OwnedPartition, record: Record, asset: str, own_partition: int) -> None:
        """Append a record that arrived on the wrong partition to its asset's own, so that an asset has one log."""
        self._add(Message(Topic.readings, asset.encode(), record.value, own_partition))
        self._counts[metrics.FORWARDED] += 1
        self._warnings.add(
            "WRONG PARTITION: messages forwarded to their asset's own, which can put rows out of order; "
            "key each by its asset, with the murmur2 partitioner",
            count=1,
            example=f"{asset!r} arrived on partition {owned.partition}, and belongs on {own_partition}",
        )

    def count_as_committed(self) -> None:
        """Add what was collected to the metrics."""
        for counter, count in self._counts.items():
            counter.inc(count)

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        self._bytes += len(message.value or b"")
