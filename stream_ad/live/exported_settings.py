"""The live changes as `[assets."PATTERN"]` tables, which mean the same at the end of the configuration."""

import glob
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import tomlkit

from stream_ad.messages.snapshots import ClassChange
from stream_ad.settings import Settings
from stream_ad.settings.changes import Changes, as_json, changed, with_changes
from stream_ad.settings.key_paths import KeyPath, flattened, nested
from stream_ad.wording import listed


class ExportedSettings(NamedTuple):
    """The text of the tables, and what its reader should be told."""

    toml: str
    warnings: list[str]


def export_settings(
    settings: Settings, class_changes: Sequence[ClassChange], live: Mapping[str, Changes]
) -> ExportedSettings:
    """A table for each class, and then one for each asset that these would not leave as it is.

    `live` has every known asset's changes, those of its classes included.
    """
    classes = _class_tables(class_changes)
    wanted = {asset: _values(settings, asset, changes) for asset, changes in sorted(live.items())}
    warnings = _drop_what_cannot_be_taken_back(classes, wanted)

    with_classes = _with_tables(settings, classes)
    tables = dict(classes)
    for asset, values in wanted.items():
        given = _values(with_classes, asset, {})
        differing = {path: value for path, value in values.items() if given.get(path) != value}
        differing |= _own_changes(asset, live[asset], classes)
        if differing:
            name = glob.escape(asset)
            tables[name] = with_changes(tables.pop(name, {}), nested(differing))

    # TOML has each table once, so one that the configuration has already must bring that one's keys along.
    for pattern in [pattern for pattern in tables if pattern in settings.assets]:
        tables[pattern] = with_changes(settings.assets[pattern], tables[pattern])
        warnings.append(f'[assets."{pattern}"] is in the configuration too; remove it there, since this has its keys')
    return ExportedSettings(tomlkit.dumps({"assets": tables}) if tables else "", warnings)


def _class_tables(class_changes: Sequence[ClassChange]) -> dict[str, Changes]:
    """One table for each pattern, in the order of their latest changes."""
    tables: dict[str, Changes] = {}
    for change in class_changes:
        tables[change.pattern] = with_changes(tables.pop(change.pattern, {}), change.settings)
    return {pattern: table for pattern, table in tables.items() if table}


def _drop_what_cannot_be_taken_back(
    classes: dict[str, Changes], wanted: Mapping[str, Collection[KeyPath]]
) -> list[str]:
    """Take out of a class's table each key that one of its assets must lack, since TOML has no null. Says which."""
    warnings = []
    for pattern, table in list(classes.items()):
        members = [asset for asset in wanted if fnmatchcase(asset, pattern)]
        values = flattened(table)
        for path in list(values):
            if lacking := [asset for asset in members if path not in wanted[asset]]:
                del values[path]
                warnings.append(
                    f"{'.'.join(path)} is unset for {listed(lacking)}, so it is written for each other asset of "
                    f"{pattern!r}, and a new one will not get it from these tables"
                )
        if values:
            classes[pattern] = nested(values)
        else:
            del classes[pattern]
    return warnings


def _own_changes(asset: str, changes: Changes, classes: Mapping[str, Changes]) -> dict[KeyPath, Any]:
    """Those of an asset's changes that are not its classes'. They are written even if the configuration agrees."""
    of_classes: dict[KeyPath, Any] = {}
    for pattern, table in classes.items():
        if fnmatchcase(asset, pattern):
            of_classes |= flattened(table)
    return {path: value for path, value in flattened(changes).items() if of_classes.get(path) != value}


def _with_tables(settings: Settings, tables: Mapping[str, Changes]) -> Settings:
    """The configuration with these tables at its end, each merged with the one of its name that it replaces."""
    assets = dict(settings.assets)
    for pattern, table in tables.items():
        assets[pattern] = with_changes(assets.pop(pattern, {}), table)
    return settings.model_copy(update={"assets": assets})


def _values(settings: Settings, asset: str, changes: Changes) -> dict[KeyPath, Any]:
    """Every key that has a value for the asset."""
    return flattened(as_json(changed(settings.for_asset(asset), changes)))
