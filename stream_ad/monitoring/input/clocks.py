"""Whether a row that is out of line is a stray, a backfill, a repeat, or the first sign that a clock has been set.

No single row can tell. So rows out of line are set aside, and a *run* of them that fit each other is followed once
nothing else explains it.
"""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Integers
from stream_ad.compiled import inlined
from stream_ad.monitoring.assets import FleetPart
from stream_ad.monitoring.input.repeats import REMEMBERED_ROWS
from stream_ad.monitoring.input.silence import PERIODS, SilenceState, usual_wait_ms
from stream_ad.state.parts import saved

LIVE_ROWS, LEAST_MS = 3, 5000  # that a run must have, and last by the log's clock
RECORDED_ROWS = 20  # that it must have without such a clock; enough for `Repeats` to know one of them
LEAST_LEAP_MS = 10_000  # a row that is ahead by less costs few others, and may be jitter
LEAST_AHEAD_MS = 60_000  # of the log's clock, from which a live row is not believed
HELD_BACK = 10  # times the usual wait, for which an outage may have kept the rows before a leap from the log
STRAY_ROWS = 3  # after a leap, up to which the leap can still be taken back


class ClockState(NamedTuple):
    """The arrays of `Clocks`, for the loop that screens rows."""

    lead_ms: Integers
    lead_since_ms: Integers
    leap_from_ms: Integers
    leap_to_ms: Integers
    leap_rows: Integers
    gap_from_ms: Integers
    gap_to_ms: Integers
    run_rows: Integers
    run_from_ms: Integers
    run_since_ms: Integers
    run_last_ms: Integers
    run_shift_ms: Integers
    vouched_for: Flags


class Clocks(FleetPart):
    """What is known of each asset's clock."""

    lead_ms: Integers = saved("lead_ms", np.int64)  # of its rows' times over the log's clock
    lead_since_ms: Integers = saved("lead_since_ms", np.int64)  # from when it has been about that, by the log's clock

    leap_from_ms: Integers = saved("leap_from_ms", np.int64)  # the times on either side of its last long step
    leap_to_ms: Integers = saved("leap_to_ms", np.int64)
    leap_rows: Integers = saved("leap_rows", np.int8)  # that may still come before that is believed for good

    gap_from_ms: Integers = saved("gap_from_ms", np.int64)  # the outage that a backfill would most likely fill
    gap_to_ms: Integers = saved("gap_to_ms", np.int64)

    run_rows: Integers = saved("run_rows", np.int64)  # 0 without a run
    run_from_ms: Integers = saved("run_from_ms", np.int64)  # the time of its first row
    run_since_ms: Integers = saved("run_since_ms", np.int64)  # and when that arrived
    run_last_ms: Integers = saved("run_last_ms", np.int64)
    run_shift_ms: Integers = saved("run_shift_ms", np.int64)  # how far the clock has been set, if it has

    vouched_for: Flags = saved("vouched_for", bool)  # an operator says that the rows out of line are right


@inlined
def leaps_ahead(state: ClockState, silence: SilenceState, asset_id: int, time_ms: int, arrived_ms: int) -> bool:
    """Whether a live row is far later than the time that has passed, on an asset that has kept step with the log."""
    tolerance_ms = usual_wait_ms(silence, asset_id)
    has_kept_step = silence.heard_ms[asset_id] - state.lead_since_ms[asset_id] >= 2 * tolerance_ms
    gained_ms = time_ms - arrived_ms - state.lead_ms[asset_id]
    is_a_leap = min(gained_ms, time_ms - silence.last_ms[asset_id]) > 2 * tolerance_ms
    if is_a_leap and has_kept_step:
        return True
    # On the log's own time it takes less, since no backlog can catch up into the future.
    last_lead_ms = max(silence.last_ms[asset_id] - silence.heard_ms[asset_id], 0)
    is_in_the_future = time_ms - arrived_ms - last_lead_ms > max(2 * silence.period_ms[asset_id], LEAST_AHEAD_MS)
    return bool(is_in_the_future and tolerance_ms < np.inf and _was_on_time(silence, asset_id, tolerance_ms))


@inlined
def _was_on_time(silence: SilenceState, asset_id: int, tolerance_ms: float) -> bool:
    """Whether the asset's last window bore the log's own time, and was not of a replay that races through it."""
    span_ms = silence.last_ms[asset_id] - silence.window_from_ms[asset_id] + silence.period_ms[asset_id]
    is_current = abs(silence.last_ms[asset_id] - silence.heard_ms[asset_id]) <= tolerance_ms
    return bool(is_current and span_ms <= 2 * silence.waited_ms[asset_id] <= 2 * tolerance_ms)


@inlined
def takes_leap_back(state: ClockState, silence: SilenceState, asset_id: int, time_ms: int) -> bool:
    """Whether a row goes on from before the last long step, which was therefore to a stray."""
    from_ms, to_ms = state.leap_from_ms[asset_id], state.leap_to_ms[asset_id]
    furthest_ms = np.inf if state.leap_rows[asset_id] == STRAY_ROWS else usual_wait_ms(silence, asset_id)
    goes_on = 0 < time_ms - from_ms <= min(furthest_ms, (to_ms - from_ms) / 2)
    return bool(state.leap_rows[asset_id] and goes_on)


@inlined
def was_set_at_leap(state: ClockState, silence: SilenceState, asset_id: int, arrived_ms: int) -> bool:
    """Whether the last long step went from the log's time to far ahead of it, where the rows have since kept step.

    In the rush at the end of an outage, that step could not be told from a gap in a fast replay.
    """
    if state.leap_rows[asset_id] or state.leap_to_ms[asset_id] <= arrived_ms:
        return False
    tolerance_ms = usual_wait_ms(silence, asset_id)
    since_ms = state.lead_since_ms[asset_id]
    was_current = -HELD_BACK * tolerance_ms <= state.leap_from_ms[asset_id] - since_ms <= tolerance_ms
    is_far_ahead = state.lead_ms[asset_id] > 2 * tolerance_ms
    return bool(was_current and is_far_ahead and arrived_ms - since_ms >= LEAST_MS)


@inlined
def note_in_line(
    state: ClockState, silence: SilenceState, asset_id: int, time_ms: int, arrived_ms: int, live: bool
) -> None:
    """Follow a row that is about to be heard."""
    state.run_rows[asset_id] = 0
    state.vouched_for[asset_id] = False
    tolerance_ms = usual_wait_ms(silence, asset_id)
    has_another_lead = abs(time_ms - arrived_ms - state.lead_ms[asset_id]) > tolerance_ms
    if has_another_lead or not live or not silence.rows[asset_id] or tolerance_ms == np.inf:
        state.lead_ms[asset_id] = time_ms - arrived_ms
        state.lead_since_ms[asset_id] = arrived_ms

    state.leap_rows[asset_id] = max(state.leap_rows[asset_id] - 1, 0)
    last_ms = silence.last_ms[asset_id]
    if silence.rows[asset_id] and time_ms - last_ms > max(PERIODS * silence.period_ms[asset_id], LEAST_LEAP_MS):
        _note_leap(state, asset_id, last_ms, time_ms, tolerance_ms)


@inlined
def _note_leap(state: ClockState, asset_id: int, from_ms: int, to_ms: int, tolerance_ms: float) -> None:
    # Live rows that alternate with a backfill would else be taken back one after the other.
    was_taken_back = from_ms < state.leap_to_ms[asset_id]
    confirms_the_last = was_taken_back and 0 < to_ms - state.leap_to_ms[asset_id] <= tolerance_ms
    state.leap_rows[asset_id] = 0 if confirms_the_last else STRAY_ROWS
    state.leap_from_ms[asset_id] = from_ms
    state.leap_to_ms[asset_id] = to_ms

    # A long outage is remembered past shorter ones, until as much time has passed as it lasted.
    gap_ms = state.gap_to_ms[asset_id] - state.gap_from_ms[asset_id]
    if to_ms - from_ms >= gap_ms - (to_ms - state.gap_to_ms[asset_id]):
        state.gap_from_ms[asset_id] = from_ms
        state.gap_to_ms[asset_id] = to_ms


@inlined
def fills_the_gap(state: ClockState, asset_id: int, time_ms: int) -> bool:
    return bool(state.gap_from_ms[asset_id] < time_ms < state.gap_to_ms[asset_id])


@inlined
def may_be_a_repeat(silence: SilenceState, asset_id: int, time_ms: int, rows_shown: int) -> bool:
    """Whether a row is of a time that the asset has been through, but which `Repeats` cannot speak for."""
    remembered_ms = min(rows_shown, REMEMBERED_ROWS) * silence.period_ms[asset_id]
    has_forgotten = rows_shown < silence.rows[asset_id] or rows_shown > REMEMBERED_ROWS
    return bool(has_forgotten and silence.first_ms[asset_id] <= time_ms < silence.last_ms[asset_id] - remembered_ms)


@inlined
def settling_ms(silence: SilenceState, asset_id: int) -> float:
    """How long a live asset must have sent only rows out of line, for it to be clear that no others are coming."""
    period_ms = silence.period_ms[asset_id] if silence.rows[asset_id] > 2 else 0.0
    return float(max(2 * period_ms, silence.pause_ms[asset_id], LEAST_MS))


@inlined
def extend_run(
    state: ClockState, silence: SilenceState, asset_id: int, time_ms: int, arrived_ms: int, live: bool
) -> bool:
    """Add a row that is out of line to the asset's run, or begin one with it. True if the run is to be followed."""
    pause_ms = silence.pause_ms[asset_id]
    passed_ms = arrived_ms - state.run_since_ms[asset_id]
    advanced_ms = time_ms - state.run_from_ms[asset_id]
    fits = abs(time_ms - state.run_last_ms[asset_id]) <= usual_wait_ms(silence, asset_id)
    is_a_backlog = live and time_ms < silence.last_ms[asset_id] and advanced_ms > 2 * passed_ms + pause_ms + LEAST_MS
    if not state.run_rows[asset_id] or not fits or is_a_backlog:
        away_ms = arrived_ms - silence.heard_ms[asset_id] - pause_ms if live else 0.0
        due_ms = silence.last_ms[asset_id] + round(max(silence.period_ms[asset_id], away_ms))
        state.run_shift_ms[asset_id] = time_ms - due_ms
        state.run_from_ms[asset_id] = time_ms
        state.run_since_ms[asset_id] = arrived_ms
        state.run_rows[asset_id] = passed_ms = advanced_ms = 0
    state.run_rows[asset_id] += 1
    state.run_last_ms[asset_id] = time_ms

    if state.vouched_for[asset_id]:
        return True
    if not live:
        return bool(state.run_rows[asset_id] >= RECORDED_ROWS and advanced_ms > 0)
    has_lasted = state.run_rows[asset_id] >= LIVE_ROWS and passed_ms >= settling_ms(silence, asset_id)
    return bool(has_lasted and 4 * advanced_ms >= passed_ms)


@inlined
def begin_anew(state: ClockState, asset_id: int, time_ms: int, arrived_ms: int) -> None:
    """Forget what held of an asset's former clock."""
    state.lead_ms[asset_id] = time_ms - arrived_ms
    state.lead_since_ms[asset_id] = arrived_ms
    state.leap_rows[asset_id] = state.leap_to_ms[asset_id] = 0
    state.gap_from_ms[asset_id] = state.gap_to_ms[asset_id] = 0
