"""Keeps what has been published about a partition's alarms true, even if the state behind it had to be rebuilt."""

from collections import defaultdict
from collections.abc import Iterable

from stream_ad.alarms import lifecycle
from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Alarm, Transition

_NOTE = "restated, because the scorer could not rebuild the state from which this alarm was last reported"


class Journal:
    def __init__(self) -> None:
        self._sequences: dict[str, int] = defaultdict(int)
        self._published: dict[tuple[str, Kind], Alarm] = {}

    def recall(self, transition: Transition) -> None:
        """Take note of a transition that a former owner published."""
        alarm = transition.alarm
        self._sequences[alarm.asset] = max(self._sequences[alarm.asset], transition.sequence)
        self._published[alarm.asset, alarm.kind] = alarm

    def numbered(self, transition: Transition) -> Transition:
        """An asset whose state was lost counts from 1 again, but a published number is never used twice."""
        asset = transition.alarm.asset
        self._sequences[asset] = sequence = max(transition.sequence, self._sequences[asset] + 1)
        return transition if sequence == transition.sequence else transition.model_copy(update={"sequence": sequence})

    def corrections(self, current: Iterable[Alarm], clock_ms: int) -> list[Transition]:
        """What turns the recalled alarms into the `current` ones. There are none after a faithful restore."""
        before = {key: alarm for key, alarm in self._published.items() if alarm.state != "normal"}
        self._published = {}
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
            )
            for key, alarm in after.items()
            if key not in before or _standing(before[key]) != _standing(alarm)
        ]


def _standing(alarm: Alarm) -> tuple[str, str, bool]:
    return alarm.id, alarm.state, alarm.active
