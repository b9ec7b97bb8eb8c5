"""Gathers what the report shows of each asset, within a budget for the whole page."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_ad.alarms.commands import kind_in_words
from stream_ad.alarms.records import Transition
from stream_ad.backtest.charts.trend import BucketedTrend, numbers_per_bucket
from stream_ad.backtest.metrics.counts import AssetCounts
from stream_ad.recordings.recordings import Recordings
from stream_ad.results import Scores

PAGE_NUMBERS = 4_000_000  # of two bytes each, in all trends together
FEWEST_BUCKETS = 200
MOST_BUCKETS = 50_000
TREND_CELLS = 2_000_000  # buckets times sensors, while an asset is scored
KEPT_TRANSITIONS = 200  # of each asset


class ReportCharts:
    """The charts of one trial. If the page has no room for all, those with the most missed events and alarms stay.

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
        self._by_interest: list[tuple[tuple[int, float], str]] = []  # a heap of assets, the least interesting first
        self._trends: dict[str, BucketedTrend] = {}
        self._journals: dict[str, list[Transition]] = defaultdict(list)

    def add_scores(self, scores: Scores, truth: NDArray[np.int8]) -> None:
        """Take the next rows of one asset."""
        (asset,) = scores.assets
        if asset not in self._trends:
            track = self._recordings.assets[asset]
            buckets = min(self._buckets, max(FEWEST_BUCKETS, TREND_CELLS // len(track.sensors)))
            self._trends[asset] = BucketedTrend(track.spool.rows, buckets, () if self._beside else track.sensors)
        self._trends[asset].add(scores, truth)

    def add_transitions(self, transitions: Sequence[Transition]) -> None:
        for transition in transitions:
            journal = self._journals[transition.alarm.asset]
            if len(journal) < KEPT_TRANSITIONS:
                journal.append(transition)

    def finish(self, asset: str, counts: AssetCounts) -> None:
        """Pack the chart of an asset that has no more rows, or drop it."""
        trend = self._trends.pop(asset, None)
        journal = self._journals.pop(asset, [])
        if trend is None or (self._beside and asset not in self._beside.assets):
            return
        if not self._make_room(asset, counts):
            return
        if (packed := trend.packed()) is not None:
            self.assets[asset] = packed | {
                "events": [(event.start_ms, event.end_ms, event.hit_ms) for event in counts.events.earliest],
                "journal": [_journal_line(transition) for transition in journal],
            }

    def _make_room(self, asset: str, counts: AssetCounts) -> bool:
        """Drop the least interesting asset if the page is full. Returns whether `asset` itself stays."""
        missed_events = counts.events.count - counts.events.hits
        interest = (missed_events + counts.alarms.count, counts.highest_score)
        heapq.heappush(self._by_interest, (interest, asset))
        if len(self._by_interest) <= self._most_assets:
            return True
        _, dropped = heapq.heappop(self._by_interest)
        self.assets.pop(dropped, None)
        return dropped != asset


def _journal_line(transition: Transition) -> dict[str, Any]:
    alarm = transition.alarm
    command = transition.command
    if command:
        event = f"{command.action} {transition.event}"
        text = ": ".join(filter(None, (command.user, command.reason, transition.note)))
    else:
        event = transition.event
        text = "; ".join(filter(None, (alarm.explanation.message if alarm.active else "", transition.note)))
    return {
        "time": transition.time_ms,
        "onset": None if command else alarm.explanation.onset_ms,
        "sensors": [deviation.sensor for deviation in alarm.explanation.sensors],
        "kind": kind_in_words(alarm.kind),
        "event": event,
        "priority": alarm.priority if transition.announced or transition.escalated else "",
        "text": text,
    }
