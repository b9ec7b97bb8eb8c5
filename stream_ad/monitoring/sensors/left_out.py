"""Sensors that were stuck when a new model was learnt, which left them out. They stay on the notice until they move."""

from collections.abc import Iterable

import numpy as np

from stream_ad.alarms.findings import Finding, FindingEvent
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.alarms.sentences import worded
from stream_ad.arrays import Floats
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.row_batch import RowBatch


def without_stuck_values(fleet: Fleet, asset_id: int, values: Floats) -> Floats:
    """An asset's `[row, sensor]`, with those missing that only repeat the value at which a sensor is stuck."""
    left_out = fleet.stuck_left_out.get(asset_id)
    if left_out is None:
        return values
    stuck_at = np.full(values.shape[1], np.nan)
    stuck_at[_columns(fleet, asset_id)] = list(left_out.values())
    return np.where(values == stuck_at, np.nan, values)


def follow_left_out(fleet: Fleet, asset_id: int, values: Floats) -> tuple[int, Finding | None]:
    """Release the sensors that move on the first of an asset's `[row, sensor]`.

    Returns how many rows pass before another moves, and the news of that first row.
    """
    left_out = fleet.stuck_left_out[asset_id]
    moves = ~np.isnan(without_stuck_values(fleet, asset_id, values)[:, _columns(fleet, asset_id)])
    later_moves = np.flatnonzero(moves[:, ~moves[0]].any(1))
    rows = int(later_moves[0]) if len(later_moves) else len(values)
    if not moves[0].any():
        return rows, None
    release(fleet, asset_id, [name for name, moved in zip(left_out, moves[0], strict=True) if moved])
    return rows, _finding(fleet, asset_id, "updated", _stuck_in_the_model(fleet, asset_id))


def with_left_out(fleet: Fleet, batch: RowBatch, row: int, finding: Finding) -> Finding:
    """A model's finding at a row. One on stuck sensors also gets those that the model has left out."""
    if finding.kind != "stuck_sensor":
        return finding
    asset_id = int(batch.asset_ids[batch.owner[row]])
    if fleet.stuck_left_out.get(asset_id) is None:
        return finding
    event: FindingEvent = "sensor_joined" if finding.event in ("raised", "sensor_joined") else "updated"
    return _finding(fleet, asset_id, event, finding.explanation.sensors, finding.explanation.onset_ms)


def release(fleet: Fleet, asset_id: int, sensors: Iterable[str]) -> None:
    """Take these sensors for sound, so that a new model may learn them."""
    released = set(sensors)
    left_out = fleet.stuck_left_out.get(asset_id) or {}
    fleet.stuck_left_out[asset_id] = {name: value for name, value in left_out.items() if name not in released} or None


def _columns(fleet: Fleet, asset_id: int) -> list[int]:
    return [fleet.assets.sensors[asset_id].index(name) for name in fleet.stuck_left_out[asset_id]]


def _stuck_in_the_model(fleet: Fleet, asset_id: int) -> tuple[Deviation, ...]:
    place = fleet.models.find(asset_id)
    if place is None:
        return ()
    instruments = place.cohort.instruments
    stuck = np.flatnonzero(instruments.stuck[place.slot]).tolist()
    return tuple(_held(place.member.sensors[sensor], instruments.last[place.slot, sensor]) for sensor in stuck)


def _finding(
    fleet: Fleet, asset_id: int, event: FindingEvent, in_the_model: tuple[Deviation, ...], onset_ms: int | None = None
) -> Finding:
    left_out = fleet.stuck_left_out.get(asset_id) or {}
    sensors = (*in_the_model, *(_held(name, value) for name, value in left_out.items()))
    if not sensors:
        return Finding("stuck_sensor", "cleared")
    return Finding(
        "stuck_sensor", event, "low", worded("stuck_sensor", Explanation(onset_ms=onset_ms, sensors=sensors))
    )


def _held(sensor: str, value: float) -> Deviation:
    return Deviation(sensor=sensor, actual=value, expected=value)
