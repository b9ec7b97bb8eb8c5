"""From windows in log order to batches of rows: names become ids and columns, and the input's limits are enforced."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Integers, read_only
from stream_ad.compiled import compiled
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.assets import NO_ASSET, AssetRegistry
from stream_ad.monitoring.input.row_batch import RowBatch
from stream_ad.readings import Readings
from stream_ad.results import Refusal

NARROW = 16  # sensors up to which all widths share a batch
WIDTH_SHIFT, GROUP_SHIFT = 26, 46  # where those begin in a sort key, in bits
LARGEST = 1e37  # beyond it lie infinity and the codes that devices send for a failed reading


class WindowRefused(Exception):
    """A window is past a limit. The arguments are the rule's name and the reason in words."""


class Crowded(WindowRefused):
    """A window's new names would take its asset past `limits.sensors`."""


class Round(NamedTuple):
    """Which windows to take. Readings need several rounds only if an asset is short of room for its sensors."""

    done: set[int]  # in earlier rounds
    given_room: set[int]  # their new names may pass the limit, since old ones no longer count
    may_find_room: Callable[[int, int], bool]  # given an asset's id and a window: whether that is to wait for it


class TakenIn(NamedTuple):
    """What has become of the windows of one round."""

    batches: list[RowBatch]
    refusals: list[Refusal]
    crowded: list[int]  # each asset's first window that waits for room
    waiting: set[int]  # those, and their assets' later windows


class WindowTable(NamedTuple):
    """What is known of each window of the readings."""

    asset_ids: Integers  # [window]
    counts: Integers  # [window]: its rows
    widths: Integers  # [window]: the sensors that it names


class UnpackedRows(NamedTuple):
    """The fields of a `RowBatch` that come straight from the windows."""

    asset_ids: Integers
    bounds: Integers
    owner: Integers
    source: Integers
    window: Integers
    values: Floats


def take_in(assets: AssetRegistry, readings: Readings) -> tuple[list[RowBatch], list[Refusal]]:
    """Sort the readings into batches, in one round that makes no room."""
    taken = take_in_round(assets, readings, Round(set(), set(), may_find_room=lambda asset_id, window: False))
    return taken.batches, taken.refusals


def take_in_round(assets: AssetRegistry, readings: Readings, this_round: Round) -> TakenIn:
    """Sort windows into batches. New assets and sensors are added to the registry."""
    windows, unusual = _look_up(assets, readings)
    columns: dict[int, tuple[int, ...]] = {}  # by window, for those that do not name their asset's sensors in order
    refusals = []
    crowded: dict[str, int] = {}  # by asset
    for window in unusual:
        name = readings.assets[window]
        if window in this_round.done or name in crowded:
            continue
        try:
            has_room = window in this_round.given_room
            windows.asset_ids[window], columns[window] = _enrol(assets, readings, window, has_room=has_room)
        except WindowRefused as refused:
            windows.asset_ids[window] = NO_ASSET
            can_wait = isinstance(refused, Crowded) and windows.counts[window]
            if can_wait and this_round.may_find_room(assets.ids[name], window):
                crowded[name] = window
            else:
                refusals.append(Refusal(window, *refused.args))

    waiting = set()
    if crowded or this_round.done:
        waiting = {window for window, name in enumerate(readings.assets) if window >= crowded.get(name, window + 1)}
        windows.asset_ids[list(waiting | this_round.done)] = NO_ASSET
    batches = [_batch(assets, readings, windows, group, columns) for group in _groups(assets, windows)]
    return TakenIn(batches, refusals, list(crowded.values()), waiting)


def first_time_ms(readings: Readings, window: int) -> int:
    """The time of a window's first row, or 0 if it has none."""
    rows_before = np.sum(readings.counts[:window], dtype=np.int64)
    return int(readings.times_ms[rows_before]) if readings.counts[window] else 0


def believable(values: Floats) -> Floats:
    """The values, with NaN for those that no instrument measures."""
    return np.where(np.abs(values) > LARGEST, np.nan, values)


def _look_up(assets: AssetRegistry, readings: Readings) -> tuple[WindowTable, list[int]]:
    """The table of windows, and those that are unusual: of a new asset, or not naming just its sensors in order."""
    counts = np.array(readings.counts, np.int64)
    if not len(counts) == len(readings.assets) == len(readings.sensors):
        raise StreamAdError("the readings must have as many assets and lists of sensors as counts of rows")
    asset_ids = assets.look_up(readings.assets)
    all_known = not np.count_nonzero(asset_ids == NO_ASSET)
    if all_known and assets.sent_as[asset_ids].tolist() == list(readings.sensors):  # as it nearly always is
        unusual = []
        widths = assets.widths[asset_ids]
    else:
        given = enumerate(zip(asset_ids.tolist(), readings.sensors, strict=True))
        unusual = [
            window for window, (known_id, names) in given if known_id == NO_ASSET or assets.sent_as[known_id] != names
        ]
        widths = np.fromiter(map(len, readings.sensors), np.int64, len(counts))
    if _rows_and_values(counts, widths) != (len(readings.times_ms), len(readings.values)):
        raise StreamAdError("the readings' times and values do not match their counts of rows and sensors")
    return WindowTable(asset_ids, counts, widths), unusual


@compiled
def _rows_and_values(counts: Integers, widths: Integers) -> tuple[int, int]:
    """How many of each the windows hold in all; -1 if a count is negative."""
    rows = values = 0
    for window, count in enumerate(counts):
        if count < 0:
            return -1, -1
        rows += count
        values += count * widths[window]
    return rows, values


def _enrol(assets: AssetRegistry, readings: Readings, window: int, *, has_room: bool) -> tuple[int, tuple[int, ...]]:
    """The id of a window's asset and the columns of its sensors. Either may be new.

    Where it has a renamed sensor under both names, the old one's column is given as `~column`.
    """
    limits = assets.configuration.limits
    name, sent = readings.assets[window], readings.sensors[window]
    asset_id = assets.ids.get(name)
    if asset_id is None and len(assets.ids) >= limits.assets:
        raise WindowRefused("limits.assets", f"there are {limits.assets} assets already (limits.assets)")
    known = () if asset_id is None else assets.sensors[asset_id]
    sensors = sent if asset_id is None else assets.as_known(asset_id, sent)
    too_many = "limits.sensors", f"the asset would have over {limits.sensors} sensors (limits.sensors)"
    columns = {sensor: column for column, sensor in enumerate(dict.fromkeys(known + sensors))}
    is_crowded = len(columns) > max(limits.sensors, len(known))
    if is_crowded and len(set(sensors)) > limits.sensors:
        raise WindowRefused(*too_many)
    if not sent or len(set(sent)) < len(sent):
        raise WindowRefused("sensors", "a reading must name at least one sensor, and none twice")
    if not all(0 < len(each) <= limits.name_length for each in (name, *sent)):
        reason = f"a name must have 1 to {limits.name_length} characters (limits.name_length)"
        raise WindowRefused("limits.name_length", reason)
    if is_crowded and not has_room:
        raise Crowded(*too_many)

    if asset_id is None:
        asset_id = assets.admit(name)
    if len(columns) > len(known):
        named_ms = first_time_ms(readings, window) if known else 0
        assets.set_sensors(asset_id, tuple(columns) if known else sent, named_ms)
    if sensors == sent:
        return asset_id, tuple(columns[sensor] for sensor in sensors)
    replaced = {sensor for sensor, as_sent in zip(sensors, sent, strict=True) if sensor != as_sent}
    pairs = zip(sensors, sent, strict=True)
    return asset_id, tuple(~columns[sensor] if as_sent in replaced else columns[sensor] for sensor, as_sent in pairs)


def _groups(assets: AssetRegistry, windows: WindowTable) -> list[Integers]:
    """The windows of each batch, in its order.

    Widths within a factor of two share a batch, so that a mixed fleet needs few, and none is mostly empty.
    """
    keys = _sort_keys(windows, assets.widths, assets.column_sets)
    order = keys.argsort(kind="stable")
    groups = keys[order] >> GROUP_SHIFT
    [last_of_a_group] = (groups[:-1] != groups[1:]).nonzero()
    ranges = pairwise([0, *(last_of_a_group + 1).tolist(), len(order)])
    return [order[start:end] for start, end in ranges if start < end and groups[start] >= 0]


@compiled
def _sort_keys(windows: WindowTable, widths: Integers, column_sets: Integers) -> Integers:
    """For each window, a number that sorts by group, then width, then asset; -1 for one that brings no rows."""
    keys = np.full(len(windows.counts), -1)
    for window, asset_id in enumerate(windows.asset_ids):
        if asset_id != NO_ASSET and windows.counts[window]:
            doublings = 0
            while NARROW << doublings < widths[asset_id]:
                doublings += 1
            group = 32 * column_sets[asset_id] + doublings
            keys[window] = group << GROUP_SHIFT | widths[asset_id] << WIDTH_SHIFT | asset_id
    return keys


def _batch(
    assets: AssetRegistry,
    readings: Readings,
    windows: WindowTable,
    group: Integers,
    columns: dict[int, tuple[int, ...]],
) -> RowBatch:
    widest = assets.widths[windows.asset_ids[group[-1]]]
    width = max(widest, windows.widths[group].max()) if columns else widest  # a sensor may come under two names
    rows = _unpack(read_only(np.ascontiguousarray(readings.values, np.float64)), windows, group, width)
    if columns:
        _move_to_columns(rows.values, group, windows.counts[group], columns)
        rows = rows._replace(values=np.ascontiguousarray(rows.values[:, :widest]))
    times_ms = np.asarray(readings.times_ms[rows.source], np.int64)
    return RowBatch(
        asset_ids=rows.asset_ids,
        bounds=rows.bounds,
        owner=rows.owner,
        source=rows.source,
        window=rows.window,
        times_ms=times_ms,
        arrived_ms=times_ms if readings.arrived_ms is None else np.asarray(readings.arrived_ms[rows.window], np.int64),
        live=readings.arrived_ms is not None,
        history=np.zeros(len(times_ms), bool)
        if readings.history is None
        else np.asarray(readings.history[rows.window], bool),
        values=rows.values,
    )


def _move_to_columns(values: Floats, group: Integers, counts: Integers, columns: dict[int, tuple[int, ...]]) -> None:
    """Move the values of unusual windows, which `_unpack` left in their own order, to their asset's columns."""
    rows_by_columns = defaultdict(list)
    for window, count, end in zip(group.tolist(), counts.tolist(), counts.cumsum().tolist(), strict=True):
        if window in columns:
            rows_by_columns[columns[window]].append(np.arange(end - count, end))
    for targets, ranges in rows_by_columns.items():
        rows = np.concatenate(ranges)
        given = values[rows, : len(targets)]
        values[rows] = np.nan
        if min(targets) >= 0:
            values[rows[:, None], targets] = given
            continue
        to = np.array(targets)
        values[rows[:, None], to[to >= 0]] = given[:, to >= 0]
        twice = rows[:, None], ~to[to < 0]  # the old name counts only where the new one has no value
        values[twice] = np.where(np.isnan(values[twice]), given[:, to < 0], values[twice])


@compiled
def _unpack(flat_values: Floats, windows: WindowTable, group: Integers, width: int) -> UnpackedRows:
    """Copy the rows of a group of windows out of the readings' flat array."""
    _, counts, widths = windows
    first_rows = np.zeros(len(counts), np.int64)
    first_values = np.zeros(len(counts), np.int64)
    for each in range(1, len(counts)):
        first_rows[each] = first_rows[each - 1] + counts[each - 1]
        first_values[each] = first_values[each - 1] + counts[each - 1] * widths[each - 1]

    total = 0
    for each in group:
        total += counts[each]
    asset_ids = np.zeros(len(group), np.int64)
    bounds = np.zeros(len(group) + 1, np.int64)
    owner = np.empty(total, np.int64)
    source = np.empty(total, np.int64)
    window = np.empty(total, np.int64)
    values = np.empty((total, width))
    row = assets = 0
    for each in group:
        if not assets or asset_ids[assets - 1] != windows.asset_ids[each]:
            asset_ids[assets] = windows.asset_ids[each]
            assets += 1
        for within in range(counts[each]):
            owner[row] = assets - 1
            source[row] = first_rows[each] + within
            window[row] = each
            start = first_values[each] + within * widths[each]
            for column in range(width):
                value = flat_values[start + column] if column < widths[each] else np.nan
                values[row, column] = value if abs(value) <= LARGEST else np.nan
            row += 1
        bounds[assets] = row
    return UnpackedRows(asset_ids[:assets], bounds[: assets + 1], owner, source, window, values)
