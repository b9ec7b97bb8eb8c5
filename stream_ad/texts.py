"""Text among readings, such as the state `RUNNING`. It travels in arrays of numbers, as a code.

A code is a hash of its text. So it is the same in every producer, scorer, file and model, with no table to agree on.
Codes lie in a range that no instrument measures, and are never stored with results or shown.
"""

import hashlib
import math
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from stream_ad.arrays import Flags, Floats

SWITCH_WORDS = {"true": 1.0, "on": 1.0, "yes": 1.0, "false": 0.0, "off": 0.0, "no": 0.0}
LONGEST_TEXT = 200  # characters. Of a longer text only so many count

HIGHEST_CODE, LOWEST_CODE = -(2.0**110), -(2.0**111)
UNUSABLE = LOWEST_CODE  # the code of whatever is neither a number nor text
UNUSABLE_IN_WORDS = "an object or a list"

_CODES = 1 << 52  # as many as a float tells apart between those two

Texts = Mapping[float, str]  # by code


def as_value(text: str) -> float:
    """The number that a text spells, or else its code. Letter case and spacing do not count, and a blank is NaN."""
    return _value_of(text[:LONGEST_TEXT])


def coded(value: object, texts: dict[float, str]) -> float:
    """Any value as a number or a code. What a code stands for is added to `texts`."""
    if isinstance(value, str):
        number = as_value(value)
        if is_code(number):
            texts.setdefault(number, value[:LONGEST_TEXT].replace("\0", " ").strip())
        return number
    try:
        return math.nan if value is None else float(value)  # type: ignore[arg-type]
    except OverflowError:
        return math.nan
    except (TypeError, ValueError):
        texts[UNUSABLE] = UNUSABLE_IN_WORDS
        return UNUSABLE


def for_json(value: float | None, texts: Texts | None) -> object:
    """A value as a message spells it. A code whose text is not known is missing."""
    if value is None or not texts or not is_code(value):
        return value
    return {} if value == UNUSABLE else texts.get(value)


def joined_texts(parts: Sequence[Texts | None]) -> Texts | None:
    """What the codes of all parts stand for. Of two spellings the first is kept."""
    return {code: text for part in reversed(parts) if part for code, text in part.items()} if any(parts) else None


def is_code(value: float) -> bool:
    return LOWEST_CODE <= value <= HIGHEST_CODE


def are_codes(values: Floats) -> Flags:
    found: Flags = (values <= HIGHEST_CODE) & (values >= LOWEST_CODE)
    return found


def without_codes(values: Floats) -> Floats:
    """The values, with text as missing."""
    return np.where(are_codes(values), np.nan, values)


@lru_cache(4096)
def _value_of(text: str) -> float:
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\0", " ").split())  # PLCs pad with NUL
    with suppress(ValueError):
        return float(folded or "nan")
    if folded in SWITCH_WORDS:
        return SWITCH_WORDS[folded]
    digest = hashlib.blake2b(folded.encode(errors="replace"), digest_size=8).digest()
    fraction = int.from_bytes(digest) % _CODES / _CODES
    return HIGHEST_CODE * (1 + fraction)
