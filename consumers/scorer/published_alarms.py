"""Keeps what has been published about a partition's alarms true, even if the state behind it had to be rebuilt."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable

from stream_ad.alarms import lifecycle
from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Alarm, Commissioning, Transition

log = logging.getLogger(__name__)

_NOTE = "restated, because the scorer could not rebuild the state from which this alarm was last reported"


class PublishedAlarms:
    """The sequence numbers that a partition's assets have used, and their alarms as former owners left them."""

    def __init__(self) -> None:
        self._sequences: dict[str, int] = defaultdict(int)  # the highest of each asset
        self._published: dict[tuple[str, Kind], Alarm] = {}
        self._commissioning: dict[str, Commissioning] = {}  # as each asset's last transition told it

    def recall(self, transition: Transition) -> None:
        """Take note of a transition that a former owner published."""
        alarm = transition.alarm
        self._sequences[alarm.asset] = max(self._sequences[alarm.asset], transition.sequence)
        self._published[alarm.asset, alarm.kind] = alarm
        self._commissioning[alarm.asset] = transition.commissioning

    def with_unused_sequence(self, transition: Transition) -> Transition:
        """The transition as it is to be published.

        The published numbers go on from the last, whatever the Monitor's own count is. That differs if its state was
        lost, or if it made other transitions of the readings that it read again than an earlier release had.
        """
        asset = transition.alarm.asset
        last = self._sequences[asset]
        sequence = last + 1 if last else transition.sequence
        self._sequences[asset] = sequence
        if sequence == transition.sequence:
            return transition
        return transition.model_copy(update={"sequence": sequence})

    @property
    def recalled(self) -> list[Alarm]:
        """Each alarm as it was last published."""
        return list(self._published.values())

    def split_off(self, assets: Collection[str]) -> "PublishedAlarms":
        """Take out the recalled alarms of some assets, whose reread ends at another time than that of the rest."""
        theirs = PublishedAlarms()
        theirs._published = {key: self._published.pop(key) for key in list(self._published) if key[0] in assets}
        theirs._commissioning = {asset: self._commissioning[asset] for asset in self._commissioning.keys() & assets}
        return theirs

    def corrections(self, current: Iterable[Alarm], clock_ms: int) -> list[Transition]:
        """The transitions that turn the recalled alarms into the `current` ones. A faithful restore needs none."""
        before = {key: alarm for key, alarm in self._published.items() if alarm.state != "normal"}
        self._published = {}
        commissioning, self._commissioning = self._commissioning, {}
        after = {(alarm.asset, alarm.kind): alarm for alarm in current}
        for key, alarm in before.items():
            after.setdefault(key, lifecycle.retired(alarm, clock_ms))
        return [
            Transition(
                sequence=0,
                time_ms=clock_ms,
                event="raised" if alarm.active else "cleared",
                announced=alarm.state == "unacknowledged",
                alarm=alarm,
                note=_NOTE,
                commissioning=commissioning.get(alarm.asset, Commissioning()),
            )
            for key, alarm in after.items()
            if key not in before or _identity_and_state(before[key]) != _identity_and_state(alarm)
        ]


def log_corrections(partition: int, corrections: Collection[Transition]) -> None:
    if corrections:
        log.error("partition %d: %d alarms could not be rebuilt, and are restated", partition, len(corrections))


def _identity_and_state(alarm: Alarm) -> tuple[str, str, bool]:
    return alarm.id, alarm.state, alarm.active
