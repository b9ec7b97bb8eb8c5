"""Sends every alert to each replica of Alertmanager, at that replica's own pace.

Replicas tell one another what they have notified, but never their alerts. One that missed an alert could not stand in
for the others.
"""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice

from consumers.notifier.alerts import ALERTS_PER_REQUEST, Alert, post_alerts
from consumers.notifier.webhook import Webhook
from consumers.outages import OutageWaiter
from stream_ad.errors import TryLater
from stream_ad.retrying import Stopped

log = logging.getLogger(__name__)

MOST_OWED = 100_000  # alerts, to one replica
_FAREWELL_S = 3  # at a stop, for the slower replicas to take what they are owed


class Replicas:
    """The replicas of one Alertmanager. Each is served by a thread of its own for as long as `serving` lasts."""

    def __init__(self, webhooks: Sequence[Webhook]) -> None:
        self._changed = threading.Condition()
        self._replicas = [_Replica(webhook, self._changed) for webhook in webhooks]

    @contextmanager
    def serving(self) -> Iterator[None]:
        stop = threading.Event()
        threads = [threading.Thread(target=replica.serve, args=[stop], daemon=True) for replica in self._replicas]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            with self._changed:
                stop.set()
                self._changed.notify_all()
            deadline_s = time.monotonic() + _FAREWELL_S
            for thread in threads:
                thread.join(max(0, deadline_s - time.monotonic()))

    def post(self, alerts: Sequence[Alert]) -> None:
        """Return once one replica has the alerts; the others stay owed them. Raises `TryLater` if all are failing."""
        with self._changed:
            for replica in self._replicas:
                replica.owe(alerts)
            self._changed.notify_all()
            while all(replica.owed for replica in self._replicas):
                if all(replica.failure for replica in self._replicas):
                    raise TryLater("; ".join(replica.failure for replica in self._replicas))
                self._changed.wait()

    def forget_firing(self) -> None:
        """Stop owing the alerts that fire, which another notifier may take over and resolve."""
        with self._changed:
            for replica in self._replicas:
                replica.owed = {identity: alert for identity, alert in replica.owed.items() if not alert.firing}


class _Replica:
    """One replica, and the alerts that it has yet to take. `changed` guards the public attributes."""

    def __init__(self, webhook: Webhook, changed: threading.Condition) -> None:
        self.owed: dict[tuple[str, ...], Alert] = {}  # by identity: each one's latest state. The oldest comes first
        self.failure = ""  # of the last request, if it failed
        self._webhook = webhook
        self._changed = changed
        self._outages = OutageWaiter(f"notifier of {webhook.host}")
        self._has_overflowed = False

    def owe(self, alerts: Sequence[Alert]) -> None:
        for alert in alerts:
            self.owed.pop(alert.identity, None)
            self.owed[alert.identity] = alert
        # A firing alert is owed anew every minute, and one whose end is dropped runs out by its lease.
        surplus = list(islice(self.owed, max(0, len(self.owed) - MOST_OWED)))
        for identity in surplus:
            del self.owed[identity]
        if surplus and not self._has_overflowed:
            log.warning("%s is owed more than %d alerts, so the oldest are dropped", self._webhook.host, MOST_OWED)
            self._has_overflowed = True

    def serve(self, stop: threading.Event) -> None:
        """Post what is owed. After `stop`, go on until nothing is or a request fails."""
        with suppress(Stopped):
            while self._wait_for_alerts(stop):
                self._outages.until_done(self._post_oldest, stop)

    def _wait_for_alerts(self, stop: threading.Event) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self.owed or stop.is_set())
            return bool(self.owed)

    def _post_oldest(self) -> None:
        """Each attempt takes the alerts as they are by then, so that a replica never pages for what has long ended."""
        with self._changed:
            alerts = list(islice(self.owed.values(), ALERTS_PER_REQUEST))
        try:
            post_alerts(self._webhook, alerts)
        except TryLater as error:
            with self._changed:
                self.failure = str(error)
                self._changed.notify_all()
            raise
        with self._changed:
            self.failure = ""
            self._has_overflowed = False
            for alert in alerts:
                if self.owed.get(alert.identity) is alert:  # and not a later state of it
                    del self.owed[alert.identity]
            self._changed.notify_all()
