"""The alarms that one recipient has yet to be told of, and the decision what to send now.

Nothing here reads a clock or is saved. The journal is the store: reading it again from `first_offsets` gives all that
is pending, with the times at which it is due.
"""

import logging
from collections.abc import Iterable
from typing import NamedTuple

from consumers.notifier.people.floods import FloodLimit, Pace
from consumers.notifier.people.routing import Subscription
from stream_ad.alarms.lifecycle import PRIORITIES
from stream_ad.alarms.outages import gather
from stream_ad.alarms.records import Alarm, Event, Priority, Transition
from stream_ad.broker import Partition
from stream_ad.settings.notifier import NotifierSettings

log = logging.getLogger(__name__)

MOST_PENDING = 20_000

_ATTENDED_TO = ("acknowledged", "normal", "shelved", "out_of_service")


class Position(NamedTuple):
    """Where an entry stands in the journal, and when it was written there."""

    partition: Partition
    offset: int
    logged_ms: int


class PendingCall(NamedTuple):
    """An alarm that has called for attention, once or several times since the recipient last heard of it."""

    alarm: Alarm  # as it stands by now
    event: Event  # why it called first
    first: Position
    last_offset: int


class AlarmNews(NamedTuple):
    """One thing to tell: an alarm, or an outage that stands for several."""

    alarm: Alarm
    event: Event
    calls: tuple[PendingCall, ...]

    @property
    def is_outage(self) -> bool:
        return len(self.calls) > 1


class Bulletin(NamedTuple):
    """What goes into one message."""

    news: tuple[AlarmNews, ...]
    pace: Pace
    dropped: int = 0  # older alarms, of which nothing but their number was kept

    @property
    def priority(self) -> Priority:
        return _highest_priority(self.news)


class PendingCalls:
    """Is given the journal's entries, says which message is due, and is told when that has been sent."""

    def __init__(self, subscription: Subscription, settings: NotifierSettings) -> None:
        self._subscription = subscription
        self._gather_ms = round(settings.gather_s * 1000)
        self._max_age_ms = round(settings.max_age_s * 1000)
        self._flood = FloodLimit(settings.flood_messages, round(settings.digest_s * 1000))
        self._calls: dict[tuple[str, str], PendingCall] = {}  # by asset and fault, oldest first
        self._in_told_outages: dict[str, Alarm] = {}  # the no-data alarms, by asset, for as long as they are active
        self._dropped = 0
        self._has_met_old_alarms = False

    def see(self, entry: Transition, position: Position) -> None:
        """Take in the next entry of its partition."""
        alarm = entry.alarm
        key = _key(alarm)
        if alarm.kind == "no_data" and not alarm.active:
            self._in_told_outages.pop(alarm.asset, None)
        if self._subscription.is_escalation and alarm.state in _ATTENDED_TO:
            self._calls.pop(key, None)
        elif pending := self._calls.get(key):
            last_offset = position.offset if self._calls_recipient(entry, position) else pending.last_offset
            self._calls[key] = pending._replace(alarm=alarm, last_offset=last_offset)
        elif self._calls_recipient(entry, position):
            self._calls[key] = PendingCall(alarm, entry.event, position, position.offset)
        if len(self._calls) > MOST_PENDING:
            del self._calls[next(iter(self._calls))]
            self._dropped += 1

    def due(self, now_ms: int) -> Bulletin | None:
        """The next message, if it is time for one. It stays pending until `sent` is called."""
        news = self._news(self._ripe_calls(now_ms), now_ms)
        if not news:
            return None
        pace = self._flood.pace(len(news), _highest_priority(news), now_ms)
        if pace == "wait":
            return None
        return Bulletin(tuple(news), pace, self._dropped) if pace == "digest" else Bulletin((news[0],), pace)

    def sent(self, bulletin: Bulletin, now_ms: int) -> None:
        self._flood.sent(bulletin.pace, bulletin.priority, now_ms)
        self._dropped -= bulletin.dropped
        for news in bulletin.news:
            for call in news.calls:
                pending = self._calls.get(_key(call.alarm))
                if pending is None or pending.last_offset != call.last_offset:
                    continue  # it was acknowledged, or has called again, while the message was on its way
                del self._calls[_key(call.alarm)]
                if news.is_outage and pending.alarm.active:
                    self._in_told_outages[call.alarm.asset] = pending.alarm

    def first_offsets(self) -> dict[Partition, int]:
        """In each partition that has any, the offset of the first entry that is still to be told."""
        return {call.first.partition: call.first.offset for call in reversed(self._calls.values())}

    def _calls_recipient(self, entry: Transition, position: Position) -> bool:
        # Operators are not called anew by a rise in priority while they are being called, but a route may begin there.
        # Nor are they when a machine starts again, but only then can they acknowledge what its stop had suppressed.
        is_back = self._subscription.is_escalation and entry.event == "unsuppressed"
        is_call = entry.announced or (entry.alarm.state == "unacknowledged" and (entry.escalated or is_back))
        if not is_call or not self._subscription.covers(entry.alarm):
            return False
        is_old = position.logged_ms - entry.time_ms > self._max_age_ms
        if is_old and not self._has_met_old_alarms:
            name = self._subscription.name
            log.warning("%s leaves out alarms older than notifier.max_age_s, as of %r", name, entry.alarm.asset)
            self._has_met_old_alarms = True
        return not is_old

    def _ripe_calls(self, now_ms: int) -> list[PendingCall]:
        """Those whose time has come. An escalation lapses if its alarm has cleared or is suppressed by then."""
        ripe = [call for call in self._calls.values() if self._ripe_ms(call) <= now_ms]
        if not self._subscription.is_escalation:
            return ripe
        self._forget(call for call in ripe if call.alarm.state != "unacknowledged")
        return [call for call in ripe if call.alarm.state == "unacknowledged"]

    def _ripe_ms(self, call: PendingCall) -> int:
        return call.first.logged_ms + self._subscription.escalate_after_ms

    def _news(self, calls: list[PendingCall], now_ms: int) -> list[AlarmNews]:
        """No-data alarms wait a moment for one another, so that a silent link is one piece of news."""
        news = [AlarmNews(call.alarm, call.event, (call,)) for call in calls if call.alarm.kind != "no_data"]
        silences = [call for call in calls if call.alarm.kind == "no_data"]
        if silences and min(map(self._ripe_ms, silences)) + self._gather_ms <= now_ms:
            news += _gathered(self._without_latecomers(silences))
        return sorted(news, key=lambda each: each.calls[0].first.logged_ms)

    def _without_latecomers(self, silences: list[PendingCall]) -> list[PendingCall]:
        """A slow asset is found silent long after the others. That it belongs to an outage already told is no news."""
        told = self._in_told_outages
        raised = [call.alarm for call in silences if call.event == "raised" and call.alarm.asset not in told]
        for outage in gather([*told.values(), *raised])[0]:
            if any(member.asset in told for member in outage.members):
                for member in (member for member in outage.members if member.asset not in told):
                    del self._calls[_key(member)]
        return [call for call in silences if _key(call.alarm) in self._calls]

    def _forget(self, calls: Iterable[PendingCall]) -> None:
        for call in calls:
            del self._calls[_key(call.alarm)]


def _gathered(silences: list[PendingCall]) -> list[AlarmNews]:
    by_key = {_key(call.alarm): call for call in silences}
    outages, lone_alarms = gather(call.alarm for call in silences)
    groups = [(outage.alarm, outage.members) for outage in outages] + [(alarm, (alarm,)) for alarm in lone_alarms]
    news = []
    for alarm, members in groups:
        calls = tuple(by_key[_key(member)] for member in members)
        news.append(AlarmNews(alarm, calls[0].event, calls))
    return news


def _key(alarm: Alarm) -> tuple[str, str]:
    return alarm.asset, alarm.id


def _highest_priority(news: Iterable[AlarmNews]) -> Priority:
    return max((each.alarm.priority for each in news), key=PRIORITIES.index)
