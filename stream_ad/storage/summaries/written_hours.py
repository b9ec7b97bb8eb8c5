"""Which hours of which assets a write changes, and when they are worth summarising."""

from collections import defaultdict

import numpy as np

from stream_ad.storage.periods import HOUR_MS, MINUTE_MS
from stream_ad.storage.rows import late_rows, storable
from stream_ad.storage.store import ChosenResults

_STRAGGLERS_MS = 5 * MINUTE_MS  # after an hour's end, in which its last rows come
LONGEST_WAIT_MS = 2 * HOUR_MS + _STRAGGLERS_MS  # for an hour to be complete


def written_hours(chosen: ChosenResults) -> dict[int, set[str]]:
    """The assets that have rows in each hour, by its start."""
    assets_of_hour: dict[int, set[str]] = defaultdict(set)
    for scores in [*map(storable, chosen.scores + chosen.sensors), *late_rows(chosen.sensors)]:
        if not len(scores.owner):
            continue
        hours = scores.times_ms // HOUR_MS
        if hours.min() == hours.max():  # as nearly always
            owners = np.flatnonzero(np.bincount(scores.owner)).tolist()
            assets_of_hour[int(hours[0]) * HOUR_MS].update(map(scores.assets.__getitem__, owners))
            continue
        for pair in np.unique(hours * len(scores.assets) + scores.owner).tolist():
            hour, owner = divmod(pair, len(scores.assets))
            assets_of_hour[hour * HOUR_MS].add(scores.assets[owner])
    return assets_of_hour


def complete_ms(hour_ms: int, now_ms: int) -> int:
    """When an hour that is written to now can be taken for complete. One that is not the present hour is so at once."""
    end_ms = hour_ms + HOUR_MS + _STRAGGLERS_MS
    return end_ms if hour_ms - HOUR_MS <= now_ms < end_ms else now_ms
