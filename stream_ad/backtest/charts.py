"""What the report shows of each asset, within a budget for the whole page."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_ad.alarms.records import Transition
from stream_ad.backtest.metrics import Tally
from stream_ad.backtest.scored import Scored
from stream_ad.backtest.trend import Trend, numbers_per_bucket
from stream_ad.recordings.recordings import Recordings

PAGE_NUMBERS = 4_000_000  # of two bytes each, in all trends together
FEWEST_BUCKETS, MOST_BUCKETS = 200, 50_000
TREND_CELLS = 2_000_000  # buckets times sensors, while an asset is scored
KEPT_TRANSITIONS = 200


class Charts:
    """If the budget does not reach every asset, it goes to those with the most missed events and alarms.

    With `beside`, only scores are kept, of the assets that it has charted.
    """

    def __init__(self, recordings: Recordings, beside: "Charts | None" = None) -> None:
        self.assets: dict[str, dict[str, Any]] = {}
        self._recordings, self._beside = recordings, beside
        costs = [numbers_per_bucket(len(track.sensors)) for track in recordings.assets.values()]
        self._buckets = int(np.clip(PAGE_NUMBERS // sum(costs), FEWEST_BUCKETS, MOST_BUCKETS))
        self._room = len(costs) * PAGE_NUMBERS // (sum(costs) * FEWEST_BUCKETS)  # in assets
        self._interest: list[tuple[tuple[float, ...], str]] = []  # a heap
        self._trends: dict[str, Trend] = {}
        self._journals: dict[str, list[Transition]] = defaultdict(list)

    def see(self, scored: Scored, truth: NDArray[np.int8]) -> None:
        if scored.asset not in self._trends:
            track = self._recordings.assets[scored.asset]
            buckets = min(self._buckets, max(FEWEST_BUCKETS, TREND_CELLS // len(track.sensors)))
            self._trends[scored.asset] = Trend(track.spool.rows, buckets, () if self._beside else track.sensors)
        self._trends[scored.asset].see(scored, truth)

    def note(self, transitions: Sequence[Transition]) -> None:
        for transition in transitions:
            if len(journal := self._journals[transition.alarm.asset]) < KEPT_TRANSITIONS:
                journal.append(transition)

    def finish(self, asset: str, tally: Tally) -> None:
        trend, journal = self._trends.pop(asset, None), self._journals.pop(asset, [])
        if trend is None or (self._beside and asset not in self._beside.assets):
            return
        missed = tally.events.count - tally.events.hits
        heapq.heappush(self._interest, ((missed + tally.alarms.count, tally.highest_score), asset))
        if len(self._interest) > self._room:
            self.assets.pop(dullest := heapq.heappop(self._interest)[1], None)
            if dullest == asset:
                return
        if (packed := trend.packed()) is None:
            return
        self.assets[asset] = packed | {
            "events": [(run.start_ms, run.end_ms, run.hit_ms) for run in tally.events.first],
            "journal": [_entry(transition) for transition in journal],
        }


def _entry(transition: Transition) -> dict[str, Any]:
    alarm, command = transition.alarm, transition.command
    said = filter(None, (command.user, command.reason, transition.note)) if command else [alarm.explanation.message]
    return {
        "time": transition.time_ms,
        "onset": alarm.explanation.onset_ms if command is None else None,
        "sensors": [deviation.sensor for deviation in alarm.explanation.sensors],
        "kind": alarm.kind,
        "event": f"{command.action} {transition.event}" if command else transition.event,
        "priority": alarm.priority if transition.announced or transition.escalated else "",
        "text": "" if transition.event == "cleared" else ": ".join(said),
    }
