"""Keeps every asset's standing, so that a request only has to sort them.

Judging an asset means reading months of its reviews. So that is done on a thread of its own, and again only when the
asset has a new review.
"""

import threading
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

from stream_ad.clock import now_ms
from stream_ad.console.degradation.standing import (
    AssetStanding,
    HealthCondition,
    asset_standing,
    named_outlooks,
    reviews_until,
)
from stream_ad.errors import StreamAdError
from stream_ad.storage.health import LatestReview
from stream_ad.storage.periods import DAY_MS
from stream_ad.storage.store import LATEST_MS, Store

RECENT_MS = 40 * DAY_MS  # in which an asset must have had a review; that is two of them at a row a day
ASSETS_AT_ONCE = 50
REFRESH_S, UNWATCHED_REFRESH_S = 5, 600  # while the ranking is asked for, and while it is not
LIMITS_KEPT_S = 300  # after which a listed asset is judged again, since its limits may have been changed
PATIENCE_S = 1.0  # for which a request waits for a refresh, counted from its start
POLL_S = 0.2

_PLACES = {condition: place for place, condition in enumerate(get_args(HealthCondition))}


class _JudgedAsset(NamedTuple):
    standing: AssetStanding
    review: LatestReview  # the newest that it includes
    judged_s: float  # on the monotonic clock


class DegradationRanking:
    """It holds one standing for each asset that has a recent review. It is safe from any thread."""

    def __init__(self, store: Store) -> None:
        self.problem: str | None = None  # why the last refresh failed
        self._store = store
        self._latest: dict[str, LatestReview] | None = None  # until it has first been read
        self._judged: dict[str, _JudgedAsset] = {}
        self._lock = threading.Lock()  # for a whole refresh
        self._wanted = threading.Event()
        self._refreshed = threading.Event()
        self._asked_s = time.monotonic() - REFRESH_S
        self._ended_s = time.monotonic()

    def ranked(self, assets: Iterable[str]) -> list[AssetStanding]:
        """The standings of these assets, the most pressing first. It starts a refresh, and waits a little for that."""
        if time.monotonic() - self._asked_s >= REFRESH_S and not self._lock.locked():
            self._asked_s = time.monotonic()
            self._refreshed.clear()
            self._wanted.set()
        self._refreshed.wait(max(self._asked_s + PATIENCE_S - time.monotonic(), 0))
        time_ms = now_ms()
        return sorted((self._standing(asset).at(time_ms) for asset in assets), key=_order)

    def refresh_when_due(self, stop: threading.Event) -> None:
        """Wait a moment, and refresh if that is asked for or has not been done for long. Call it over and over."""
        if self._wanted.wait(POLL_S) or time.monotonic() - self._ended_s >= UNWATCHED_REFRESH_S:
            self._wanted.clear()
            self.refresh(stop)

    def refresh(self, stop: threading.Event) -> None:
        """Judge the assets that have a new review, the furthest from its reference first."""
        try:
            with self._lock:
                self._latest = latest = self._store.health.latest(now_ms() - RECENT_MS)
                self._judged = {asset: judged for asset, judged in self._judged.items() if asset in latest}
                due = [asset for asset, review in latest.items() if self._is_due(asset, review)]
                due.sort(key=lambda asset: -latest[asset].distance)
                for start in range(0, len(due), ASSETS_AT_ONCE):
                    if stop.is_set():
                        return
                    self._judge(due[start : start + ASSETS_AT_ONCE], latest)
                    self.problem = None
            self.problem = None
        except StreamAdError as error:
            self.problem = str(error)
            raise
        finally:
            self._ended_s = time.monotonic()
            self._refreshed.set()

    def _is_due(self, asset: str, review: LatestReview) -> bool:
        judged = self._judged.get(asset)
        if judged is None or judged.review != review:
            return True
        return judged.standing.leading is not None and time.monotonic() - judged.judged_s >= LIMITS_KEPT_S

    def _judge(self, assets: Sequence[str], latest: dict[str, LatestReview]) -> None:
        times_ms = [latest[asset].time_ms for asset in assets]
        found = reviews_until(self._store.health, assets, min(times_ms), max(times_ms))
        for asset in assets:
            sensors = found.get(asset, {})
            standing = asset_standing(asset, named_outlooks(sensors, {}))
            if standing.leading:  # only now do its limits and units matter, and they take a query for each asset
                standing = asset_standing(asset, named_outlooks(sensors, self._store.descriptions(asset, LATEST_MS)))
            self._judged[asset] = _JudgedAsset(standing, latest[asset], time.monotonic())

    def _standing(self, asset: str) -> AssetStanding:
        if judged := self._judged.get(asset):
            return judged.standing
        has_none = self._latest is not None and asset not in self._latest
        return AssetStanding(asset=asset, condition="unjudged", reason="no_reviews" if has_none else "unread")


def _order(standing: AssetStanding) -> tuple[int, tuple[int, float]]:
    return _PLACES[standing.condition], standing.leading.order if standing.leading else (0, 0)
