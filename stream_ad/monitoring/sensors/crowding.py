"""Makes room within `limits.sensors` for new names, as when tags are renamed: names that have fallen silent go.

Whether they have depends on all rows so far. So from the window that needs room, an asset waits for another round.
"""

from collections.abc import Iterator

import numpy as np

from stream_ad.arrays import Flags
from stream_ad.monitoring.alarming.describing import UnitChanges
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.intake import Round, first_time_ms, take_in_round
from stream_ad.monitoring.input.presence import LEAST_MS, PRESENT, has_outstayed_its_habit
from stream_ad.monitoring.input.row_batch import RowBatch
from stream_ad.monitoring.sensors.columns import columns_in_use, drop_columns
from stream_ad.readings import Readings
from stream_ad.results import Refusal

MOST_COLUMNS = 5  # times the limit: the names in use, those of the model, and those of three that could come back


def batches_of(fleet: Fleet, readings: Readings, refusals: list[Refusal]) -> Iterator[tuple[RowBatch, UnitChanges]]:
    """The readings in batches, each of which must be processed before the next is asked for. Adds to `refusals`."""

    def may_find_room(asset_id: int, window: int) -> bool:
        """After a refusal, the next look is only due once the old names can have fallen silent."""
        crowded_ms = int(fleet.presence.crowded_ms[asset_id])
        return not crowded_ms or abs(_clock_ms(readings, window) - crowded_ms) >= LEAST_MS

    this_round = Round(done=set(), given_room=set(), may_find_room=may_find_room)
    while True:
        taken = take_in_round(fleet.assets, readings, this_round)
        refusals += taken.refusals
        not_taken = this_round.done | taken.waiting | {each.window for each in taken.refusals}
        unit_changes = fleet.described.take_units(fleet.assets, readings, not_taken)
        for batch in taken.batches:
            yield batch, unit_changes
        if not taken.waiting:
            refusals.sort(key=lambda refusal: refusal.window)
            return
        given_room = {window for window in taken.crowded if _make_room(fleet, readings, window)}
        this_round = Round(set(range(len(readings.assets))) - taken.waiting, given_room, may_find_room)


def _clock_ms(readings: Readings, window: int) -> int:
    """When a window with rows came. It is never 0."""
    if readings.arrived_ms is not None:
        return int(readings.arrived_ms[window]) or 1
    return first_time_ms(readings, window) or 1


def _make_room(fleet: Fleet, readings: Readings, window: int) -> bool:
    """Whether a window's new names fit beside those that still count. If so, the old ones that can go are forgotten."""
    asset_id = fleet.assets.ids[readings.assets[window]]
    limit = fleet.assets.configuration.limits.sensors
    known = fleet.assets.sensors[asset_id]
    named = set(fleet.assets.as_known(asset_id, readings.sensors[window]))
    clock_ms = _clock_ms(readings, window)
    is_old = _fallen_silent(fleet, asset_id) & ~np.isin(known, list(named))
    old = set(np.flatnonzero(is_old).tolist())
    breaches = fleet.plain_limits.get(asset_id)
    in_alarms = {*(breaches.by_sensor if breaches else ()), *(fleet.stuck_left_out.get(asset_id) or ())}
    dropped = {column for column in old - columns_in_use(fleet, asset_id) if known[column] not in in_alarms}

    all_names = len(named.union(known))
    if all_names - len(old) > limit or all_names - len(dropped) > MOST_COLUMNS * limit:
        fleet.presence.crowded_ms[asset_id] = clock_ms
        return False
    fleet.presence.crowded_ms[asset_id] = 0
    if dropped:
        _forget(fleet, asset_id, dropped)
    return True


def _fallen_silent(fleet: Fleet, asset_id: int) -> Flags:
    """The sensors without values for too long. If no window has been heard since the last refusal, that is all."""
    records = fleet.presence.of(asset_id)
    crowded_ms = fleet.presence.crowded_ms[asset_id]
    if crowded_ms and fleet.silence.heard_ms[asset_id] <= crowded_ms:
        return np.ones(len(records), bool)
    has_lasted = fleet.silence.last_ms[asset_id] - records["since_ms"] >= LEAST_MS
    is_ignored = np.isin(fleet.assets.sensors[asset_id], fleet.alarms.of(asset_id).ignored_sensors)
    silent: Flags = (has_outstayed_its_habit(records) & has_lasted) | (records["state"] != PRESENT) | is_ignored
    return silent


def _forget(fleet: Fleet, asset_id: int, columns: set[int]) -> None:
    names = {fleet.assets.sensors[asset_id][column] for column in columns}
    with fleet.alarms.editing(asset_id) as alarms:
        alarms.ignored_sensors = tuple(name for name in alarms.ignored_sensors if name not in names)
        alarms.unwatched_sensors = tuple(name for name in alarms.unwatched_sensors if name not in names)
        alarms.renamed_sensors = {old: new for old, new in alarms.renamed_sensors.items() if old not in names}
    drop_columns(fleet, asset_id, columns)
    fleet.presence.has_news[asset_id] = True
