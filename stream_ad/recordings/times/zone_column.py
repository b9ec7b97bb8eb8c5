"""Finds a column that holds each row's zone, such as `tz_cd` or `UTC offset`, and reads a zone under such a name."""

import re
from functools import lru_cache

from stream_ad.recordings.table import Table
from stream_ad.zones.names import HOUR_MS, LARGEST_OFFSET_MS, MINUTE_MS, fixed_offset_ms
from stream_ad.zones.stated import StatedZone, read_zone, zone_within

ZONE_KEY = (
    r"(?:(?:data|device|logger|station|site|export|report|file)[ _]?)?"
    r"(?:(?:utc|gmt)[ _-]?offset|offset[ _](?:from|to)[ _](?:utc|gmt)"
    r"|(?:time[ _-]?zone|tz)(?:[ _-]?(?:offset|code|cd|name|id|abbreviation|setting))?"
    r"|zeitzone|fuseau horaire|zona horaria)"
    r"(?:[ _]?[(\[]?(?P<unit>h|hrs?|hours|min|minutes|s|sec|seconds|hh:mm)\b[)\]]?)?"
)
_COLUMN_NAME = re.compile(rf"(?:.*/)?{ZONE_KEY}(?: \([0-9]+\))?", re.IGNORECASE)
_UNITS_MS = {"h": HOUR_MS, "m": MINUTE_MS, "s": 1000}
_QUARTER_HOUR_MS = 15 * MINUTE_MS


def find_zone_columns(table: Table) -> list[int]:
    """The columns whose names and cells say that they hold zones. One named `Zone` is more often a room or a heater."""
    return [column for column, name in enumerate(table.names) if _holds_zones(name, table.sample[column])]


@lru_cache(maxsize=1024)
def zone_under_key(key: str, value: str) -> StatedZone | None:
    """The zone that stands under a name such as `Time zone`, where even a bare number may be one."""
    value = value.strip()
    is_number = re.fullmatch(r"[-+]?[0-9]+([.,][0-9]+)?", value) and not re.fullmatch(r"[-+][0-9]{2}[034][05]", value)
    if is_number:
        offset_ms = _number_as_offset_ms(key, float(value.replace(",", ".")))
        return None if offset_ms is None else StatedZone(value, offset_ms)
    if re.fullmatch(r"[0-9]{1,2}:[0-9]{2}(:00)?", value):
        offset_ms = fixed_offset_ms(f"+{value}")
        return None if offset_ms is None else StatedZone(value, offset_ms)
    return zone_within(value) or read_zone(value)


def _holds_zones(name: str, cells: list[str]) -> bool:
    if _COLUMN_NAME.fullmatch(name):
        is_zone = [zone_under_key(name, cell) is not None for cell in cells]
    elif re.fullmatch(r"(?i)(time[ _]?)?(offset|zone)|", name):
        is_zone = [_is_nothing_but_a_zone(cell) for cell in cells]
    else:
        return False
    return 2 * sum(is_zone) > len(is_zone)


def _is_nothing_but_a_zone(cell: str) -> bool:
    """Whether a cell is a zone even under no such name, as `EDT` and `-05:00` are, and `WEST` and `-5` are not."""
    if re.fullmatch("[A-Z]{3,4}", cell):
        return zone_within(cell.lower()) is not None
    return bool(re.fullmatch(r"(UTC|GMT)?[-+][0-9]{1,2}:[0-9]{2}|[A-Z]\w+/\w+", cell) and read_zone(cell))


def _number_as_offset_ms(key: str, number: float) -> int | None:
    """Hours, unless the key says otherwise or the number is too large for that.

    `Tz` is also a torque, and JavaScript's `timezoneOffset` counts minutes with the opposite sign.
    """
    parts = _COLUMN_NAME.fullmatch(key)
    if parts is None or key.lower() == "tz":
        return None
    if parts["unit"]:
        units_ms = [_UNITS_MS[parts["unit"][0].lower()]]
    else:
        units_ms = list(_UNITS_MS.values()) if re.search("(?i)utc|gmt", key) else [HOUR_MS]
    offsets_ms = (round(number * unit_ms) for unit_ms in units_ms if abs(number * unit_ms) <= LARGEST_OFFSET_MS)
    offset_ms = next(offsets_ms, None)
    return offset_ms if offset_ms is not None and offset_ms % _QUARTER_HOUR_MS == 0 else None
