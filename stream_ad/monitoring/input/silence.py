"""When an asset has been quiet for too long.

Live, only ticks in the log can tell, so that a broker's or a scorer's pause is not taken for a plant's silence. A
recording has no ticks, and there a gap between rows tells.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.monitoring.assets import FleetPart
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import Arrays, grouped, saved, unsaved

# Unless `no_data_s` is set, silence is too long once it has lasted all three of these.
PERIODS, WINDOWS, LEAST_MS = 10, 3, 30_000

PERIOD_SPAN = 128  # rows over which the period is averaged
QUICK_ROWS = 16  # on end that come in under half the period, and then replace it
SLOWED = 10  # times the usual wait, up to which a single long step may be the first at a slower period
BURST_SHARE, LONGEST_REST_MS = 0.25, 3_600_000  # of the rests between them, for rows to count as coming in bursts
EMPTY_ROWS = 10  # without a value, for which an asset whose period is not known yet must have been quiet
SLACK = 1.5  # times such a step, for which the next row is awaited


class SilentGap(NamedTuple):
    """A stretch without rows in a recording that was long enough for an alarm."""

    began_ms: int
    due_ms: int  # when it became too long


class SilenceState(NamedTuple):
    """The arrays of `Silence`, for its loops."""

    no_data_ms: Floats
    rows: Integers
    first_ms: Integers
    last_ms: Integers
    heard_ms: Integers
    spoke_ms: Integers
    period_ms: Floats
    rest_ms: Integers
    rest_to_ms: Integers
    rests_recur: Flags
    slow_ms: Integers
    quick_rows: Integers
    quick_ms: Integers
    pause_ms: Floats
    window_from_ms: Integers
    waited_ms: Integers
    former_pause_ms: Floats
    empty_rows: Integers
    empty_since_ms: Integers
    told_empty: Flags


class Silence(FleetPart):
    """Learns how often each asset has lately reported, and notices when it stops."""

    version = 3

    no_data_ms: Floats = unsaved(float)  # the setting; 0 where it is not set
    rows: Integers = saved("rows", np.int64)  # how many have been heard
    first_ms: Integers = saved("first_ms", np.int64)  # the earliest time among them
    last_ms: Integers = saved("last_ms", np.int64)  # the time of the last
    heard_ms: Integers = saved("heard_ms", np.int64)  # when the last arrived, by the log's clock
    spoke_ms: Integers = saved("spoke_ms", np.int64)  # when a row last arrived that its notice on the clock tells of

    period_ms: Floats = saved("period_ms", float)  # the mean step from row to row, in which an outage counts little
    rest_ms: Integers = saved("rest_ms", np.int64)  # the last long step
    rest_to_ms: Integers = saved("rest_to_ms", np.int64)  # when that ended
    rests_recur: Flags = saved("rests_recur", bool)  # it came soon after one like it
    slow_ms: Integers = saved("slow_ms", np.int64)  # its length, while the next may well be as long; else 0
    quick_rows: Integers = saved("quick_rows", np.int64)  # how many on end have come in under half the period
    quick_ms: Integers = saved("quick_ms", np.int64)  # and how long they took together

    pause_ms: Floats = saved("pause_ms", float)  # between two windows
    window_from_ms: Integers = saved("window_from_ms", np.int64)  # the first time among the rows that arrived last
    waited_ms: Integers = saved("waited_ms", np.int64)  # for those rows, by the log's clock
    former_pause_ms: Floats = saved("former_pause_ms", float)  # as the window before them alone had it

    empty_rows: Integers = saved("empty_rows", np.int64)  # on end, without any value
    empty_since_ms: Integers = saved("empty_since_ms", np.int64)  # when the first of them arrived
    told_empty: Flags = saved("told_empty", bool)  # they have lasted too long

    def configure(self, asset_id: int, settings: MonitorSettings) -> None:
        self.no_data_ms[asset_id] = 1000 * (settings.no_data_s or 0)

    def overdue(self, asset_ids: Integers, clock_ms: int) -> Integers:
        """Those of these assets that have been quiet for too long by the log's clock."""
        return asset_ids[_overdue(asset_ids, clock_ms, grouped(self, SilenceState))]

    def migrate(self, version: int, arrays: Arrays) -> Arrays:
        """Version 1 took the period from the asset's whole life. Version 2 knew no bursts, backlogs or empty rows."""
        if version == 1:
            period_ms = (arrays["last_ms"] - arrays["first_ms"]) / max(int(arrays["rows"]) - 1, 1)
            counts = _zeros(np.int64, "spoke_ms", "step_ms", "slow_ms", "quick_rows", "quick_ms", "waited_ms")
            return arrays | counts | {"period_ms": np.asarray(period_ms), "window_from_ms": arrays["last_ms"]}
        kept = {key: array for key, array in arrays.items() if key != "step_ms"}
        counts = _zeros(np.int64, "rest_ms", "rest_to_ms", "empty_rows", "empty_since_ms")
        return kept | counts | _zeros(np.bool_, "rests_recur", "told_empty") | {"former_pause_ms": arrays["pause_ms"]}


def _zeros(dtype: DTypeLike, *keys: str) -> Arrays:
    return {key: np.zeros((), dtype) for key in keys}


@inlined
def usual_wait_ms(state: SilenceState, asset_id: int) -> float:
    """The longest that an asset's habits explain between two rows. One row alone shows no period."""
    if state.rows[asset_id] < 2:
        return np.inf
    return float(max(PERIODS * state.period_ms[asset_id], WINDOWS * state.pause_ms[asset_id], LEAST_MS))


@inlined
def patience_ms(state: SilenceState, asset_id: int) -> float:
    """For how long an asset may be quiet."""
    if state.no_data_ms[asset_id] and state.rows[asset_id]:
        return float(state.no_data_ms[asset_id])
    return float(max(usual_wait_ms(state, asset_id), SLACK * state.slow_ms[asset_id]))


@inlined
def hear(state: SilenceState, asset_id: int, time_ms: int, arrived_ms: int, live: bool) -> None:
    """Note a row that is in time order, and has a value."""
    if state.rows[asset_id]:
        _learn_rests(state, asset_id, time_ms)
        _learn_period(state, asset_id, time_ms - state.last_ms[asset_id])
    if not state.rows[asset_id] or time_ms < state.first_ms[asset_id]:
        state.first_ms[asset_id] = time_ms
    if live:
        _learn_pause(state, asset_id, time_ms, arrived_ms)
    state.empty_rows[asset_id] = 0
    state.told_empty[asset_id] = False
    state.rows[asset_id] += 1
    state.last_ms[asset_id] = time_ms
    state.heard_ms[asset_id] = max(state.heard_ms[asset_id], arrived_ms) if live else time_ms


@inlined
def is_empty_too_long(state: SilenceState, asset_id: int, time_ms: int, arrived_ms: int, live: bool) -> bool:
    """Note a row that is in time order, but has no value. True once, if no tick or later row would tell of them."""
    if not state.empty_rows[asset_id]:
        state.empty_since_ms[asset_id] = arrived_ms
    state.empty_rows[asset_id] += 1
    if state.told_empty[asset_id]:
        return False
    if patience_ms(state, asset_id) < np.inf:
        is_overdue = time_ms > state.last_ms[asset_id] + patience_ms(state, asset_id)
        state.told_empty[asset_id] = is_overdue and not live and state.empty_rows[asset_id] > 1  # one may be a stray
    else:
        has_lasted = arrived_ms - state.empty_since_ms[asset_id] > (state.no_data_ms[asset_id] or LEAST_MS)
        state.told_empty[asset_id] = has_lasted and state.empty_rows[asset_id] >= EMPTY_ROWS
    return bool(state.told_empty[asset_id])


@inlined
def gap_until(state: SilenceState, asset_id: int, arrived_ms: int) -> tuple[int, int]:
    """The fields of the `SilentGap` of an asset that has been quiet for too long."""
    if patience_ms(state, asset_id) < np.inf:
        return state.last_ms[asset_id], int(state.last_ms[asset_id] + patience_ms(state, asset_id))
    return state.empty_since_ms[asset_id], arrived_ms


@inlined
def _learn_rests(state: SilenceState, asset_id: int, time_ms: int) -> None:
    """A long step may be the first at a slower period, or one of those between bursts of rows."""
    step_ms = time_ms - state.last_ms[asset_id]
    wait_ms = usual_wait_ms(state, asset_id)
    rest_ms = state.rest_ms[asset_id]
    longest_burst_ms = BURST_SHARE * rest_ms if rest_ms <= LONGEST_REST_MS else 0.0
    if 2 * step_ms > wait_ms:
        was_a_burst = state.last_ms[asset_id] - state.rest_to_ms[asset_id] <= longest_burst_ms
        state.rests_recur[asset_id] = was_a_burst and step_ms <= SLACK * rest_ms
        state.slow_ms[asset_id] = step_ms if state.rests_recur[asset_id] or step_ms <= SLOWED * wait_ms else 0
        state.rest_ms[asset_id] = step_ms
        state.rest_to_ms[asset_id] = time_ms
    elif not state.rests_recur[asset_id] or time_ms - state.rest_to_ms[asset_id] > longest_burst_ms:
        state.slow_ms[asset_id] = 0


@inlined
def _learn_period(state: SilenceState, asset_id: int, step_ms: int) -> None:
    wait_ms = usual_wait_ms(state, asset_id)
    if state.rows[asset_id] == 2 and state.period_ms[asset_id] > PERIOD_SPAN * step_ms:
        state.period_ms[asset_id] = step_ms  # the first step had nothing to bound it, and was no period

    is_quick = 2 * step_ms < state.period_ms[asset_id]
    state.quick_rows[asset_id] = state.quick_rows[asset_id] + 1 if is_quick else 0
    state.quick_ms[asset_id] = state.quick_ms[asset_id] + step_ms if is_quick else 0
    if state.quick_rows[asset_id] == QUICK_ROWS:
        state.period_ms[asset_id] = state.quick_ms[asset_id] / QUICK_ROWS
        state.quick_rows[asset_id] = state.quick_ms[asset_id] = 0
    else:
        span = min(state.rows[asset_id], PERIOD_SPAN)
        state.period_ms[asset_id] += (min(step_ms, 2 * wait_ms) - state.period_ms[asset_id]) / span


@inlined
def _learn_pause(state: SilenceState, asset_id: int, time_ms: int, arrived_ms: int) -> None:
    """Rows that arrive together are a window. The next is due when as much time has passed as they span.

    One that is far longer than the last is a backlog, and no habit.
    """
    if arrived_ms > state.heard_ms[asset_id] or not state.rows[asset_id]:
        former_ms = min(state.last_ms[asset_id] - state.window_from_ms[asset_id], state.waited_ms[asset_id])
        state.former_pause_ms[asset_id] = former_ms if state.rows[asset_id] else np.inf
        state.window_from_ms[asset_id] = time_ms
        state.waited_ms[asset_id] = arrived_ms - state.heard_ms[asset_id]
    own_ms = min(time_ms - state.window_from_ms[asset_id], state.waited_ms[asset_id])
    state.pause_ms[asset_id] = min(own_ms, 2 * state.former_pause_ms[asset_id])


@compiled
def _overdue(asset_ids: Integers, clock_ms: int, state: SilenceState) -> Flags:
    overdue = np.empty(len(asset_ids), np.bool_)
    for place, asset_id in enumerate(asset_ids):
        quiet_ms = clock_ms - max(state.heard_ms[asset_id], state.spoke_ms[asset_id])
        overdue[place] = quiet_ms > patience_ms(state, asset_id)
    return overdue
