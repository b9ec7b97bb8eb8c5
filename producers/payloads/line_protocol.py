"""Reads InfluxDB's line protocol: `pump,site=a flow=1.0,count=2i 1556813561098000000`."""

import re
from collections.abc import Iterator

from producers.payloads.dialect import PayloadDialect
from stream_ad.producer import TagValue

_KEY = r"(?:[^\\ ,=]|\\.)++"
_TEXT = r"(?:[^\\ ,]|\\.)++"
_FIELD = rf'({_KEY})=("(?:[^\\"]|\\.)*+"|[^ ,"]++)'
_TAG = re.compile(rf",({_KEY})=({_TEXT})")
_FIELDS = re.compile(rf"{_FIELD},?")
_LINE = re.compile(
    rf"(?P<name>{_TEXT})(?P<tags>(?:,{_KEY}={_TEXT})*+) +(?P<fields>{_FIELD}(?:,{_FIELD})*)(?: +(?P<time>-?\d+))?"
)
_ESCAPE = re.compile(r"\\([ ,=])")


def read(line: str, dialect: PayloadDialect) -> Iterator[TagValue]:
    """A value for each field of one line. Raises `ValueError` if it is not line protocol."""
    if not line or line.startswith("#"):
        return
    if not (match := _LINE.fullmatch(line)):
        raise ValueError("not line protocol")
    tags = {_unescape(key): _unescape(text) for key, text in _TAG.findall(match["tags"])}
    fields = {_unescape(key): _field_value(text) for key, text in _FIELDS.findall(match["fields"])}
    time = int(match["time"]) if match["time"] else None
    yield from dialect.read_point(_unescape(match["name"]), tags, fields, time)


def _unescape(name: str) -> str:
    return _ESCAPE.sub(r"\1", name)


def _field_value(text: str) -> float | str:
    """A quoted text, a boolean as 0 or 1, or a number, which ends in `i` or `u` if it is whole."""
    if text.startswith('"'):
        return text[1:-1]
    if text.lower() in ("t", "true", "f", "false"):
        return float(text[0] in "tT")
    return float(text[:-1] if text[-1] in "iu" else text)
