"""Turns what Sparkplug puts on the wire into numbers and text."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypeIs

Scalar = float | str | None  # `None` is missing
SampleValue = Scalar | NDArray[Any]  # an array that is too long to be sensors may be a waveform


class DataType(IntEnum):
    """Those of the specification's types that are treated apart, by their numbers there."""

    UNKNOWN = 0
    BOOLEAN = 11
    STRING = 12
    DATETIME = 13
    TEXT = 14
    UUID = 15
    BYTES = 17
    FILE = 18
    BOOLEAN_ARRAY = 32
    STRING_ARRAY = 33
    DATETIME_ARRAY = 34


TEXT_TYPES = (DataType.STRING, DataType.TEXT)
NO_MEASUREMENTS = frozenset(
    {DataType.DATETIME, DataType.UUID, DataType.BYTES, DataType.FILE, DataType.STRING_ARRAY, DataType.DATETIME_ARRAY}
)

_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # by type: Int8 to Int64
_FIELD_BITS = {"int_value": 32, "long_value": 64}
# By type: Int8Array to Int64Array, UInt8Array to UInt64Array, FloatArray and DoubleArray.
_ELEMENT_TYPES = dict(enumerate(["<i1", "<i2", "<i4", "<i8", "<u1", "<u2", "<u4", "<u8", "<f4", "<f8"], start=22))


def text(encoded: bytes) -> str:
    return encoded.decode(errors="replace")


def scalar(holder: Any, datatype: int) -> Scalar:
    """The single value of a metric, a property or a data set's cell."""
    field = holder.WhichOneof("value")
    if field is None:
        return None
    value = getattr(holder, field)
    if field == "string_value":
        return text(value)
    if field == "float_value":
        return float(str(np.float32(value)))  # 21.3, not 21.299999237060547
    if field in _FIELD_BITS and datatype in _SIGNED_BITS:
        return _signed(value, min(_SIGNED_BITS[datatype], _FIELD_BITS[field]))
    return value if isinstance(value, int | float) else None


def is_waveform(value: SampleValue) -> TypeIs[NDArray[Any]]:
    return isinstance(value, np.ndarray)


def is_integer(holder: Any) -> bool:
    """Whether its value means nothing without its type, which says if it has a sign."""
    return holder.WhichOneof("value") in _FIELD_BITS


def array(packed: bytes, datatype: int) -> NDArray[Any]:
    """The elements of an array of numbers or booleans. Raises `ValueError` if the bytes are none."""
    if datatype == DataType.BOOLEAN_ARRAY:
        count = int.from_bytes(packed[:4], "little")
        bits = np.unpackbits(np.frombuffer(packed[4:], np.uint8))
        if count > len(bits):
            raise ValueError("an array that is cut short")
        return bits[:count]
    if datatype not in _ELEMENT_TYPES:
        raise ValueError("bytes of no known type")
    return np.frombuffer(packed, _ELEMENT_TYPES[datatype])


def _signed(unsigned: int, bits: int) -> int:
    """A signed integer travels unsigned. Some write an Int16 of -1 as 65,535 and others as 4,294,967,295."""
    own_bits = unsigned % (1 << bits)
    return own_bits - (1 << bits) if own_bits >> (bits - 1) else own_bits
