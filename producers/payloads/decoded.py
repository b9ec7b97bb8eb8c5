"""Makes a document from a binary format, such as Avro, look like one from JSON."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

from producers.payloads.times import adopt_time
from stream_ad.wording import counted


def like_json(value: Any) -> Any:
    """A copy in JSON's types, but for datetimes, which are read as times just as they are."""
    if value is None or isinstance(value, str | int | float | datetime):
        return value
    if isinstance(value, Mapping):
        document = {str(key): like_json(member) for key, member in value.items()}
        adopt_time(document, only_datetimes=True)
        return document
    if isinstance(value, list | tuple):
        return [like_json(element) for element in value]
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, bytes | bytearray):
        return f"<{counted(len(value), 'byte')}>"  # which must not pass for the digits that they may spell
    return str(value)
