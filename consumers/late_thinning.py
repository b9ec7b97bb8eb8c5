"""Which late rows are worth storing for the sensors' trends, such as those that a gateway sends after an outage."""

import numpy as np

from consumers.excursions import beyond_limits
from stream_ad.results import Scores
from stream_ad.settings.storage import WriterSettings
from stream_ad.storage.rows import late_rows, select_rows


class LateThinning:
    """Chooses an asset's first late row of each interval, and every one with a reading beyond its sensor's limit.

    A backfill may run forward or backward in time, and between live rows, of which this knows nothing.
    """

    def __init__(self, settings: WriterSettings) -> None:
        self._interval_ms = max(1, round(settings.sensor_interval_s * 1000))
        self._last_interval: dict[str, int] = {}  # by asset: that of its last late row

    def choose(self, scores: Scores) -> list[Scores]:
        """The late rows whose sensors to store. Each asset's rows must be adjacent, as they are in a message."""
        return [self._thinned(late) for late in late_rows([scores])]

    def _thinned(self, late: Scores) -> Scores:
        intervals = late.times_ms // self._interval_ms
        previous = np.roll(intervals, 1)
        first_rows = np.flatnonzero(np.diff(late.owner, prepend=-1))
        last_rows = np.append(first_rows[1:], len(intervals)) - 1
        for first, last in zip(first_rows.tolist(), last_rows.tolist(), strict=True):
            asset = late.assets[late.owner[first]]
            previous[first] = self._last_interval.get(asset, -1)
            self._last_interval[asset] = int(intervals[last])
        keep = intervals != previous
        if late.described:
            keep |= beyond_limits(late)
        return select_rows(late, keep)
