"""Lays a tag list under a configuration, whose own keys win."""

import glob
import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

from stream_ad.errors import StreamAdError
from stream_ad.recordings.tag_list.reading import ListedTag, TagList, check_keys, read_tag_list
from stream_ad.settings import Settings
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensor_names import is_named
from stream_ad.settings.sensors import SensorSettings
from stream_ad.wording import listed

log = logging.getLogger(__name__)

_SensorTables = dict[str, dict[str, Any]]  # by a sensor's name or a pattern: keys of `SensorSettings`


def named_tag_list(settings: Settings, config: Path | None = None) -> TagList:
    """The list that `recording.tag_list` names. It is looked for beside `config`, and then in the working folder."""
    name = settings.recording.tag_list or ""
    places = dict.fromkeys([config.parent / name, Path(name)] if config else [Path(name)])
    path = next((path for path in places if path.is_file()), None)
    if path is None:
        raise StreamAdError(f"recording.tag_list: there is no file {' or '.join(map(str, places))}")
    return read_tag_list(path, settings.recording.decimal_mark)


def with_tag_list(settings: Settings, tag_list: TagList) -> Settings:
    """The settings with the list's tags in `monitor.sensors`, or in `assets.NAME.sensors` if it names their asset.

    `recording.tag_list` becomes the path at which the list was found.
    """
    if ambiguous := tag_list.columns.ambiguous:
        log.warning(
            "%s: left out %s, which may be limits or a valid range; call them low and high, or valid min and valid max",
            tag_list.path,
            listed(ambiguous),
        )
    _check_together(settings, tag_list)
    by_asset: dict[str | None, list[ListedTag]] = defaultdict(list)
    for tag in tag_list.tags:
        by_asset[tag.asset].append(tag)

    general = _unset_keys(by_asset.pop(None, []), settings.monitor)
    own = {name: table.model_dump(exclude_none=True) for name, table in settings.monitor.sensors.items()}
    sensors = {name: SensorSettings(**keys) for name, keys in _laid_under(own, general).items()}
    assets = {pattern: _with_patterns_spelt_out(override, general) for pattern, override in settings.assets.items()}
    for asset, tags in by_asset.items():
        assert asset is not None
        override = assets.get(glob.escape(asset), {})
        tables = _laid_under(override.get("sensors", {}), _unset_keys(tags, settings.for_asset(asset)))
        assets[glob.escape(asset)] = override | {"sensors": tables}

    monitor = settings.monitor.model_copy(update={"sensors": sensors})
    recording = settings.recording.model_copy(update={"tag_list": str(tag_list.path)})
    return settings.model_copy(update={"monitor": monitor, "assets": assets, "recording": recording})


def _unset_keys(tags: list[ListedTag], configured: MonitorSettings) -> _SensorTables:
    """By tag: those of its listed keys that the configuration does not set for it, by name or by pattern."""
    tables = {}
    for tag in tags:
        own = configured.sensor(tag.tag)
        tables[tag.tag] = {key: value for key, value in tag.keys.items() if getattr(own, key) is None}
    return tables


def _laid_under(configured: _SensorTables, by_tag: _SensorTables) -> _SensorTables:
    """Both in one table. A tag such as `flow[1]` is escaped, since it would otherwise match `flow1` too."""
    tables = dict(configured)
    for tag, keys in by_tag.items():
        if keys:
            tables[glob.escape(tag)] = keys | tables.get(glob.escape(tag), {})
    return tables


def _with_patterns_spelt_out(override: dict[str, Any], general: _SensorTables) -> dict[str, Any]:
    """An `[assets]` table that also names each listed tag that it overrides by pattern.

    An exact name wins over every pattern, so the list would otherwise win over the configuration.
    """
    by_tag: _SensorTables = defaultdict(dict)
    for pattern, keys in override.get("sensors", {}).items():
        for tag in general:
            if is_named(tag, [pattern]):
                by_tag[tag] |= {key: value for key, value in keys.items() if key in general[tag]}
    return override | {"sensors": _laid_under(override["sensors"], by_tag)} if by_tag else override


def _check_together(settings: Settings, tag_list: TagList) -> None:
    """Raise if a tag's limits cross once those from the list and from the configuration are put together."""
    general = {tag.tag: tag.keys for tag in tag_list.tags if tag.asset is None}
    configured = {asset: settings.for_asset(asset) for asset in {tag.asset for tag in tag_list.tags} if asset}
    overrides = [table for override in settings.assets.values() for table in override.get("sensors", {}).items()]
    for tag in tag_list.tags:
        own = configured.get(tag.asset or "", settings.monitor).sensor(tag.tag).model_dump(exclude_none=True)
        place = f"{tag_list.path}: line {tag.line}: {tag.tag!r}, with the limit that is set for it elsewhere"
        check_keys(general.get(tag.tag, {}) | tag.keys | own, place)
        for pattern, keys in overrides if tag.asset is None else ():
            if is_named(tag.tag, [pattern]):
                check_keys(tag.keys | own | keys, place)
