"""Refills the journal from the current alarms, or those from the journal, when one of the topics is new.

Without that, a console that starts would show no standing alarm, and a notifier would let each lapse.
"""

from collections.abc import Iterable

from stream_ad.alarms.records import Transition
from stream_ad.broker import Message, Topic
from stream_ad.messages import alarms


class LatestEntries:
    """The last entry of each of a partition's alarms, in the journal and among the current alarms."""

    def __init__(self, partition: int) -> None:
        self._partition = partition
        self._latest: dict[bytes, Transition] = {}  # by the key among the current alarms
        self._journal_sequences: dict[bytes, int] = {}

    def see(self, topic: Topic, entry: Transition) -> None:
        key = alarms.current_key(entry.alarm)
        if topic == Topic.alarms:
            self._journal_sequences[key] = entry.sequence
        if key not in self._latest or entry.sequence >= self._latest[key].sequence:
            self._latest[key] = entry

    @property
    def entries(self) -> list[Transition]:
        """Each asset's are in the order in which they were made."""
        return sorted(self._latest.values(), key=lambda entry: entry.sequence)

    def refills(self, new_topics: Iterable[Topic]) -> list[Message]:
        """The messages that bring these topics up to date. Each is a copy, with the sequence number that it had."""
        new = set(new_topics)
        messages = []
        for entry in self.entries:
            key = alarms.current_key(entry.alarm)
            if Topic.current_alarms in new:
                messages.append(Message(Topic.current_alarms, key, alarms.encode(entry), self._partition))
            is_missing = entry.alarm.state != "normal" and self._journal_sequences.get(key) != entry.sequence
            if Topic.alarms in new and is_missing:
                messages.append(
                    Message(Topic.alarms, entry.alarm.asset.encode(), alarms.encode(entry), self._partition)
                )
        return messages
