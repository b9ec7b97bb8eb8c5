"""Alerts, and how they are posted to one Alertmanager."""

import json
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from consumers.notifier.notices import Notice
from consumers.notifier.webhook import Webhook
from stream_ad.alarms.records import Deviation

LEASE_S = 3600  # Alertmanager resolves an alert that is not sent again by its end
ALERTS_PER_REQUEST = 200
_CLOCK_SKEW_S = 10  # it ignores an earlier end that lies in its own future
_NAMED_ASSETS = 50


class Alert(NamedTuple):
    """An alert that fires or is resolved, with the notice from which its annotations come."""

    labels: dict[str, str]  # its identity: with other labels it is another alert
    notice: Notice
    firing: bool

    @property
    def identity(self) -> tuple[str, ...]:
        return tuple(self.labels.values())


def post_alerts(webhook: Webhook, alerts: Sequence[Alert]) -> None:
    """Post once, and raise `TryLater` if that failed but may work later."""
    webhook.post(json.dumps([_as_json(alert, time.time()) for alert in alerts]), "a batch of alerts")


def _as_json(alert: Alert, now_s: float) -> dict[str, Any]:
    """An alert as Alertmanager's API takes it. One that fires ends when its lease runs out, unless it is sent again."""
    alarm = alert.notice.alarm
    raised_s = min((alarm.raised_ms or alert.notice.time_ms) / 1000, now_s - _CLOCK_SKEW_S)
    annotations = {
        "summary": f"{alarm.asset}: {alarm.explanation.message}",
        "description": "\n".join(filter(None, map(_described, alarm.explanation.sensors))),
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


def _described(sensor: Deviation) -> str:
    """Such as `oil: Gearbox oil, in °C`; empty if the sensor has neither a description nor a unit."""
    words = ", ".join(filter(None, (sensor.description, sensor.unit and f"in {sensor.unit}")))
    return words and f"{sensor.sensor}: {words}"


def _rfc3339(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
