"""The producers' log, and warnings about a stream, which may recur a thousand times a second."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, Self

from pydantic import PrivateAttr

from producers.dropped import LONGEST_TEXT, DroppedForReason, Quiet
from stream_ad.aligning.aligner import REMEMBERED_TAGS
from stream_ad.aligning.tags import Tag, full_name
from stream_ad.producer import Producer

log = logging.getLogger("producers")


class RecurringWarnings:
    """The warnings of one run. Any thread may give them.

    A `reason` must be one of a few fixed texts, since each is remembered. What varies goes in the other arguments.
    """

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._quiet: defaultdict[str, Quiet] = defaultdict(Quiet)  # by reason
        self._dropped: dict[str, DroppedForReason] = {}
        self._topics: dict[Tag, str] = {}  # where each tag, or each asset of rows, last came from
        self._former_topics: dict[Tag, str] = {}  # the same, from before `_topics` was last full
        self._lock = threading.Lock()

    def warn(self, reason: str, example: str, count: int = 1) -> None:
        """Log something that is no loss of data: at once, and then ever more rarely, with its count so far."""
        with self._lock:
            self._counts[reason] += count
            now_s = time.monotonic()
            if self._quiet[reason].is_over(now_s):
                self._quiet[reason].begin(now_s)
                log.warning("%s (%d so far), such as %r", reason, self._counts[reason], example[:LONGEST_TEXT])

    def drop(
        self, topic: str, reason: str, name: str = "", example: str = "", count: int = 1, *, quietly: bool = False
    ) -> None:
        """Count and log messages or values of `topic` that are left out, or count as missing.

        `name` is the field or tag, if it is not a whole message, and each new one is logged. The log shows `example`,
        or else the name. What is dropped `quietly` is in the totals only.
        """
        with self._lock:
            if reason not in self._dropped:
                self._dropped[reason] = DroppedForReason(reason)
            self._dropped[reason].add(topic, name, example or name or topic, count, quietly)

    def advise(self, topic: str, reason: str, name: str, example: str) -> None:
        """Log a doubt about how a topic is read. It is counted and limited for each topic, as a loss is."""
        self.drop(topic, reason, name, example)

    def note_topic(self, topic: str, items: Iterable[tuple[Any, ...]]) -> None:
        """Remember where rows and tag values came from, since later stages may drop them."""
        if len(self._topics) >= REMEMBERED_TAGS:
            self._former_topics = self._topics
            self._topics = {}
        topics = self._topics
        for item in items:
            topics[item[0]] = topic  # a row's asset, or a value's tag

    def topic_of(self, owner: Tag) -> str:
        """The topic of a tag, or of an asset's rows. If the source has no topics, the asset or the tag stands in."""
        noted = self._topics.get(owner) or self._former_topics.get(owner)
        return noted or (owner if isinstance(owner, str) else self.topic_of(owner[0]))

    def drop_tag(self, tag: Tag, reason: str, example: str = "", count: int = 1, *, quietly: bool = False) -> None:
        """As `drop`, for values whose topic was noted."""
        self.drop(self.topic_of(tag), reason, full_name(tag), example, count, quietly=quietly)

    def dropped_counts(self) -> dict[str, int]:
        """How much was dropped for each reason, over all topics."""
        with self._lock:
            return {reason: dropped.total for reason, dropped in self._dropped.items()}

    def totals(self) -> list[str]:
        """Lines that say what was dropped, by reason and topic."""
        with self._lock:
            return [line for dropped in self._dropped.values() for line in dropped.totals()]


class ReportingProducer(Producer):
    """A producer that leaves things out itself, and has them counted with what the rest of its run leaves out."""

    _warnings: RecurringWarnings | None = PrivateAttr(None)

    def with_warnings(self, warnings: RecurringWarnings) -> Self:
        """A copy of the producer that reports to the warnings of a run."""
        producer = self.model_copy()
        producer._warnings = warnings
        return producer

    def run_warnings(self) -> RecurringWarnings:
        """The warnings of the run, which outlast a connection. Outside a run each call gives new ones, so keep them."""
        return self._warnings or RecurringWarnings()
