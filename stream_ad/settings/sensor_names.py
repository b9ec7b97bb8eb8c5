"""How a setting names sensors: exactly, or by pattern."""

from collections.abc import Sequence
from fnmatch import fnmatchcase


def is_named(sensor: str, patterns: Sequence[str]) -> bool:
    """Whether a setting names a sensor. The exact name counts too, since one such as `flow[1]` is no pattern."""
    return any(sensor == pattern or fnmatchcase(sensor, pattern) for pattern in patterns)
