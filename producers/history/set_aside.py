"""Counts the rows of a replay that a scorer sets aside for their times."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from producers.history.newest import NewestRow
from stream_ad.readings import Readings
from stream_ad.settings.limits import LimitSettings
from stream_ad.wording import counted

_LATE = "no newer than what the asset had already"
_OUT_OF_RANGE = "dated before 1970, or further ahead than limits.future_s"


class SetAsideCount:
    """Follows each asset's time as a scorer does, from its `newest` row on the topic."""

    def __init__(self, newest: Mapping[str, NewestRow], limits: LimitSettings) -> None:
        self.rows: Counter[str] = Counter()  # by reason
        self._newest_ms = {asset: row.time_ms for asset, row in newest.items()}
        self._future_ms = limits.future_s * 1000

    def add(self, readings: Readings, clock_ms: int) -> None:
        """Count among rows that reached the topic at `clock_ms`."""
        ends = readings.counts.cumsum()
        for window in np.flatnonzero(readings.counts).tolist():
            asset = readings.assets[window]
            given_ms = readings.times_ms[ends[window] - readings.counts[window] : ends[window]]
            times_ms = given_ms[(given_ms >= 0) & (given_ms <= clock_ms + self._future_ms)]
            newest_ms = np.maximum.accumulate(np.append(self._newest_ms.get(asset, -1), times_ms))
            self._newest_ms[asset] = int(newest_ms[-1])
            self.rows[_OUT_OF_RANGE] += len(given_ms) - len(times_ms)
            self.rows[_LATE] += int(np.count_nonzero(times_ms <= newest_ms[:-1]))

    @property
    def in_words(self) -> str:
        """As in `3 rows dated before 1970`. It is empty if no row is set aside."""
        return ", and ".join(f"{counted(count, 'row')} {reason}" for reason, count in self.rows.items() if count)
