"""Gathers what the report shows of each asset, within a budget for the whole page."""

import heapq
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_ad.alarms.records import Transition
from stream_ad.backtest.charts.journal import ReportJournal
from stream_ad.backtest.charts.trend import BucketedTrend, numbers_per_bucket
from stream_ad.backtest.metrics.counts import AssetCounts
from stream_ad.recordings.recordings import Recordings
from stream_ad.results import Scores

PAGE_NUMBERS = 4_000_000  # of two bytes each, in all trends together
FEWEST_BUCKETS = 200
MOST_BUCKETS = 50_000
TREND_CELLS = 2_000_000  # buckets times sensors, while an asset is scored


class ReportCharts:
    """The charts of one trial. If there is no room for all, those with most failures, missed events and alarms stay.

    A second trial's scores are drawn over the charts of the first, which it gives as `beside`. It then keeps no
    sensors, and no asset that the first has dropped.
    """

    def __init__(self, recordings: Recordings, beside: "ReportCharts | None" = None) -> None:
        self.assets: dict[str, dict[str, Any]] = {}  # the finished charts, as the report's script reads them
        self._recordings = recordings
        self._beside = beside
        bucket_of_every_asset = sum(numbers_per_bucket(len(track.sensors)) for track in recordings.assets.values())
        self._buckets = int(np.clip(PAGE_NUMBERS // bucket_of_every_asset, FEWEST_BUCKETS, MOST_BUCKETS))
        self._most_assets = len(recordings.assets) * PAGE_NUMBERS // (bucket_of_every_asset * FEWEST_BUCKETS)
        self._by_interest: list[
            tuple[tuple[int, int, float], str]
        ] = []  # a heap of assets, the least interesting first
        self._trends: dict[str, BucketedTrend] = {}
        self._journals: dict[str, ReportJournal] = defaultdict(ReportJournal)

    def add_scores(self, scores: Scores, truth: NDArray[np.int8]) -> None:
        """Take the next rows of one asset."""
        (asset,) = scores.assets
        if asset not in self._trends:
            track = self._recordings.assets[asset]
            buckets = min(self._buckets, max(FEWEST_BUCKETS, TREND_CELLS // len(track.sensors)))
            self._trends[asset] = BucketedTrend(track.spool.rows, buckets, () if self._beside else track.sensors)
        self._trends[asset].add(scores, truth)

    def add_transition(self, transition: Transition, counts: AssetCounts) -> None:
        """Take the next transition of the asset that has these `counts`."""
        role = counts.failures.role(transition) if counts.failures else None
        self._journals[transition.alarm.asset].add(transition, role)

    def finish(self, asset: str, counts: AssetCounts) -> None:
        """Pack the chart of an asset that has no more rows, or drop it."""
        trend = self._trends.pop(asset, None)
        journal = self._journals.pop(asset, ReportJournal())
        if trend is None or (self._beside and asset not in self._beside.assets):
            return
        if not self._make_room(asset, counts):
            return
        if (packed := trend.packed(journal.leading_sensors)) is not None:
            self.assets[asset] = packed | {
                "events": [(event.start_ms, event.end_ms, event.hit_ms) for event in counts.events.earliest],
                "journal": journal.entries,
                "calls": journal.calls,
                "beyondLimits": journal.beyond_limits,
            }

    def _make_room(self, asset: str, counts: AssetCounts) -> bool:
        """Drop the least interesting asset if the page is full. Returns whether `asset` itself stays."""
        missed_events = counts.events.count - counts.events.hits
        alarms = counts.alarms.count + counts.calls.by_kind["limit"]
        failures = len(counts.failures.lead_ups()) if counts.failures else 0
        interest = (failures, missed_events + alarms, counts.highest_score)
        heapq.heappush(self._by_interest, (interest, asset))
        if len(self._by_interest) <= self._most_assets:
            return True
        _, dropped = heapq.heappop(self._by_interest)
        self.assets.pop(dropped, None)
        return dropped != asset
