"""Sensors' descriptions in a message of scores. Assets that are described alike share one table of them."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, cast

from typing_extensions import TypedDict

from stream_ad.settings.sensors import SensorSettings


class SentDescription(TypedDict, total=False):
    """The keys of `SensorSettings` that are set. Their bounds are not checked again: no label may cost a score."""

    description: str
    unit: str
    high: float
    low: float
    valid: tuple[float, float]
    least_change: float


DescriptionTable = dict[str, SentDescription]  # by sensor
Described = Mapping[str, Mapping[str, SensorSettings]]  # by asset, and by sensor


def pack(described: Described, assets: Sequence[str]) -> tuple[list[DescriptionTable], list[int]]:
    """The distinct tables of these assets, and each asset's index into them. An undescribed one has an empty table."""
    tables: list[DescriptionTable] = []
    index_by_content: dict[object, int] = {}
    index_by_identity: dict[int, int] = {}  # a fleet mostly shares one mapping, which is then read only once
    undescribed: Mapping[str, SensorSettings] = {}
    own_tables = [described.get(asset, undescribed) for asset in assets]
    for sensors in own_tables:
        if id(sensors) in index_by_identity:
            continue
        content = tuple((name, *vars(settings).values()) for name, settings in sensors.items())
        if content not in index_by_content:
            index_by_content[content] = len(tables)
            tables.append({name: _set_keys(settings) for name, settings in sensors.items()})
        index_by_identity[id(sensors)] = index_by_content[content]
    return tables, [index_by_identity[id(sensors)] for sensors in own_tables]


def unpack(tables: Sequence[DescriptionTable], indices: Sequence[int], assets: Sequence[str]) -> Described:
    """The inverse of `pack`. Indices that do not fit raise `IndexError` or `ValueError`."""
    if not tables:
        return {}
    shared = [{name: _settings(**keys) for name, keys in table.items()} for table in tables]
    return {asset: shared[index] for asset, index in zip(assets, indices, strict=True) if shared[index]}


def _set_keys(settings: SensorSettings) -> SentDescription:
    return cast(SentDescription, {key: value for key, value in vars(settings).items() if value is not None})


@lru_cache(maxsize=1 << 16)
def _settings(**keys: Any) -> SensorSettings:
    """Cached, since every message repeats the descriptions of the one before."""
    return SensorSettings.model_construct(**keys)
