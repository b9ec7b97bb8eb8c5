"""The notice `missing_sensor`: which of an asset's sensors give no values while others do, and how grave that is."""

import numpy as np

from stream_ad.alarms.findings import Finding, FindingEvent
from stream_ad.alarms.records import Deviation, Explanation, LostCover, Priority
from stream_ad.alarms.sentences import worded
from stream_ad.arrays import Flags
from stream_ad.conditions import Condition
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.presence import ACCEPTED, LEAST_MS, MISSING, OVERDUE, PRESENT, Records, is_missing
from stream_ad.monitoring.sensors.likely_renames import MOST_NAMED, likely_renames, newcomers
from stream_ad.texts import without_codes

MEDIUM_SHARE, HIGH_SHARE = 1 / 4, 2 / 3  # of an asset's sensors, from which the notice has that priority
NAMED_NEW = 3


def missing_finding(fleet: Fleet, asset_id: int) -> Finding | None:
    """What the notice is to say now, with the sensors that have just gone missing. None if it is not needed."""
    records = fleet.presence.of(asset_id)
    overdue = records["state"] == OVERDUE
    known = is_missing(records)
    records["state"][overdue] = MISSING
    missing = known | overdue
    stood = bool(fleet.presence.notice_stands[asset_id])
    fleet.presence.notice_stands[asset_id] = missing.any()
    if not missing.any():
        fleet.before_loss[asset_id] = None
        return Finding("missing_sensor", "cleared") if stood else None

    event: FindingEvent = "updated" if stood else "raised"
    if stood and _is_another_loss(records, overdue, known):
        event = "sensor_joined"
    explanation = _explanation(fleet, asset_id, missing)
    assert explanation.lost_cover
    return Finding("missing_sensor", event, _priority(fleet, asset_id, missing, explanation.lost_cover), explanation)


def accept_gaps(fleet: Fleet, asset_id: int) -> None:
    """Let the missing sensors be empty until they come back. Those that come and go may go on doing so."""
    records = fleet.presence.of(asset_id)
    missing = is_missing(records)
    reporting = missing & (records["gap"] == 0)
    for field in ("habit", "longest"):
        records[field][reporting] = np.maximum(records[field], records["reported_gap"])[reporting]
    records["state"][missing] = np.where(reporting, PRESENT, ACCEPTED)[missing]
    records["steady_rows"][missing] = 0
    missing_finding(fleet, asset_id)


def forget_gap(fleet: Fleet, asset_id: int, sensor: str) -> None:
    """An ignored sensor is not missing. Its gap is counted anew once it is watched again."""
    records, column = fleet.presence.of(asset_id), fleet.assets.sensors[asset_id].index(sensor)
    records["state"][column] = PRESENT
    records["gap"][column] = records["steady_rows"][column] = 0


def _is_another_loss(records: Records, overdue: Flags, known: Flags) -> bool:
    """A slow sensor that went with the others is only found later, and need not call again."""
    if not (overdue.any() and known.any()):
        return bool(overdue.any())
    return bool(records["since_ms"][overdue].max() > records["since_ms"][known].max() + LEAST_MS)


def _explanation(fleet: Fleet, asset_id: int, missing: Flags) -> Explanation:
    records, names = fleet.presence.of(asset_id), fleet.assets.sensors[asset_id]
    successors = likely_renames(fleet, asset_id)
    sensors = []
    for column in np.flatnonzero(missing)[:MOST_NAMED].tolist():
        last = float(np.nan_to_num(without_codes(records["last"][column])))
        new_name = names[successors[column]] if column in successors else ""
        sensors.append(Deviation(sensor=names[column], actual=last, expected=last, likely_new_name=new_name))

    onset_ms = int(records["since_ms"][missing].min())
    new = newcomers(records, onset_ms)
    is_counted = records["watched"] if records["watched"].any() else records["values"] > 0
    lost_cover = LostCover(
        missing=int(missing.sum()),
        of=int((missing | (is_counted & ~new)).sum()),
        new=tuple(names[column] for column in np.flatnonzero(new)[:NAMED_NEW]),
        unlike=tuple(names[column] for column in np.flatnonzero(new & records["doubted"])[:NAMED_NEW]),
    )
    return worded("missing_sensor", Explanation(onset_ms=onset_ms, sensors=tuple(sensors), lost_cover=lost_cover))


def _priority(fleet: Fleet, asset_id: int, missing: Flags, lost: LostCover) -> Priority:
    """By the share that is missing. A plain limit that goes unchecked, or a stop that goes unseen, is never low."""
    if lost.missing >= HIGH_SHARE * lost.of:
        return "high"
    if lost.missing >= MEDIUM_SHARE * lost.of or lost.unlike:
        return "medium"
    names = {fleet.assets.sensors[asset_id][column] for column in np.flatnonzero(missing)}
    described = fleet.described.of(fleet.assets, asset_id)
    has_limits = {name for name, each in described.items() if each.high is not None or each.low is not None}
    off_when = fleet.assets.settings[asset_id].off_when
    tell_of_stops = Condition.parse(off_when).sensors if off_when else ()
    return "medium" if names & {*has_limits, *tell_of_stops} else "low"
