"""Changes an asset's settings while it runs. The effect is that of a restart with them in the configuration."""

import json

from stream_ad.alarms.commands import Command
from stream_ad.conditions import Condition
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.cohorts.placement import ModelPlace
from stream_ad.monitoring.cohorts.saved_model import save_model
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.absent_sensors import advice_on_absent
from stream_ad.monitoring.learning.warm_up import WarmUp
from stream_ad.monitoring.orders import Orders
from stream_ad.settings.changes import LEARNS_AGAIN, LEARNT_WITH, Changes, check_changes, with_changes
from stream_ad.settings.key_paths import KeyPath, flattened
from stream_ad.settings.monitor import FITTING_SETTINGS, MonitorSettings
from stream_ad.settings.sensor_names import is_named
from stream_ad.settings.states import is_state
from stream_ad.wording import listed

NOTED_CHANGES = 8


def check_configuration(fleet: Fleet, command: Command) -> Orders:
    """An asset's orders as a command would leave them, or a `StreamAdError` that says why it cannot."""
    asked = command.settings or {}
    check_changes(asked)
    asset_id = fleet.assets.ids.get(command.asset)
    before = Orders() if asset_id is None else fleet.orders.of(asset_id)
    orders = before.model_copy(update={"changes": with_changes(before.changes, asked)})
    check_changes(orders.changes)
    settings = orders.settings(fleet.assets.configuration.for_asset(command.asset))
    if asset_id is None:
        return orders

    if command.pattern is None and (slip := unknown_sensor(asked, settings, fleet.assets.sensors[asset_id])):
        raise StreamAdError(slip)
    if place := fleet.models.find(asset_id):
        _check_model_stays(place, bool(orders.model), fleet.assets.settings[asset_id], settings)
    return orders


def _check_model_stays(place: ModelPlace, deployed: bool, before: MonitorSettings, after: MonitorSettings) -> None:
    """A deployed or frozen model is not to be replaced by one that the asset learns."""
    tied = LEARNT_WITH if deployed else FITTING_SETTINGS if after.frozen else ()
    if needs_a_fit := [key for key in tied if getattr(after, key) != getattr(before, key)]:
        which = "deployed" if deployed else "frozen"
        raise StreamAdError(f"{listed(needs_a_fit)} would replace the {which} model; train and deploy another instead")
    if after.frozen and not before.frozen and place.cohort.is_taking_on(place.slot):
        raise StreamAdError("its model is taking on a change or being learnt again; freeze it after that, or undo that")


def configure(fleet: Fleet, asset_id: int, orders: Orders, asked: Changes) -> str:
    """Have an asset follow orders that are checked. Returns the journal's note."""
    before = fleet.assets.settings[asset_id]
    place = fleet.models.find(asset_id)
    model = save_model(*place) if place else None
    fleet.follow_orders(asset_id, orders)
    settings = fleet.assets.settings[asset_id]

    paths = list(flattened(asked))
    remarks = [_change_in_words(path, before, settings) for path in paths[:NOTED_CHANGES]]
    if len(paths) > NOTED_CHANGES:
        remarks.append(f"{len(paths) - NOTED_CHANGES:,} more keys are changed")
    if slip := unknown_sensor(asked, settings, fleet.assets.sensors[asset_id]):
        remarks.append(f"but {slip}")
    if model is None:
        return "; ".join(remarks)

    cohort, slot = fleet.install(asset_id, model)
    if fleet.outdated(asset_id, model.spec) and not model.spec.borrowed:
        warm_up = fleet.warm_ups[asset_id] = fleet.warm_ups.get(asset_id) or WarmUp()
        warm_up.required = True
        remarks.append(f"{LEARNS_AGAIN} from {settings.warmup_in_words}, and the present one watches until then")
    elif not (model.spec.borrowed or cohort.cover.awaits_model[slot]) and (
        settings.frozen or any(getattr(before, key) != getattr(settings, key) for key in FITTING_SETTINGS)
    ):
        fleet.warm_ups[asset_id] = None  # no successor is wanted any more
    return "; ".join(remarks)


def unknown_sensor(asked: Changes, settings: MonitorSettings, reported: tuple[str, ...]) -> str | None:
    """In words, the first name that matches none. That refuses a change for one asset, and is noted for a class."""
    if not reported:
        return None
    given = [path for path, value in flattened(asked).items() if value is not None]
    set_for = [path[1] for path in given if path[0] == "sensors" and path[1:]]
    names = [*set_for, *(asked.get("inputs") or ()), *(asked.get("angles") or ())]
    if asked.get("off_when") and settings.off_when:
        # A state is no sensor until a setting names it.
        names += [name for name in Condition.parse(settings.off_when).sensors if not is_state(name, settings)]
    for name in dict.fromkeys(names):
        if not any(is_named(sensor, [name]) for sensor in reported):
            return f"the asset has no sensor {name!r}{advice_on_absent(name, reported)}"
    return None


def _change_in_words(path: KeyPath, before: MonitorSettings, after: MonitorSettings) -> str:
    """Such as `sensors.oil.high is now 90, and was 95`."""
    new, old = _value_in_words(after, path), _value_in_words(before, path)
    return f"{'.'.join(path)} stays {new}" if new == old else f"{'.'.join(path)} is now {new}, and was {old}"


def _value_in_words(settings: MonitorSettings, path: KeyPath) -> str:
    value = json.loads(settings.model_dump_json(include={path[0]}, exclude_none=True))
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return "unset" if value is None else json.dumps(value, ensure_ascii=False).removesuffix(".0")
