"""What the words and numbers in a status column usually mean."""

import re
from collections.abc import Collection, Iterable
from enum import Enum, auto

import polars as pl

OPC_GOOD = range(192, 256)  # the two highest bits are set; the others tell of limits and overrides
OPC_UA_UNCERTAIN = 0x4000_0000  # and every higher code is uncertain or bad
_OPC_CODES = {*range(36), *range(64, 96), *range(192, 196), *range(216, 220)}


class Meaning(Enum):
    GOOD = auto()
    ALARM = auto()  # the value is right, and beyond a limit
    BAD_DATA = auto()  # which only a measurement can be
    BAD = auto()  # which a product can be too
    FAULT = auto()  # which a machine can have too
    OPERATING = auto()  # a machine's state
    UNKNOWN = auto()


_WORDS = {
    Meaning.GOOD: r"good.*|ok(ay)?|valid|normal|healthy|pass(ed)?|gut|gültig|i\.?o\.?|no (error|fault|alarm)s?|none|-",
    Meaning.BAD_DATA: (
        r"bad.+|uncertain.*|invalid|questionable|suspect|doubtful|stale|missing|no ?data|not ?connected|disconnected|"
        r"(comms?|communication|sensor|signal|i/o|probe|wire|config|scan|calc)\b.+|time ?out|burn ?out|"
        r"ungültig|calibrat.*|"
        r"(over|under) ?(range|flow)|out of (range|service)|open (circuit|loop)"
    ),
    Meaning.BAD: r"bad|schlecht",
    Meaning.FAULT: r"(fault|err|fail|fehler|stör).*|n\.?ok|not ok|offline",
    Meaning.ALARM: (
        r".*(alarm|warn|exceed).*|alert|critical|danger|(hi(gh)?|low?)[ _-]?(hi(gh)?|low?)?( limit)?|hh|ll|"
        r"abnormal|anomal.*|(over|under|too |high |low ).+"
    ),
    Meaning.OPERATING: (
        r"run(ning)?|stop(ped|ping)?|start(ed|ing|up)?|idle|stand ?by|on|off|open(ed)?|closed?|auto|manual|ready|"
        r"trip(ped)?|(un)?loaded|(in)?active|producing|operating|heating|cooling"
    ),
}
_PATTERNS = {meaning: re.compile(words) for meaning, words in _WORDS.items()}
_FACTORY_TALK = {"e", "d", "s", "u"}  # error, disabled, stale and uninitialised; a good value has no flag


def tidy_codes(cells: pl.Series) -> pl.Series:
    """The cells in lower case, with `192.0` as `192`, and empty where they are blank."""
    text = cells.cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase().fill_null("")
    return text.str.replace(r"^(-?[0-9]+)[.,]0+$", "${1}").replace(["nan", "null", "na"], "")


def listed_codes(good_quality: Iterable[str | int]) -> set[str]:
    """Those of `recording.good_quality`, as `tidy_codes` spells them. An empty cell is always good."""
    return {"", *(str(code).strip().lower() for code in good_quality)}


def meaning_of(code: str) -> Meaning:
    if not code:
        return Meaning.GOOD
    bare = code.strip("{}[] ").rstrip(".!") or code  # Niagara writes `{ok}`
    return next((meaning for meaning, words in _PATTERNS.items() if words.fullmatch(bare)), Meaning.UNKNOWN)


def as_number(code: str) -> int | None:
    """A code that is a whole number, in decimal or as in `0x80000000`, or that is true or false."""
    if re.fullmatch(r"-?[0-9]{1,12}", code):
        return int(code)
    if re.fullmatch(r"0x[0-9a-f]{1,8}", code):
        return int(code, 16)
    return {"true": 1, "yes": 1, "false": 0, "no": 0}.get(code)


def good_opc_numbers(numbers: Collection[int]) -> set[int] | None:
    """The good ones, if these are the codes of OPC or of OPC UA. The latter may have been saved as signed numbers."""
    if 192 in numbers and set(numbers) <= _OPC_CODES:
        return {number for number in numbers if number in OPC_GOOD}
    unsigned = {number: number % 2**32 for number in numbers}
    are_of_opc_ua = all(code & 0x3000_F000 == 0 and (code == 0 or code > 0xFFFF) for code in unsigned.values())
    if are_of_opc_ua and any(code >= OPC_UA_UNCERTAIN for code in unsigned.values()):
        return {number for number, code in unsigned.items() if code < OPC_UA_UNCERTAIN}
    return None


def are_factory_talk_flags(name: str, codes: Collection[str]) -> bool:
    return bool(re.fullmatch(r"sts_\d+", name.lower())) and set(codes) <= {"", *_FACTORY_TALK}
