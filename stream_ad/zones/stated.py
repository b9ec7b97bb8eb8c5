"""Reads zones as files and payloads write them: `GMT-05:00`, `EDT`, `CET/CEST`, `Europe/Berlin`, `Pacific Time`."""

import re
from functools import lru_cache
from typing import NamedTuple

from stream_ad.zones.abbreviations import MEANINGS_MS, seasonal_zone
from stream_ad.zones.names import (
    database_name,
    database_names,
    fixed_offset_ms,
    seasons,
    standard_offset_ms,
    zone_named,
)

LONGEST_ZONE = 120  # characters; Windows lists several cities
# The first words of names such as `Eastern Time`, `Eastern Standard Time` and `Eastern Daylight Time`.
_REGIONS = {
    "America/New_York": "eastern|us eastern(?! standard)|et|ept",
    "America/Chicago": "central|us central|ct|cpt",
    "America/Denver": "mountain|mt|mpt",
    "America/Los_Angeles": "pacific|us pacific|pt|ppt",
    "America/Anchorage": "alaskan?",
    "America/Halifax": "atlantic",
    "Europe/London": r"british|uk|gmt standard",
    "Europe/Lisbon": "western european",
    "Europe/Berlin": r"central european?|w\. europe standard|romance standard",
    "Europe/Athens": "eastern european|gtb standard|fle standard",
    "Asia/Kolkata": "indian?",
    "Asia/Shanghai": "china|beijing",
    "Asia/Singapore": "singapore",
    "Asia/Tokyo": "japan|tokyo",
    "Asia/Seoul": "korean?",
    "Australia/Sydney": "australian eastern|aus eastern standard",
    "Pacific/Auckland": "new zealand",
    "UTC": "coordinated universal|universal|greenwich mean",
}
_SEASON = r"(?: (?:(?P<standard>standard)|(?P<summer>summer|daylight(?: savings?)?)))?(?: time)?"
_SIZE = r"[0-9]{1,2}(?::?[0-9]{2}(?::00)?|\.[0-9]{1,2})?(?![0-9:])"
_OFFSET = re.compile(rf"(?:utc|gmt)\s*[-+−–±]\s*{_SIZE}|(?<![^\s(\[,])[-+−](?=[0-9]{{2}}:?[0-9]{{2}}){_SIZE}", re.I)
_NAME_AFTER_OFFSET = r"\(.*\)|\[.*\]|[a-z][\w/+-]*|[-+][0-9]{2,4}|"  # Go names some zones by their offset
_LEADING_OFFSET = re.compile(rf"((?:(?:utc|gmt)\s*[-+−–±]\s*|[-+−]){_SIZE}|z\b)\s*({_NAME_AFTER_OFFSET})", re.I)
_DATABASE_NAME = re.compile(r"[A-Za-z]+(?:/[\w+-]+){1,2}")
_PAIR = re.compile(r"(?<![A-Z])([A-Z]{3,4})(?=\s*[/_-]\s*([A-Z]{3,4})(?![A-Z]))")
# In small letters these are words, and mean a zone only where nothing else can stand.
_ALSO_WORDS = ("art", "bot", "cat", "cot", "eat", "met", "pet", "vet", "west", "wet", "wit", "sst", "ict", "amt")
# `Est. time` is an estimate, and German's `Ist-Zeit` the actual time.
_NO_ZONE = re.compile(r"^(?:[Ee]st|Ist)(?![a-z])|\b[Ee]st\.|(?i:(?<=zeit)[\W_]*ist|ist(?=[\W_]*zeit))")


class StatedZone(NamedTuple):
    """What a text says of a zone. It may say several of these, as `-05:00[America/New_York]` does."""

    text: str
    offset_ms: int | None = None
    name: str | None = None  # in the tz database
    abbreviation: str | None = None  # in capitals


@lru_cache(maxsize=1024)
def read_zone(text: str) -> StatedZone | None:
    """The zone that is all of this text, as what follows a time of day is. An abbreviation may be an unknown one."""
    text = text.strip()
    if len(text) > LONGEST_ZONE:
        return None
    if parts := _LEADING_OFFSET.fullmatch(text):
        offset_ms = 0 if parts[1].lower() == "z" else fixed_offset_ms(parts[1])
        return None if offset_ms is None else StatedZone(text, offset_ms, _in_database(parts[2]))
    bare = text.strip("()[] ")
    if bare.upper() in MEANINGS_MS:
        return StatedZone(text, abbreviation=bare.upper())
    if (offset_ms := fixed_offset_ms(bare)) is not None and bare != text:
        return StatedZone(text, offset_ms)
    if spelt_out := _spelt_out(bare):
        return spelt_out._replace(text=text)
    if name := database_name(bare):
        return StatedZone(text, name=name)
    return StatedZone(text, abbreviation=bare) if re.fullmatch("[A-Z]{2,4}T", bare) else None


def zone_within(text: str) -> StatedZone | None:
    """The zone that a heading or a remark names among other words. Its abbreviation is a known one."""
    text = " ".join(text.split())[: 2 * LONGEST_ZONE]
    signed = re.sub(r"(?i)(utc|gmt)[ _]?(?:(plus)|minus)[ _]?", lambda word: word[1] + "-+"[bool(word[2])], text)
    if name := _in_database(text):
        return StatedZone(text, name=name)
    for pair in _PAIR.findall(text.upper()):
        if name := seasonal_zone(pair):
            return StatedZone(text, name=name, abbreviation=pair[0])

    offset = _OFFSET.search(signed)
    offset_ms = fixed_offset_ms(offset[0]) if offset else None
    for piece in re.split(r"[()\[\],;:]| - ", text):
        spelt_out = _spelt_out(piece.strip())
        if spelt_out and (offset_ms is None or (spelt_out.name and _has_offset(spelt_out.name, offset_ms))):
            return spelt_out._replace(text=text)
    if offset and offset_ms is not None:
        return StatedZone(text, offset_ms, _zone_of_city(signed[offset.end() :], offset_ms))
    return next((StatedZone(text, abbreviation=word) for word in _abbreviations_within(text)), None)


def _in_database(text: str) -> str | None:
    return next(filter(None, map(database_name, _DATABASE_NAME.findall(text))), None)


def _spelt_out(text: str) -> StatedZone | None:
    """A zone in English words, or by a Windows name. `Standard` or `Daylight` makes it that season's offset."""
    for name, region in _REGIONS.items():
        if parts := re.fullmatch(f"(?:{region}){_SEASON}", text, re.IGNORECASE):
            if not (parts["standard"] or parts["summer"]):
                return StatedZone(text, name=name)
            by_offset = sorted((offset_ms, word) for word, offset_ms in seasons(zone_named(name)).items())
            offset_ms, word = by_offset[-1 if parts["summer"] else 0]
            return StatedZone(text, offset_ms, abbreviation=word)
    return None


def _has_offset(name: str, offset_ms: int) -> bool:
    return offset_ms in seasons(zone_named(name)).values()


def _zone_of_city(text: str, offset_ms: int) -> str | None:
    """The zone of the first city in such as `Amsterdam, Berlin`, which Windows lists after their standard offset."""
    for city in re.split("[,)]", text):
        ending = "/" + city.strip().lower().replace(" ", "_")
        for folded, name in database_names().items() if city.strip() else ():
            if folded.endswith(ending) and standard_offset_ms(name) == offset_ms:
                return name
    return None


def _abbreviations_within(text: str) -> list[str]:
    """Those that are words of the text, as in `time_utc` and `DateTimeUTC`. `GMT.05.00` has lost its sign."""
    if re.search(r"(?i)(utc|gmt)[\W_]*[0-9]", text):
        return []
    text = _NO_ZONE.sub("", text)
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", re.sub(r"(?i)(utc|gmt)", r" \1 ", text))
    zones = [word for word in words if len(word) > 2 and (word.isupper() or word.lower() not in _ALSO_WORDS)]
    zones += re.findall(r"[(\[](Z|UT)[)\]]", text)
    return [word.upper() for word in zones if word.upper() in MEANINGS_MS]
