"""Counts what a producer leaves out, for each reason and topic, and names it in the log."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import monotonic

from stream_ad.wording import counted, listed

log = logging.getLogger("producers")

FIRST_QUIET_S = 60
LONGEST_QUIET_S = 3600
LONGEST_TEXT = 300  # of a topic, a name or an example

# Each of these bounds holds for one reason, so that a harmless one cannot hide another.
MOST_TOPICS = 10_000  # beyond them, topics are counted together
MOST_NAMES = 20_000
NAMES_PER_TOPIC = 20
TOPICS_IN_TOTALS = 100
LINES_AT_ONCE = 100
LINE_EVERY_S = 60  # once those are spent


class Quiet:
    """Lets a warning be logged at once, and then after pauses that double."""

    __slots__ = ("_next_pause_s", "_until_s")

    def __init__(self) -> None:
        self._until_s = float("-inf")
        self._next_pause_s = FIRST_QUIET_S

    def is_over(self, now_s: float) -> bool:
        return now_s >= self._until_s

    def begin(self, now_s: float) -> None:
        self._until_s = now_s + self._next_pause_s
        self._next_pause_s = min(2 * self._next_pause_s, LONGEST_QUIET_S)


class _LineBudget:
    """A token bucket of log lines."""

    def __init__(self) -> None:
        self._lines = float(LINES_AT_ONCE)
        self._filled_s = monotonic()

    def take(self, now_s: float) -> bool:
        self._lines = min(LINES_AT_ONCE, self._lines + max(0, now_s - self._filled_s) / LINE_EVERY_S)
        self._filled_s = now_s
        if self._lines < 1:
            return False
        self._lines -= 1
        return True


@dataclass(slots=True)
class _TopicCount:
    """What one topic has lost for one reason."""

    count: int = 0
    names: dict[str, bool] = field(default_factory=dict)  # for each, whether the log has named it
    has_more_names: bool = False
    is_logged: bool = False
    quiet: Quiet = field(default_factory=Quiet)

    def described(self) -> str:
        if not self.names:
            return f"{self.count:,}"
        return f"{self.count:,} ({listed(map(repr, self.names), NAMES_PER_TOPIC)}{', ...' * self.has_more_names})"


class DroppedForReason:
    """What has been left out for one reason.

    Each topic is logged at once, and so is each further name in it. Its count is repeated ever more rarely. These three
    kinds of line have a budget each, so that the repeats of known topics never keep a new one out of the log.
    """

    def __init__(self, reason: str) -> None:
        self.total = 0
        self._reason = reason
        self._topics: dict[str, _TopicCount] = {}
        self._names = 0  # in all the topics
        self._new_topics = _LineBudget()
        self._new_names = _LineBudget()
        self._repeats = _LineBudget()
        self._overflow = Quiet()  # of the line that stands for the topics which get none of their own

    def add(self, topic: str, name: str, example: str, count: int, is_quiet: bool) -> None:
        self.total += count
        topic = topic[:LONGEST_TEXT]
        name = name[:LONGEST_TEXT]
        of_topic = self._topics.get(topic)
        if of_topic is None and len(self._topics) < MOST_TOPICS:
            of_topic = self._topics[topic] = _TopicCount()
        if of_topic is not None:
            of_topic.count += count
            if name and name not in of_topic.names:
                self._remember_name(of_topic, name)
        if not is_quiet:
            self._log_if_due(topic, of_topic, name, example)

    def totals(self) -> Iterator[str]:
        """A line for the reason, and one for each of the topics that lost most."""
        yield f"{self._reason}: {self.total:,} in all"
        counts = Counter({topic: of_topic.count for topic, of_topic in self._topics.items()})
        largest = counts.most_common(TOPICS_IN_TOTALS)
        for topic, _ in largest:
            yield f"  from {topic!r}: {self._topics[topic].described()}"
        if rest := self.total - sum(count for _, count in largest):
            others = counted(len(counts) - len(largest), "other topic")
            yield f"  from {'over ' * (self.total > counts.total())}{others}: {rest:,}"

    def _remember_name(self, of_topic: _TopicCount, name: str) -> None:
        if not of_topic.names or (len(of_topic.names) < NAMES_PER_TOPIC and self._names < MOST_NAMES):
            of_topic.names[name] = False
            self._names += 1
        else:
            of_topic.has_more_names = True

    def _log_if_due(self, topic: str, of_topic: _TopicCount | None, name: str, example: str) -> None:
        now_s = monotonic()
        if of_topic is not None and self._takes_line(of_topic, name, now_s):
            of_topic.is_logged = True
            if name in of_topic.names:
                of_topic.names[name] = True
            if of_topic.quiet.is_over(now_s):
                of_topic.quiet.begin(now_s)
            line = "%s (%d so far), such as %r, from %r"
            log.warning(line, self._reason, of_topic.count, example[:LONGEST_TEXT], topic)
        elif (of_topic is None or not of_topic.is_logged) and self._overflow.is_over(now_s):
            self._overflow.begin(now_s)
            line = "%s (%d so far in all), such as %r, from %r; there are too many topics to log each at once"
            log.warning(line, self._reason, self.total, example[:LONGEST_TEXT], topic)

    def _takes_line(self, of_topic: _TopicCount, name: str, now_s: float) -> bool:
        """Whether a line is due, and within its budget."""
        if not of_topic.is_logged:
            return self._new_topics.take(now_s)
        if of_topic.names.get(name) is False:
            return self._new_names.take(now_s)
        return of_topic.quiet.is_over(now_s) and self._repeats.take(now_s)
