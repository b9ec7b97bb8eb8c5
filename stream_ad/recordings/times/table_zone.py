"""Settles which zone a table means by what it states once for all its times."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.times.metadata_zone import ZoneStatement
from stream_ad.recordings.times.summer_time import summer_evidence
from stream_ad.zones.abbreviations import MEANINGS_MS, SEASONAL_ZONES, UnsettledZone, abbreviation_offset_ms
from stream_ad.zones.names import constant_offset_ms, offset_name, seasons, standard_offset_ms, zone_named
from stream_ad.zones.stated import StatedZone

WallTimes = Callable[[], Iterable[pl.Series]]  # reads all of the file's times again, as its clock showed them


class TableZone(NamedTuple):
    """The zone of the rows that name none of their own."""

    name: str | None  # `None` if the file states none that is understood
    description: str
    warnings: list[str]


def table_zone(statements: Sequence[ZoneStatement], wall_times_ms: WallTimes, timezone: str) -> TableZone:
    """The first statement that is understood counts. `timezone` is the setting."""
    understood = [(each, each.zone) for each in statements if each.zone and _is_known(each.zone)]
    if not understood:
        unread = [each.text for each in statements if "local" not in each.text.lower()]
        warnings = [f"{text!r} is no zone that is known; give it with --timezone" for text in unread[:1]]
        return TableZone(None, "", warnings if timezone == "UTC" else [])

    (statement, zone), *others = understood
    source = f"as {statement.place} states: {statement.text!r}"
    if zone.name:
        name = _named_zone(zone.name, zone, wall_times_ms, timezone)
        return TableZone(name, f"{name}, {source}", [])

    offset_ms = _offset_ms(zone, [other for _, other in others], timezone)
    name = offset_name(offset_ms)
    seasonal = _zone_with_summer_time(zone.abbreviation, offset_ms, timezone)
    if seasonal is None:
        return TableZone(name, f"{name}, {source}", [])

    # People write CET or EST both for a clock that stays on standard time and for one that does not.
    evidence = summer_evidence(wall_times_ms(), seasonal)
    is_open = evidence.has_summer_rows and evidence.was_changed is None
    named_elsewhere = any(other.name and _same_seasons(other.name, seasonal) for _, other in others)
    if evidence.was_changed or (is_open and (seasonal == timezone or named_elsewhere)):
        return TableZone(seasonal, f"{seasonal}, {source}, with summer time", [])
    doubt = (
        f"{zone.abbreviation} is read as {name} also in summer; "
        f"if the clock kept summer time, give --timezone {seasonal}"
    )
    is_doubtful = is_open and constant_offset_ms(timezone) != offset_ms
    return TableZone(name, f"{name}, {source}", [doubt] if is_doubtful else [])


def _is_known(zone: StatedZone) -> bool:
    return zone.offset_ms is not None or zone.name is not None or zone.abbreviation in MEANINGS_MS


def _named_zone(name: str, zone: StatedZone, wall_times_ms: WallTimes, timezone: str) -> str:
    """The setting chooses among the zones of a pair such as CST/CDT, and corrects a zone that the times rule out."""
    if zone.abbreviation and _same_seasons(name, timezone):
        return timezone
    is_fixed = timezone != "UTC" and constant_offset_ms(timezone) is not None
    if is_fixed and constant_offset_ms(name) is None and summer_evidence(wall_times_ms(), name).was_changed is False:
        return timezone
    return name


def _offset_ms(zone: StatedZone, others: list[StatedZone], timezone: str) -> int:
    """An abbreviation with several meanings is settled by the file's other statements, or else by the setting."""
    if zone.offset_ms is not None:
        return zone.offset_ms
    word = zone.abbreviation or ""
    for other in others:
        with suppress(UnsettledZone):
            return abbreviation_offset_ms(word, zone_named(other.name or offset_name(other.offset_ms or 0)))
    try:
        return abbreviation_offset_ms(word, zone_named(timezone))
    except UnsettledZone as doubt:
        raise StreamAdError(str(doubt)) from doubt


def _zone_with_summer_time(word: str | None, offset_ms: int, timezone: str) -> str | None:
    """The zone whose standard time this abbreviation is, and preferably that of the setting. GMT is taken as UTC."""
    for (standard, _), name in SEASONAL_ZONES.items():
        if word == standard != "GMT" and standard_offset_ms(name) == offset_ms:
            return timezone if _same_seasons(name, timezone) else name
    return None


def _same_seasons(one: str, other: str) -> bool:
    return set(seasons(zone_named(one)).values()) == set(seasons(zone_named(other)).values())
