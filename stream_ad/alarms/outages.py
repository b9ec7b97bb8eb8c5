"""When a whole link goes silent, that is one alarm and not five hundred.

Each scorer sees only its own assets, so it raises a no-data alarm for each. Whoever shows alarms to people gathers
them here. Nobody has to describe the plant's links: assets that fall silent together are taken to share a cause.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from stream_ad.alarms.records import Alarm, Explanation, Priority, State

FEWEST_ASSETS = 5
LONGEST_GAP_MS = 60_000  # between one asset's last reading and the next one's

_NAMED_ASSETS = 3
_BY_URGENCY: tuple[State, ...] = ("unacknowledged", "acknowledged", "returned", "shelved", "normal")


@dataclass(frozen=True)
class Outage:
    """The no-data alarms of assets that fell silent together, earliest first."""

    members: tuple[Alarm, ...]

    @property
    def alarm(self) -> Alarm:
        """The one alarm that stands for them. It is active while any member is, and has the most urgent state."""
        silent = [member for member in self.members if member.active]
        onset_ms = _silent_since_ms(self.members[0])
        shelved = [member for member in self.members if member.shelved_until_ms is not None]
        first_shelf = min(shelved, key=lambda member: member.shelved_until_ms or 0, default=self.members[0])
        return Alarm(
            asset=f"{len(self.members):,} assets",
            kind="no_data",
            id=f"outage-{onset_ms}",
            state=min((member.state for member in self.members), key=_BY_URGENCY.index),
            active=bool(silent),
            priority=max((member.priority for member in self.members), key=get_args(Priority).index),
            began_ms=onset_ms,
            raised_ms=min(member.raised_ms or 0 for member in self.members),
            cleared_ms=None if silent else max(member.cleared_ms or 0 for member in self.members),
            shelved_until_ms=first_shelf.shelved_until_ms,
            silenced_by=first_shelf.silenced_by,
            silence_reason=first_shelf.silence_reason,
            explanation=Explanation(message=self._sentence(silent), onset_ms=onset_ms),
        )

    def _sentence(self, silent: list[Alarm]) -> str:
        together = f"{len(self.members):,} assets fell silent together"
        if not silent:
            return f"{together}, and all report again."
        names = ", ".join(sorted(member.asset for member in silent)[:_NAMED_ASSETS])
        if len(silent) > _NAMED_ASSETS:
            names += f" and {len(silent) - _NAMED_ASSETS:,} more"
        if len(silent) < len(self.members):
            return f"{together}. Still silent: {names}."
        return f"{together}, so a link that they share is probably down: {names}."


def gather(alarms: Iterable[Alarm]) -> tuple[list[Outage], list[Alarm]]:
    """Split alarms into outages and those that stand alone. The result does not depend on their order."""
    alone: list[Alarm] = []
    silences: list[Alarm] = []
    for alarm in alarms:
        joins = alarm.kind == "no_data" and alarm.raised_ms is not None and alarm.state in _BY_URGENCY
        (silences if joins else alone).append(alarm)

    runs: list[list[Alarm]] = []
    for alarm in sorted(silences, key=lambda alarm: (_silent_since_ms(alarm), alarm.asset)):
        if not runs or _silent_since_ms(alarm) - _silent_since_ms(runs[-1][-1]) > LONGEST_GAP_MS:
            runs.append([])
        runs[-1].append(alarm)

    outages: list[Outage] = []
    for run in runs:
        if len({alarm.asset for alarm in run}) >= FEWEST_ASSETS:
            outages.append(Outage(tuple(run)))
        else:
            alone += run
    return outages, alone


def _silent_since_ms(alarm: Alarm) -> int:
    return alarm.explanation.onset_ms or alarm.raised_ms or 0
