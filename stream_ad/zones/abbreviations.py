"""What abbreviations of zones mean, such as `EDT`. Some, such as `CST`, mean several things."""

from collections.abc import Collection
from datetime import tzinfo

from stream_ad.zones.names import HOUR_MS, offset_name, seasons, zone_named

_BY_HOURS_AHEAD = {
    -11: "SST",
    -10: "HST",
    -9: "AKST HDT",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT COT PET ECT",
    -4: "AST EDT CLT VET BOT AMT",
    -3.5: "NST",
    -3: "ADT BRT ART UYT CLST",
    -2.5: "NDT",
    -2: "BRST",
    0: "UTC GMT UT Z ZULU WET WEZ",
    1: "CET MET MEZ BST IST WEST WESZ WAT ECT",
    2: "CEST CEDT MEST MESZ EET OEZ SAST CAT IST",
    3: "EEST OESZ MSK EAT TRT IDT AST",
    3.5: "IRST",
    4: "GST AMT",
    5: "PKT",
    5.5: "IST",
    5.75: "NPT",
    6: "BST",
    7: "ICT WIB",
    8: "CST AWST HKT SGT SST MYT PHT WITA",
    9: "JST KST WIT",
    9.5: "ACST",
    10: "AEST CHST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST FJT",
    13: "NZDT",
}
MEANINGS_MS = {
    word: [round(hours * HOUR_MS) for hours, own in _BY_HOURS_AHEAD.items() if word in own.split()]
    for word in " ".join(_BY_HOURS_AHEAD.values()).split()
}
# The abbreviations of standard and of summer time, with a zone that changes from one to the other as most such do.
SEASONAL_ZONES = {
    ("EST", "EDT"): "America/New_York",
    ("CST", "CDT"): "America/Chicago",
    ("MST", "MDT"): "America/Denver",
    ("PST", "PDT"): "America/Los_Angeles",
    ("AKST", "AKDT"): "America/Anchorage",
    ("AST", "ADT"): "America/Halifax",
    ("NST", "NDT"): "America/St_Johns",
    ("CLT", "CLST"): "America/Santiago",
    ("GMT", "BST"): "Europe/London",
    ("GMT", "IST"): "Europe/Dublin",
    ("WET", "WEST"): "Europe/Lisbon",
    ("CET", "CEST"): "Europe/Berlin",
    ("MET", "MEST"): "Europe/Berlin",
    ("MEZ", "MESZ"): "Europe/Berlin",
    ("EET", "EEST"): "Europe/Athens",
    ("IST", "IDT"): "Asia/Jerusalem",
    ("ACST", "ACDT"): "Australia/Adelaide",
    ("AEST", "AEDT"): "Australia/Sydney",
    ("NZST", "NZDT"): "Pacific/Auckland",
}


class UnsettledZone(ValueError):
    """An abbreviation has several meanings, or none that is known. The message says how to settle it."""


def abbreviation_offset_ms(word: str, setting: tzinfo, beside: Collection[str] = ()) -> int:
    """How far ahead of UTC an abbreviation in capitals is. Raises `UnsettledZone` rather than guess.

    It is settled by its other season's being among the abbreviations `beside` it, or else by the zone of the setting.
    """
    for pair, name in SEASONAL_ZONES.items():
        if word in pair and set(pair) <= {word, *beside}:
            return sorted(seasons(zone_named(name)).values())[pair.index(word)]
    in_setting = seasons(setting)
    if word in in_setting:
        return in_setting[word]
    meanings_ms = MEANINGS_MS.get(word, [])
    if len(meanings_ms) == 1:
        return meanings_ms[0]
    if len(in_setting) == 1 and (offset_ms := min(in_setting.values())) in meanings_ms:
        return offset_ms
    if not meanings_ms:
        raise UnsettledZone(f"{word!r} is no zone that is known; give its name or offset with --timezone")
    choices = " or ".join(map(offset_name, meanings_ms))
    raise UnsettledZone(f"the zone {word!r} may be {choices}; give that offset, or the zone's name, with --timezone")


def seasonal_zone(words: Collection[str]) -> str | None:
    """The zone whose two seasons these abbreviations are, if there is one."""
    return next((name for pair, name in SEASONAL_ZONES.items() if set(pair) == set(words)), None)
