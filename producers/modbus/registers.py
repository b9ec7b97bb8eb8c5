"""The lines of a vendor's register table, as settings, and the values that their registers hold."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import BeforeValidator, Field, FiniteFloat, field_validator, model_validator

from producers.modbus.addresses import BIT_TABLES, TABLE_SIZE, Span, Table, locate
from stream_ad.settings.section import Section
from stream_ad.settings.sensors import LONGEST_UNIT

Type = Literal["int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]
Order = Literal["ABCD", "CDAB", "BADC", "DCBA"]

IN_LOWER_CASE = BeforeValidator(lambda given: given.lower() if isinstance(given, str) else given)
IN_UPPER_CASE = BeforeValidator(lambda given: given.upper() if isinstance(given, str) else given)

_SHORT_FORM = "NAME:[TABLE:]ADDRESS[:TYPE][:ORDER][:KEY=VALUE], as in flow:40001:float32"


class Register(Section):
    """One sensor of a Modbus device."""

    name: str = Field(min_length=1)
    """The sensor's name."""
    address: int | str
    """As in 40001 or 400001; or, with a `table`, counted from `first_address`."""
    table: Annotated[Table | None, IN_LOWER_CASE] = None
    """Holding registers, input registers, coils or discrete inputs. If unset, it is the producer's `table`."""
    type: Annotated[Type, IN_LOWER_CASE] = "uint16"
    """How the value is stored. One of 32 bits takes two registers, and one of 64 bits four."""
    order: Annotated[Order | None, IN_UPPER_CASE] = None
    """The order in which its bytes arrive, where A is the highest. If unset, it is the producer's `order`."""
    bit: int | None = Field(None, ge=0)
    """Take only this bit of the value, where 0 is the lowest."""
    scale: FiniteFloat = 1.0
    """The stored number is multiplied by this."""
    offset: FiniteFloat = 0.0
    """This is added after `scale`."""
    unit: str | None = Field(None, max_length=LONGEST_UNIT)
    """The unit of the result, such as `°C`."""
    missing_values: tuple[int | float, ...] = ()
    """Stored numbers or bit patterns that mean "not available", such as -9999 or 0x8000."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return _parse_short_form(given) if isinstance(given, str) else given

    @field_validator("missing_values", mode="before")
    @classmethod
    def _parse_missing_values(cls, given: Any) -> Any:
        if isinstance(given, str):
            return [int(text, 16) if "x" in text.lower() else text for text in given.split(",")]
        return [given] if isinstance(given, int | float) else given

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        stored = np.dtype(self.type)
        bits = 8 * stored.itemsize
        if self.scale == 0:
            raise ValueError(f"{self.name}: a scale of 0 would make every value the same")
        if self.bit is not None and (stored.kind == "f" or self.bit >= bits):
            raise ValueError(f"{self.name}: {self.type} has no bit {self.bit}; only integers have bits, from 0")
        for marker in self.missing_values if stored.kind != "f" else ():
            if not (np.iinfo(stored).min <= marker < 2**bits and marker == int(marker)):
                problem = f"{self.name}: {self.type} cannot hold {marker}"
                raise ValueError(f"{problem}; missing_values are the stored numbers, before scale and offset")
        return self


def _parse_short_form(text: str) -> dict[str, str]:
    """The keys of a register that is written on one line, as the command line needs it."""
    name, *parts = (part.strip() for part in text.split(":"))
    keys = {"name": name}
    for part in parts:
        key, equals, value = part.partition("=")
        if not equals:
            key = _key_of(part)
            value = part
        if key in keys:
            raise ValueError(f"{text!r} gives its {key} twice; write {_SHORT_FORM}")
        keys[key] = value
    if "address" not in keys:
        raise ValueError(f"{text!r} has no address; write {_SHORT_FORM}")
    return keys


def _key_of(part: str) -> str:
    if part[:1].isdigit():
        return "address"
    if part.lower() in get_args(Table):
        return "table"
    if part.lower() in get_args(Type):
        return "type"
    if part.upper() in get_args(Order):
        return "order"
    choices = ", ".join([*get_args(Table), *get_args(Type), *get_args(Order)])
    raise ValueError(f"{part!r} is no address, no KEY=VALUE, and none of {choices}")


@dataclass(frozen=True)
class Sensor:
    """A register whose place and byte order are settled."""

    asset: str
    unit_id: int
    table: Table
    span: Span
    order: Order
    register: Register

    @classmethod
    def of(
        cls, register: Register, asset: str, unit_id: int, table: Table | None, first_address: int | None, order: Order
    ) -> Self:
        """The last three are the producer's settings. Raises `ValueError` if the register has no certain place."""
        table, start = locate(register.address, register.table or table, first_address)
        if table in BIT_TABLES and (register.type != "uint16" or register.order or register.bit is not None):
            raise ValueError("a coil or discrete input is one bit, and takes no type, order or bit")
        span = Span(start, start + np.dtype(register.type).itemsize // 2)
        if span.end > TABLE_SIZE:
            raise ValueError(f"it lies beyond the last address, which is {TABLE_SIZE - 1} when counted from 0")
        # Devices that reorder their long values mostly keep a single register as the standard has it.
        return cls(asset, unit_id, table, span, register.order or (order if span.size > 1 else "ABCD"), register)

    def value(self, words: Sequence[int]) -> float:
        """What its registers hold, in the sensor's unit. NaN means that the device marks it as not available."""
        register = self.register
        highest_first = words[::-1] if self.order in ("CDAB", "DCBA") else words
        byte_order = "<" if self.order in ("BADC", "DCBA") else ">"
        data = struct.pack(f"{byte_order}{len(words)}H", *highest_first)
        pattern = int.from_bytes(data, "big")
        # As text, a float32 is the 0.1 that the device shows, and a tenth of 231 is 23.1.
        stored = Decimal(str(np.frombuffer(data, np.dtype(register.type).newbyteorder(">"))[0]))
        if not stored.is_finite() or any(self._marks(marker, stored, pattern) for marker in register.missing_values):
            return math.nan
        if register.bit is not None:
            stored = Decimal(pattern >> register.bit & 1)
        return float(stored * Decimal(str(register.scale)) + Decimal(str(register.offset)))

    def _marks(self, marker: float, stored: Decimal, pattern: int) -> bool:
        if self.register.type == "float32":
            is_largest = abs(marker) > 3.4e38  # which manuals print with six digits, or with nine
            return marker == pattern or math.isclose(marker, stored, rel_tol=2e-6 if is_largest else 2e-7)
        return marker == pattern or Decimal(str(marker)) == stored

    def __str__(self) -> str:
        return f"{self.asset}/{self.register.name}"
