"""A stop lasts for as long as the values that decide it are missing. If they never come back, a start goes unseen."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.monitoring.input.off_conditions import UNKNOWN
from stream_ad.monitoring.input.presence import KNOWN_VALUES, LEAST_MS, LEAST_ROWS, TIMES_ITS_HABIT
from stream_ad.state.parts import Part, grouped, saved


class UndecidedState(NamedTuple):
    """The arrays of `UndecidedStops`, for its loop."""

    decided_rows: Integers
    gap: Integers
    since_ms: Integers
    longest: Integers
    habit: Integers
    told: Flags


class UndecidedStops(Part):
    """Follows the gaps in what decides each asset's stops, unless those sensors are empty in every stop."""

    decided_rows: Integers = saved("decided_rows", np.int8)  # on end in a stop; it stays once it is `KNOWN_VALUES`
    gap: Integers = saved("gap", np.int64)  # undecided rows on end
    since_ms: Integers = saved("since_ms", np.int64)  # the time of the first of them
    longest: Integers = saved("longest", np.int64)  # of the earlier gaps
    habit: Integers = saved("habit", np.int64)  # the second longest
    told: Flags = saved("told", bool)  # the gap has been too long

    def follow(self, asset_ids: Integers, times_ms: Integers, truth: Floats, is_off: Flags) -> Flags:
        """`[row]`: where a stop has been undecided for too long, and where it is then decided again."""
        return _follow(asset_ids, times_ms, truth, is_off, grouped(self, UndecidedState))


@compiled
def _follow(asset_ids: Integers, times_ms: Integers, truth: Floats, is_off: Flags, state: UndecidedState) -> Flags:
    has_news = np.zeros(len(asset_ids), np.bool_)
    for row, asset_id in enumerate(asset_ids):
        is_known = state.decided_rows[asset_id] >= KNOWN_VALUES
        if not is_known:
            state.decided_rows[asset_id] = state.decided_rows[asset_id] + 1 if is_off[row] and truth[row] == 1 else 0

        gap = state.gap[asset_id]
        if is_off[row] and truth[row] == UNKNOWN:
            if not gap:
                state.since_ms[asset_id] = times_ms[row]
            state.gap[asset_id] = gap + 1
            has_rows = gap + 1 >= max(LEAST_ROWS, TIMES_ITS_HABIT * (state.habit[asset_id] + 1))
            has_lasted = abs(times_ms[row] - state.since_ms[asset_id]) >= LEAST_MS
            has_news[row] = is_known and has_rows and has_lasted and not state.told[asset_id]
            state.told[asset_id] |= has_news[row]
        elif gap:
            state.habit[asset_id] = max(state.habit[asset_id], min(gap, state.longest[asset_id]))
            state.longest[asset_id] = max(state.longest[asset_id], gap)
            has_news[row] = state.told[asset_id] and is_off[row]
            state.gap[asset_id] = 0
            state.told[asset_id] = False
    return has_news
