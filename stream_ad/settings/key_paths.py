"""Nested tables of settings as flat ones, in which a key is a path such as `("sensors", "oil_temp", "high")`."""

from collections.abc import Mapping
from typing import Any

KeyPath = tuple[str, ...]


def flattened(table: Mapping[str, Any], within: KeyPath = ()) -> dict[KeyPath, Any]:
    """Each value that is not itself a table, by its path."""
    flat: dict[KeyPath, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= flattened(value, (*within, key))
        else:
            flat[*within, key] = value
    return flat


def nested(flat: Mapping[KeyPath, Any]) -> dict[str, Any]:
    """The reverse of `flattened`. No path may lie within another."""
    root: dict[str, Any] = {}
    for (*tables, key), value in flat.items():
        table = root
        for name in tables:
            table = table.setdefault(name, {})
        table[key] = value
    return root


def lies_within(path: KeyPath, outer: KeyPath) -> bool:
    """Whether `outer` is the same key, or a table that holds it."""
    return path[: len(outer)] == outer
