"""Counts the rows that are set aside for their times, and tells when that leaves an asset unwatched."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Integers
from stream_ad.compiled import inlined
from stream_ad.monitoring.assets import FleetPart
from stream_ad.state.parts import saved

BLIND_LIVE_ROWS, BLIND_RECORDED_ROWS = 5, 40  # on end, from which an asset counts as unwatched
CALM_ROWS = 30  # in line, after which a trouble with the clock is over
FEWEST_TOLD, TOLD_AT_ONCE = 20, 1000  # rows that get an entry in the journal when they cease, and before they do


class LossState(NamedTuple):
    """The arrays of `Losses`, for the loop that screens rows."""

    streak: Integers
    streak_since_ms: Integers
    blind: Flags
    notice_rows: Integers
    lost: Integers
    calm_rows: Integers
    was_told: Flags


class Losses(FleetPart):
    """Follows each asset's rows that are set aside."""

    streak: Integers = saved("streak", np.int64)  # how many on end
    streak_since_ms: Integers = saved("streak_since_ms", np.int64)  # when the first of those arrived
    blind: Flags = saved("blind", bool)  # the asset's notice says that every row is
    notice_rows: Integers = saved("notice_rows", np.int8)  # that must be heard before that notice ends

    lost: Integers = saved("lost", np.int64)  # in the streaks that the journal has not been told of
    calm_rows: Integers = saved("calm_rows", np.int8)  # heard since the last of those
    was_told: Flags = saved("was_told", bool)  # it has been told of others since the last calm


@inlined
def goes_blind(state: LossState, asset_id: int, arrived_ms: int, live: bool, settling_ms: float) -> bool:
    """Count a row that is set aside. True if it is the one from which the asset counts as unwatched."""
    if not state.streak[asset_id]:
        state.streak_since_ms[asset_id] = arrived_ms
    state.streak[asset_id] += 1
    has_lasted = not live or arrived_ms - state.streak_since_ms[asset_id] >= 2 * settling_ms
    has_enough = state.streak[asset_id] >= (BLIND_LIVE_ROWS if live else BLIND_RECORDED_ROWS)
    if state.blind[asset_id] or not (has_lasted and has_enough):
        return False
    state.blind[asset_id] = True
    state.notice_rows[asset_id] = CALM_ROWS
    return True


@inlined
def notice_ends(state: LossState, asset_id: int) -> bool:
    """Count a row that is heard, and say whether the asset's notice ends with it."""
    state.blind[asset_id] = False
    if not state.notice_rows[asset_id]:
        return False
    state.notice_rows[asset_id] -= 1
    return not state.notice_rows[asset_id]


@inlined
def rows_to_tell(state: LossState, asset_id: int) -> int:
    """Count a row that is heard. Returns how many were set aside before it, if the journal is to be told now."""
    if state.streak[asset_id]:
        state.lost[asset_id] += state.streak[asset_id]
        state.streak[asset_id] = state.calm_rows[asset_id] = 0
    lost = int(state.lost[asset_id])
    if not (lost or state.was_told[asset_id]):
        return 0
    state.calm_rows[asset_id] += 1
    if state.calm_rows[asset_id] == CALM_ROWS:
        state.lost[asset_id] = 0
        state.was_told[asset_id] = False
        return lost if lost >= FEWEST_TOLD else 0
    if lost >= TOLD_AT_ONCE and not state.was_told[asset_id]:
        state.lost[asset_id] = 0
        state.was_told[asset_id] = True
        return lost
    return 0
