"""Sensors' descriptions in a message of scores. Assets that are described alike share one table of them.

Every message repeats them. So a table travels as JSON text, which either end makes or reads once, and then looks up.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from stream_ad.settings.sensors import SensorSettings

Table = Mapping[str, SensorSettings]  # by sensor

_REMEMBERED_TABLES = 1 << 15  # more than a scorer has assets
_EMPTY = "{}"


class _SentSettings(TypedDict, total=False):
    """The keys of `SensorSettings` that are set. Their bounds are not checked again: no label may cost a score."""

    description: str
    unit: str
    high: float
    low: float
    valid: tuple[float, float]
    least_change: float


_WRITER = TypeAdapter(dict[str, SensorSettings])
_READER = TypeAdapter(dict[str, _SentSettings])

# By a table's `id`: what it held, since the id may by now be another's, and its text. Hashing a table would be slow.
_texts: dict[int, tuple[dict[str, SensorSettings], str]] = {}


def pack(described: Mapping[str, Table], assets: Sequence[str]) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """The distinct tables of these assets, and each asset's index into them. Both are empty if none is described."""
    if not described:
        return (), ()
    distinct: dict[str, int] = {}
    indices = tuple(distinct.setdefault(_text(described.get(asset)), len(distinct)) for asset in assets)
    return ((), ()) if list(distinct) == [_EMPTY] else (tuple(distinct), indices)


def unpack(texts: Sequence[str], indices: Sequence[int], assets: Sequence[str]) -> dict[str, Table]:
    """The inverse of `pack`. What is damaged raises `IndexError` or `ValueError`."""
    if not texts:
        return {}
    tables = [_table(text) for text in texts]
    return {asset: tables[index] for asset, index in zip(assets, indices, strict=True) if tables[index]}


def _text(table: Table | None) -> str:
    if not table:
        return _EMPTY
    content, text = _texts.get(id(table), (None, ""))
    if content != table:
        if len(_texts) >= _REMEMBERED_TABLES:
            _texts.clear()
        content = dict(table)
        text = _WRITER.dump_json(content, exclude_none=True).decode()
        _texts[id(table)] = content, text
    return text


@lru_cache(maxsize=_REMEMBERED_TABLES)
def _table(text: str) -> Table:
    return {name: SensorSettings.model_construct(**keys) for name, keys in _READER.validate_json(text).items()}
