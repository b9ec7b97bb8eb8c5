"""Notices of no-data alarms: one for each lone asset, and one for all the assets of a silent link."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from consumers.notifier.notices import Notice, stable_id
from stream_ad.alarms.outages import Outage, gather
from stream_ad.alarms.records import Alarm, Event, Transition


class _ReportedOutage(NamedTuple):
    """An outage as it stands, with the last notice that was sent of it."""

    notice: Notice
    outage: Outage


class NoDataNotices:
    """Turns no-data transitions into notices. It remembers each asset's latest, and the outages that it reported."""

    def __init__(self) -> None:
        self._latest: dict[str, Transition] = {}
        self._reported: list[_ReportedOutage] = []

    def notices(self, transitions: Iterable[Transition]) -> list[Notice]:
        """What to tell of these transitions, which are in the order of the log."""
        return [notice for episode in _episodes(transitions) for notice in self._notices(episode)]

    def _notices(self, episode: Sequence[Transition]) -> list[Notice]:
        changed = {transition.alarm.asset: transition for transition in episode}
        self._latest |= changed
        outages, lone_alarms = gather(transition.alarm for transition in self._latest.values())
        in_outage = {member.asset for outage in outages for member in outage.members}
        notices = [Notice.of(transition) for transition in episode if transition.alarm.asset not in in_outage]

        was_in_outage = {_silence_key(member) for reported in self._reported for member in reported.outage.members}
        notices += self._follow_outages(outages, episode[-1].time_ms)

        # An outage breaks up when its members come back and fall silent anew. Those left then speak for themselves.
        for alarm in lone_alarms:
            if alarm.active and _silence_key(alarm) in was_in_outage and alarm.asset not in changed:
                notices.append(Notice.of(self._latest[alarm.asset]))
        return notices

    def _follow_outages(self, outages: Sequence[Outage], time_ms: int) -> list[Notice]:
        """The notices of outages that are new, have changed or are gone.

        An outage continues a reported one if they have a member in common.
        """
        id_by_silence = {
            _silence_key(member): reported.notice.alarm.id
            for reported in self._reported
            for member in reported.outage.members
        }
        unmatched = {reported.notice.alarm.id: reported for reported in self._reported}
        self._reported = []
        notices = []
        for outage in outages:
            former_ids = (id_by_silence.get(_silence_key(member)) for member in outage.members)
            former = next((unmatched.pop(each) for each in former_ids if each and each in unmatched), None)
            if former and _state_and_silent_assets(former.outage) == _state_and_silent_assets(outage):
                notice = former.notice
            else:
                notice = self._outage_notice(outage, former.notice.alarm if former else None)
                notices.append(notice)
            self._reported.append(_ReportedOutage(notice, outage))
        for gone in unmatched.values():
            if gone.notice.alarm.active:
                notices.append(_ended(gone.notice, time_ms))
        return notices

    def _outage_notice(self, outage: Outage, last: Alarm | None) -> Notice:
        """The next notice of an outage. `last` is its alarm as it was last reported, if it ever was."""
        alarm = outage.alarm.model_copy(update={"id": last.id if last else _new_outage_id(outage)})
        members = [self._latest[member.asset] for member in outage.members]
        is_first_raise = alarm.active and not last
        revision = 0 if is_first_raise else sum(member.sequence for member in members)
        was_unacknowledged = last is not None and last.state == "unacknowledged"
        return Notice(
            id=stable_id(alarm.id, revision),
            time_ms=max(member.time_ms for member in members),
            event=_event(alarm, last),
            announced=alarm.state == "unacknowledged" and not was_unacknowledged,
            alarm=alarm,
            assets=tuple(sorted(member.asset for member in outage.members)),
        )


def _new_outage_id(outage: Outage) -> str:
    # It is named after the first to be raised, since a slow asset with an earlier last reading may join later.
    first = min(outage.members, key=lambda member: (member.raised_ms, member.asset))
    return f"outage-{stable_id(*_silence_key(first))[:12]}"


def _event(alarm: Alarm, last: Alarm | None) -> Event:
    if last and last.active == alarm.active:
        return "updated"
    return "raised" if alarm.active else "cleared"


def _episodes(transitions: Iterable[Transition]) -> Iterator[list[Transition]]:
    """Split a backlog wherever an asset falls silent again, so that one outage does not hide the one before it."""
    episode: list[Transition] = []
    assets: set[str] = set()
    for transition in transitions:
        if transition.event == "raised" and transition.alarm.asset in assets:
            yield episode
            episode = []
            assets = set()
        episode.append(transition)
        assets.add(transition.alarm.asset)
    if episode:
        yield episode


def _silence_key(alarm: Alarm) -> tuple[str, int | None]:
    """What tells one silence of one asset from any other: the asset, and when it began."""
    return alarm.asset, alarm.explanation.onset_ms or alarm.raised_ms


def _state_and_silent_assets(outage: Outage) -> tuple[str, set[str]]:
    return outage.alarm.state, {member.asset for member in outage.members if member.active}


def _ended(last: Notice, time_ms: int) -> Notice:
    """The notice that clears an outage that has broken up."""
    alarm = last.alarm.model_copy(update={"state": "normal", "active": False, "cleared_ms": time_ms})
    return Notice(
        id=stable_id(alarm.id, "ended"),
        time_ms=time_ms,
        event="cleared",
        announced=False,
        alarm=alarm,
        assets=last.assets,
    )
