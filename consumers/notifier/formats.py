"""The two ways of sending notices: each as it is, or as the alerts that Prometheus Alertmanager expects."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple, Protocol

from consumers.notifier.notices import Notice
from consumers.notifier.webhook import Webhook

Request = Callable[[], None]  # posts once, and may raise `TryLater`

REFRESH_S = 60  # Alertmanager forgets its alerts when it restarts
LEASE_S = 3600  # and resolves one that is not sent again by its end
_CLOCK_SKEW_S = 10  # it ignores an earlier end that lies in its own future
_ALERTS_PER_REQUEST = 200
_NAMED_ASSETS = 50
_SEVERITY = {"low": "info", "medium": "warning", "high": "critical"}


class Format(Protocol):
    def recall(self, notices: Iterable[Notice]) -> None:
        """Take note of what was sent before a restart."""

    def requests(self, notices: Sequence[Notice], now_s: float) -> Iterator[Request]:
        """What to send, in order. It is called often, also with no notices; `now_s` is a monotonic clock."""


class Plain:
    def __init__(self, webhook: Webhook) -> None:
        self._webhook = webhook

    def recall(self, notices: Iterable[Notice]) -> None:
        """The receiver of a plain notice keeps what it needs of it."""

    def requests(self, notices: Sequence[Notice], now_s: float) -> Iterator[Request]:
        for notice in notices:
            headers = {"Idempotency-Key": notice.id}
            yield partial(self._webhook.post, notice.model_dump_json(), f"the notice {notice.id}", headers)


class _Alert(NamedTuple):
    labels: dict[str, str]  # its identity: with other labels it is another alert
    notice: Notice
    firing: bool


class Alertmanager:
    """An alert fires from an alarm's announcement for as long as the alarm is active and not put aside."""

    def __init__(self, webhook: Webhook) -> None:
        self._webhook = webhook
        self._firing: dict[tuple[str, str], _Alert] = {}
        self._refresh_s = float("-inf")

    def recall(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            self._changes(notice)

    def requests(self, notices: Sequence[Notice], now_s: float) -> Iterator[Request]:
        alerts = [alert for notice in notices for alert in self._changes(notice)]
        if now_s >= self._refresh_s:
            alerts += self._firing.values()
            self._refresh_s = now_s + REFRESH_S
        latest = list({tuple(alert.labels.values()): alert for alert in alerts}.values())
        for start in range(0, len(latest), _ALERTS_PER_REQUEST):
            yield partial(self._post, latest[start : start + _ALERTS_PER_REQUEST])

    def _changes(self, notice: Notice) -> list[_Alert]:
        alarm = notice.alarm
        outage = len(notice.assets) > 1
        key = (alarm.id, "outage") if outage else (alarm.asset, alarm.kind)
        was = self._firing.pop(key, None)
        ended = [self._firing.pop((asset, "no_data"), None) for asset in notice.assets if outage]
        changes = [alert._replace(firing=False) for alert in (was, *ended) if alert]
        # Were it resolved by a stop, Alertmanager would notify of the same fault at every start.
        through_a_stop = alarm.state == "suppressed" and was is not None
        standing = alarm.active and (alarm.state in ("unacknowledged", "acknowledged") or through_a_stop)
        if standing and (was or notice.announced or alarm.kind == "no_data"):
            labels = {"alertname": f"stream_ad_{key[1]}", "severity": _SEVERITY[alarm.priority], "alarm_id": alarm.id}
            if not outage:
                labels["asset"] = alarm.asset
            if alarm.kind != "no_data":  # only new labels make Alertmanager notify at once that things got worse
                labels["announcement"] = was.labels["announcement"] if was and not notice.announced else notice.id[:8]
            self._firing[key] = _Alert(labels, notice, firing=True)
            changes.append(self._firing[key])
        return changes

    def _post(self, alerts: Sequence[_Alert]) -> None:
        self._webhook.post(json.dumps([_as_json(alert, time.time()) for alert in alerts]), "a batch of alerts")


def _as_json(alert: _Alert, now_s: float) -> dict[str, Any]:
    alarm = alert.notice.alarm
    raised_s = min((alarm.raised_ms or alert.notice.time_ms) / 1000, now_s - _CLOCK_SKEW_S)
    annotations = {
        "summary": f"{alarm.asset}: {alarm.explanation.message}",
        "state": alarm.state,
        "sensors": ", ".join(deviation.sensor for deviation in alarm.explanation.sensors),
        "assets": ", ".join(alert.notice.assets[:_NAMED_ASSETS]),
    }
    return {
        "labels": alert.labels,
        "annotations": {name: text for name, text in annotations.items() if text},
        "startsAt": _rfc3339(raised_s),
        "endsAt": _rfc3339(now_s + LEASE_S if alert.firing else now_s - _CLOCK_SKEW_S),
    }


def _rfc3339(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
