"""What a message says. It is plain text here, whatever a service will make of it."""

import re
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple
from urllib.parse import quote, urlencode

from consumers.notifier.people.pending import AlarmNews, Bulletin
from consumers.notifier.people.routing import Subscription
from stream_ad.alarms.commands import kind_in_words
from stream_ad.alarms.lifecycle import PRIORITIES
from stream_ad.alarms.records import Alarm, Event, Priority, State
from stream_ad.settings import Settings
from stream_ad.wording import counted, duration
from stream_ad.zones.names import zone_named

LISTED_IN_A_DIGEST = 10
_LONGEST_SENTENCE = 300

_UTC_MOMENT = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC")  # as an alarm's sentence spells it
_WHY_AGAIN: dict[Event, str] = {
    "worsened": "It has worsened.",
    "updated": "Its priority has risen.",
    "sensor_joined": "Another sensor has joined it.",
    "shelf_expired": "Its time on the shelf is over.",
}
_SINCE_THEN: dict[State, str] = {
    "acknowledged": "acknowledged",
    "returned": "cleared",
    "normal": "cleared",
    "shelved": "shelved",
    "suppressed": "suppressed by a stop",
    "out_of_service": "taken out of service",
}


class MessageText(NamedTuple):
    """The link stands between `lines` and `listing`, so that a service that cuts a long message keeps it."""

    title: str
    lines: list[str]
    link: str | None
    listing: list[str]
    priority: Priority


def bulletin_text(bulletin: Bulletin, subscription: Subscription, settings: Settings) -> MessageText:
    if len(bulletin.news) == 1 and not bulletin.dropped:
        text = _one_alarm(bulletin.news[0], subscription, settings)
    else:
        text = _digest(bulletin, settings)
    if subscription.is_escalation:
        text = text._replace(title=f"Not acknowledged: {text.title}")
        text.lines.append(f"Nobody has acknowledged this within {duration(subscription.escalate_after_ms)}.")
    if bulletin.pace == "digest":
        period = duration(settings.notifier.digest_s * 1000)
        text.lines.append(f"Alarms are coming fast, so those of the next {period} are gathered in one message.")
    return text


def trial_text(recipient: str, settings: Settings) -> MessageText:
    lines = [f"This is a test of the recipient {recipient}. Nothing is wrong at the plant."]
    return MessageText("A test from stream-ad", lines, _link(settings, "alarms"), [], "low")


def _one_alarm(news: AlarmNews, subscription: Subscription, settings: Settings) -> MessageText:
    alarm = news.alarm
    zone = _zone(news, settings)
    facts = [f"Raised {_local(alarm.raised_ms, zone)}."] if alarm.raised_ms else []
    if news.event in _WHY_AGAIN:
        facts.append(_WHY_AGAIN[news.event])
    if alarm.state in _SINCE_THEN:
        facts.append(f"It has since been {_SINCE_THEN[alarm.state]}.")
    lines = [_sentence(alarm, zone), " ".join(facts)]
    if news.is_outage:
        return MessageText(_headline(alarm), lines, _link(settings, "alarms"), [], alarm.priority)
    if branch := subscription.tree.branch_of(alarm.asset):
        lines.append(f"Branch: {branch}")
    return MessageText(_headline(alarm), lines, _link(settings, "asset", name=alarm.asset), [], alarm.priority)


def _digest(bulletin: Bulletin, settings: Settings) -> MessageText:
    """The most urgent alarms are listed, and the rest counted."""
    total = len(bulletin.news) + bulletin.dropped
    priorities = [news.alarm.priority for news in bulletin.news]
    counts = [f"{priorities.count(each):,} {each}" for each in reversed(PRIORITIES) if each in priorities]
    by_urgency = sorted(
        bulletin.news,
        key=lambda news: (-PRIORITIES.index(news.alarm.priority), news.alarm.state != "unacknowledged"),
    )
    listing = [_digest_line(news, settings) for news in by_urgency[:LISTED_IN_A_DIGEST]]
    if total > len(listing):
        listing.append(f"And {total - len(listing):,} more.")
    title = f"{counted(total, 'alarm')}, the most urgent on {by_urgency[0].alarm.asset}"
    lines = [f"By priority: {', '.join(counts)}."]
    return MessageText(title, lines, _link(settings, "alarms"), listing, bulletin.priority)


def _digest_line(news: AlarmNews, settings: Settings) -> str:
    alarm = news.alarm
    since_then = f", since {_SINCE_THEN[alarm.state]}" if alarm.state in _SINCE_THEN else ""
    return f"{_headline(alarm)}{since_then}: {_sentence(alarm, _zone(news, settings))}"


def _headline(alarm: Alarm) -> str:
    return f"{alarm.asset}: {kind_in_words(alarm.kind)}, {alarm.priority} priority"


def _sentence(alarm: Alarm, zone: tzinfo) -> str:
    """The alarm's sentence, with its times on the plant's clocks."""

    def localised(moment: re.Match[str]) -> str:
        try:
            time = datetime.fromisoformat(moment[0].removesuffix(" UTC")).replace(tzinfo=UTC)
            return _local(round(time.timestamp() * 1000), zone)
        except (ValueError, OverflowError):  # a sensor's name only looks like a time
            return moment[0]

    sentence = _UTC_MOMENT.sub(localised, alarm.explanation.message) or kind_in_words(alarm.kind)
    if len(sentence) > _LONGEST_SENTENCE:
        return f"{sentence[:_LONGEST_SENTENCE]}…"
    return f"{sentence.removesuffix('.')}."


def _zone(news: AlarmNews, settings: Settings) -> tzinfo:
    return zone_named(settings.for_asset(news.calls[0].alarm.asset).timezone or "UTC")


def _local(time_ms: int, zone: tzinfo) -> str:
    return datetime.fromtimestamp(time_ms // 1000, zone).strftime("%Y-%m-%d %H:%M:%S %Z")


def _link(settings: Settings, page: str, **query: str) -> str | None:
    if settings.notifier.console_url is None:
        return None
    return f"{settings.notifier.console_url}/#/{page}?{urlencode(query, quote_via=quote)}".removesuffix("?")
