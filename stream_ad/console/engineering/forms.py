"""Describes an asset's settings for the page, whose forms are made from the settings' own types and help texts."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, Field

from stream_ad.console.engineering.in_force import DEFAULTS, SettingsInForce, SettingSource
from stream_ad.settings.changes import LEARNT_WITH, NEED_A_RESTART
from stream_ad.settings.key_paths import KeyPath
from stream_ad.settings.monitor import FITTING_SETTINGS, MonitorSettings
from stream_ad.settings.plant_facts import PLANT_FACTS
from stream_ad.settings.sensors import SensorSettings
from stream_ad.storage.store import SensorDescription

FieldKind = Literal["switch", "number", "text", "choice", "list", "range"]

_IN_THE_CONFIGURATION = "It loads code or a file, so it changes only in the configuration."
_TIED_TO_DEPLOYED = "The deployed model was trained with it. Retrain to change it."
_TIED_TO_FROZEN = "It would replace the frozen model. Set frozen to off first, or retrain."


class FormField(BaseModel):
    """How one key is typed."""

    path: KeyPath = Field(description="Within `[monitor]`, or within a sensor's table.")
    help: str
    kind: FieldKind
    choices: tuple[str, ...] = ()


class ShownSetting(FormField):
    """One key of `[monitor]`, as it holds for an asset."""

    value: Any = Field(description="Null if it is unset.")
    is_default: bool
    source: SettingSource
    table: str = Field(description="Of the configuration, if that is the source.")
    locked: str = Field(description="Why it cannot be changed while the asset runs; empty if it can.")
    restarts_learning: bool
    for_training: bool = Field(description="A retrained model can be given another value.")


class ShownSensor(BaseModel):
    """What is set for one sensor, by key. Keys that are unset are left out."""

    name: str
    values: dict[str, Any]
    sources: dict[str, SettingSource]


class LiveChange(BaseModel):
    """A key that was changed while the asset ran."""

    path: KeyPath
    value: Any
    otherwise: Any = Field(description="What holds once the change is taken back.")
    locked: str = Field(description="Why it cannot be taken back; empty if it can.")
    restarts_learning: bool = Field(description="Taking it back does.")


def shown_settings(in_force: SettingsInForce) -> list[ShownSetting]:
    """Every key but the sensors', in the order of the settings' page."""
    shown = []
    for field in _monitor_fields():
        path = field.path
        value, source = in_force.value(path), in_force.source(path)
        shown.append(
            ShownSetting(
                **vars(field),
                value=value,
                is_default=value == DEFAULTS.get(path),
                source=source,
                table=in_force.table(path) if source == "configuration" else "",
                locked=_why_locked(in_force, path),
                restarts_learning=path[0] in FITTING_SETTINGS,
                for_training=path[0] not in (*NEED_A_RESTART, *PLANT_FACTS),
            )
        )
    return shown


def shown_sensors(
    in_force: SettingsInForce, names: Iterable[str], stored: Mapping[str, SensorDescription]
) -> list[ShownSensor]:
    """A unit that no setting gives is the one that the producer has stated, as it is `stored`."""
    shown = []
    for name in names:
        values = in_force.settings.sensor(name).model_dump(mode="json", exclude_none=True)
        sources = {key: in_force.source(("sensors", name, key)) for key in values}
        if "unit" not in values and name in stored and stored[name].unit:
            values["unit"], sources["unit"] = stored[name].unit, "producer"
        shown.append(ShownSensor(name=name, values=values, sources=sources))
    return shown


def live_changes(in_force: SettingsInForce) -> list[LiveChange]:
    changes = []
    for path in in_force.live:
        value, otherwise = in_force.value(path), in_force.value_without_changes(path)
        differs = value != otherwise
        changes.append(
            LiveChange(
                path=path,
                value=value,
                otherwise=otherwise,
                locked=_why_locked(in_force, path) if differs else "",
                restarts_learning=differs and path[0] in FITTING_SETTINGS,
            )
        )
    return changes


@cache
def sensor_fields() -> list[FormField]:
    return list(_fields_of(SensorSettings.model_json_schema(), {}))


@cache
def _monitor_fields() -> list[FormField]:
    schema = MonitorSettings.model_json_schema()
    del schema["properties"]["sensors"]
    return list(_fields_of(schema, schema["$defs"]))


def _why_locked(in_force: SettingsInForce, path: KeyPath) -> str:
    key = path[0]
    if key in NEED_A_RESTART:
        return _IN_THE_CONFIGURATION
    if in_force.commissioning.model:
        return _TIED_TO_DEPLOYED if key in LEARNT_WITH else ""
    return _TIED_TO_FROZEN if in_force.commissioning.frozen and key in FITTING_SETTINGS else ""


def _fields_of(table: dict[str, Any], tables: dict[str, Any], within: KeyPath = ()) -> Iterator[FormField]:
    """The fields in a table's JSON schema, and in those of the `tables` that it holds."""
    for key, schema in table["properties"].items():
        path = (*within, key)
        if "$ref" in schema:
            yield from _fields_of(tables[schema["$ref"].rpartition("/")[2]], tables, path)
        else:
            yield FormField(path=path, help=schema["description"], kind=_kind(schema), choices=schema.get("enum", ()))


def _kind(schema: dict[str, Any]) -> FieldKind:
    """A `number` may be typed as text too, such as `inf` or `60d`."""
    first = schema.get("anyOf", [schema])[0]
    if "enum" in first:
        return "choice"
    if first["type"] == "array":
        return "range" if first.get("maxItems") == 2 else "list"
    kinds: dict[str, FieldKind] = {"boolean": "switch", "integer": "number", "number": "number", "string": "text"}
    return kinds[first["type"]]
