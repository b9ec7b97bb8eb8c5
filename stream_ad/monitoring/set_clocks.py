"""Takes an asset over to a clock that has been set, or back from a row that was wrongly dated ahead.

All that it remembers by the former clock is dated anew, so the later stages never see time run backward.
"""

from collections.abc import Iterator

import numpy as np

from stream_ad.monitoring.cohorts import resuming
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.row_batch import select
from stream_ad.monitoring.input.screening import Happening, Screened

_BREAKS = (Happening.clock_set, Happening.stray)


def by_clock(screened: Screened) -> Iterator[Screened]:
    """The batch in parts, in each of which an asset's clock changes at its first row or not at all."""
    batch, heard, events = screened
    breaks = [event.row for event in events if event.happening in _BREAKS]
    if not breaks:
        yield screened
        return
    breaks_before = np.searchsorted(breaks, batch.bounds[:-1])  # [asset]: those of the assets before it
    part_of_row = np.searchsorted(breaks, np.arange(len(batch.owner)), "right") - breaks_before[batch.owner]
    order = part_of_row.argsort(kind="stable")
    events_by_part: dict[int, list[int]] = {}
    for place, event in enumerate(events):
        events_by_part.setdefault(int(part_of_row[event.row]), []).append(place)

    for rows in np.split(order, np.flatnonzero(np.diff(part_of_row[order])) + 1):
        part = batch.take(rows)
        status = heard.status[rows]
        ignored = heard.ignored[np.unique(batch.owner[rows])]
        own = [events[place] for place in events_by_part.get(int(part_of_row[rows[0]]), ())]
        yield Screened(
            part,
            select(part, (status == 0).nonzero()[0], status, heard.values[rows], ignored),
            [event._replace(row=int(rows.searchsorted(event.row))) for event in own],
        )


def follow_clocks(fleet: Fleet, screened: Screened) -> None:
    """Prepare the assets whose clock changes at their first row in a part."""
    batch = screened.batch
    for row, happening, first, second in screened.events:
        asset_id = int(batch.asset_ids[batch.owner[row]])
        if happening == Happening.clock_set:
            _shift(fleet, asset_id, shift_ms=first)
            if first < 0:
                with fleet.alarms.editing(asset_id) as alarms:
                    alarms.follow_earlier_clock(int(batch.arrived_ms[row]) if batch.live else None)
        elif happening == Happening.stray:
            _recall_stray(fleet, asset_id, stray_ms=first, true_ms=second)


def _shift(fleet: Fleet, asset_id: int, shift_ms: int) -> None:
    for instants_ms in (fleet.stops.settled_ms, fleet.stops.margin_ms):
        instants_ms[asset_id] += shift_ms if instants_ms[asset_id] else 0
    if warm_up := fleet.warm_ups.get(asset_id):
        warm_up.times_ms = warm_up.times_ms + shift_ms
    fleet.presence.shift_times(asset_id, shift_ms)
    if place := fleet.models.find(asset_id):
        resuming.shift_times(*place, shift_ms)


def _recall_stray(fleet: Fleet, asset_id: int, stray_ms: int, true_ms: int) -> None:
    stops = fleet.stops
    stops.margin_ms[asset_id] = min(stops.margin_ms[asset_id], true_ms)
    stops.settled_ms[asset_id] = min(stops.settled_ms[asset_id], true_ms + stops.settle_ms[asset_id])
    if warm_up := fleet.warm_ups.get(asset_id):
        warm_up.times_ms = np.minimum(warm_up.times_ms, true_ms)
    if place := fleet.models.find(asset_id):
        resuming.recall_stray(*place, stray_ms, true_ms)
