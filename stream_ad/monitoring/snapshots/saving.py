"""Writes a snapshot. It holds no trace of cohorts or padding, so any Monitor can take any of its assets."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from stream_ad.monitoring.cohorts.design import ModelSpec
from stream_ad.monitoring.cohorts.placement import ModelPlace
from stream_ad.monitoring.cohorts.saved_model import SavedModel
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.snapshots.entries import WAITING_PART, WARM_UP_PART, AssetEntry, ModelEntry, StackPlace
from stream_ad.state import parts
from stream_ad.state.parts import Part
from stream_ad.state.snapshot_file import SavedPart, SnapshotContents, Stack, pack, stack_of_one


def save_snapshot(fleet: Fleet, asset_ids: Sequence[int]) -> bytes:
    """The snapshot of these assets. Models of the same spec share a stack, which keeps the arrays few."""
    stacks = [_stack(fleet.saved_parts, asset_ids)]

    def add_alone(own_parts: Stack) -> StackPlace:
        stacks.append(stack_of_one(own_parts))
        return StackPlace(len(stacks) - 1, 0)

    def add_model(model: SavedModel | None) -> ModelEntry | None:
        return ModelEntry.of(model.spec, model.statistics, add_alone(model.parts)) if model else None

    entries = {}
    alike: dict[ModelSpec, dict[int, ModelPlace]] = defaultdict(dict)
    for position, asset_id in enumerate(asset_ids):
        alarms, sensors = fleet.alarms.of(asset_id), fleet.assets.sensors[asset_id]
        entries[asset_id] = entry = AssetEntry(alarms=alarms, sensors=sensors, at=StackPlace(0, position))
        entry.units = fleet.described.stated_units(asset_id)
        entry.states = fleet.named_states.saved(asset_id)
        entry.breaches = fleet.plain_limits.get(asset_id)
        if waiting := fleet.waiting_rows.get(asset_id):
            own = waiting._replace(values=waiting.values[:, : len(sensors)])
            entry.waiting_at = add_alone({WAITING_PART: SavedPart(1, own._asdict())})
        if warm_up := fleet.warm_ups.get(asset_id):
            gathered = {"times_ms": warm_up.times_ms[: warm_up.rows], "values": warm_up.values[: warm_up.rows]}
            entry.warm_up_at = add_alone({WARM_UP_PART: SavedPart(1, gathered)})
            entry.warm_up_wanted = warm_up.required
            entry.warm_up_left_out = warm_up.left_out
            entry.warm_up_calm_rows = warm_up.calm_rows
        entry.before_accept = add_model(fleet.before_accept.get(asset_id))
        entry.orders = fleet.orders.get(asset_id)
        entry.undated = bool(fleet.orders.undated[asset_id])
        entry.presence = fleet.presence.save(asset_id)
        entry.stuck_left_out = fleet.stuck_left_out.get(asset_id)
        entry.before_loss = add_model(fleet.before_loss.get(asset_id))
        if before := fleet.before_deployment.get(asset_id):
            entry.orders_before_deployment = before.orders
            entry.model_before_deployment = add_model(before.model)
        if place := fleet.models.find(asset_id):
            alike[place.member.spec][asset_id] = place

    for spec, places in alike.items():
        cohort = next(iter(places.values())).cohort
        for position, asset_id in enumerate(places):
            at = StackPlace(len(stacks), position)
            entries[asset_id].model = ModelEntry.of(spec, cohort.ensemble.statistic_counts, at)
        stacks.append(_stack(cohort.parts, [place.slot for place in places.values()], spec.sensors))
    return pack(SnapshotContents([entry.model_dump(mode="json") for entry in entries.values()], stacks))


def _stack(named_parts: Mapping[str, Part], slots: Sequence[int], sensors: int | None = None) -> Stack:
    return {name: SavedPart(part.version, parts.export(part, slots, sensors)) for name, part in named_parts.items()}
