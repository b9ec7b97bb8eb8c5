"""The two ways of sending notices: each as it is, or as the alerts that Prometheus Alertmanager expects."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Protocol

from consumers.notifier.alerts import ALERTS_PER_REQUEST, Alert
from consumers.notifier.notices import Notice
from consumers.notifier.webhook import Webhook
from stream_ad.alarms.entries import is_commissioning
from stream_ad.alarms.records import Alarm

Request = Callable[[], None]  # posts once, and may raise `TryLater`

REFRESH_S = 60  # Alertmanager forgets its alerts when it restarts
_SEVERITY = {"low": "info", "medium": "warning", "high": "critical"}


class NoticeFormat(Protocol):
    """Turns notices into requests to the webhook."""

    def recall(self, notices: Iterable[Notice]) -> None:
        """Take note of what was sent before a restart."""

    def requests(self, notices: Sequence[Notice], now_s: float) -> Iterator[Request]:
        """What to send, in order. It is called often, also with no notices; `now_s` is a monotonic clock."""


class PlainFormat:
    """Sends each notice as it is, in a request of its own.

    An engineer's command or a note on a model is sent only if it changes an alarm, as a deployment that ends one does.
    """

    def __init__(self, webhook: Webhook) -> None:
        self._webhook = webhook
        self._current: dict[tuple[str, str], tuple[str, bool]] = {}  # by asset and kind: the state, and if it is active

    def recall(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            self._follow(notice.alarm)

    def requests(self, notices: Sequence[Notice], now_s: float) -> Iterator[Request]:
        for notice in notices:
            has_changed = self._follow(notice.alarm)
            if has_changed or notice.announced or not is_commissioning(notice.event, notice.command):
                headers = {"Idempotency-Key": notice.id}
                yield partial(self._webhook.post, notice.model_dump_json(), f"the notice {notice.id}", headers)

    def _follow(self, alarm: Alarm) -> bool:
        """Remember how an alarm stands, and say whether that has changed."""
        key = alarm.asset, alarm.kind
        before = self._current.pop(key, None)
        if alarm.state != "normal":
            self._current[key] = alarm.state, alarm.active
        return self._current.get(key) != before


class AlertmanagerFormat:
    """Sends alarms as Alertmanager's alerts.

    An alert fires from an alarm's announcement for as long as the alarm is active and not put aside.
    """

    def __init__(self, post: Callable[[Sequence[Alert]], None]) -> None:
        self._post = post
        self._firing: dict[tuple[str, str], Alert] = {}  # by asset and kind, or by an outage's id and "outage"
        self._refresh_at = float("-inf")

    def recall(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            self._apply(notice)

    def requests(self, notices: Sequence[Notice], now_s: float) -> Iterator[Request]:
        alerts = [alert for notice in notices for alert in self._apply(notice)]
        if now_s >= self._refresh_at:
            alerts += self._firing.values()
            self._refresh_at = now_s + REFRESH_S
        latest_by_labels = {alert.identity: alert for alert in alerts}
        latest = list(latest_by_labels.values())
        for start in range(0, len(latest), ALERTS_PER_REQUEST):
            yield partial(self._post, latest[start : start + ALERTS_PER_REQUEST])

    def _apply(self, notice: Notice) -> list[Alert]:
        """Bring the firing alerts up to date with a notice. Returns those that it resolves, and the one it fires."""
        alarm = notice.alarm
        is_outage = len(notice.assets) > 1
        key = (alarm.id, "outage") if is_outage else (alarm.asset, alarm.kind)
        former = self._firing.pop(key, None)
        if handed_over := self._take_handed_over(alarm):
            if former:  # two alerts become one. The one that resolves must not be all that people hear
                renewed = notice.model_copy(update={"announced": True})
                return [handed_over._replace(firing=False), former._replace(firing=False), *self._apply(renewed)]
            former = handed_over
        replaced = [former]
        if is_outage:  # it stands for its assets' own alerts
            replaced += [self._firing.pop((asset, "no_data"), None) for asset in notice.assets]
        changes = [alert._replace(firing=False) for alert in replaced if alert]
        if _fires(notice, was_firing=former is not None):
            self._firing[key] = Alert(_labels(notice, former, is_outage=is_outage), notice, firing=True)
            changes.append(self._firing[key])
        return changes

    def _take_handed_over(self, alarm: Alarm) -> Alert | None:
        """The alert of an anomaly that this lasting notice has just taken on. It is no longer the anomaly's to end."""
        alert = self._firing.get((alarm.asset, "anomaly"))
        if alert is None or not alarm.handed_over_from or alert.notice.alarm.id != alarm.handed_over_from:
            return None
        return self._firing.pop((alarm.asset, "anomaly"))


def _fires(notice: Notice, *, was_firing: bool) -> bool:
    """Whether an alarm's alert fires after this notice."""
    alarm = notice.alarm
    if not alarm.active:
        return False
    if alarm.state == "suppressed":
        return was_firing  # were it resolved by a stop, Alertmanager would notify of the same fault at every start
    if alarm.state not in ("unacknowledged", "acknowledged"):
        return False
    return was_firing or notice.announced or alarm.kind == "no_data"


def _labels(notice: Notice, former: Alert | None, *, is_outage: bool) -> dict[str, str]:
    alarm = notice.alarm
    unchanged = former and not notice.announced and former.labels["severity"] == _SEVERITY[alarm.priority]
    if former and unchanged and former.labels["alarm_id"] == alarm.handed_over_from:
        return former.labels  # with others, Alertmanager would say that the anomaly is resolved
    kind = "outage" if is_outage else alarm.kind
    labels = {"alertname": f"stream_ad_{kind}", "severity": _SEVERITY[alarm.priority], "alarm_id": alarm.id}
    if not is_outage:
        labels["asset"] = alarm.asset
    if alarm.kind != "no_data":  # only new labels make Alertmanager notify at once that things got worse
        labels["announcement"] = former.labels["announcement"] if former and not notice.announced else notice.id[:8]
    return labels
