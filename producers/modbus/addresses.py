"""Turns an address as a vendor's table prints it into the one that a request carries, which counts from 0."""

import re
from typing import Literal, NamedTuple

Table = Literal["holding", "input", "coil", "discrete"]

BIT_TABLES = ("coil", "discrete")
TABLE_SIZE = 65_536

_TABLES_BY_DIGIT: dict[str, Table] = {"0": "coil", "1": "discrete", "3": "input", "4": "holding"}
_MODICON = re.compile(r"([0134])([0-9]{4,5})")  # the table's digit, and the number in it from 1
_NUMBER = re.compile(r"[0-9]{1,6}|0[xX][0-9A-Fa-f]{1,4}")


class Span(NamedTuple):
    """The addresses from `start` up to, but without, `end`."""

    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start

    def covers(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end

    def __str__(self) -> str:
        return str(self.start) if self.size == 1 else f"{self.start}-{self.end - 1}"


def locate(address: int | str, table: Table | None, first_address: int | None) -> tuple[Table, int]:
    """The table and the address from 0. Raises `ValueError` if `address` could mean two registers, or none.

    Without a `table`, the address is in Modicon notation, such as 40001. With one, it counts from `first_address`.
    """
    text = str(address).strip()
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"{text!r} is no address such as 40001, 100 or 0x64")
    modicon = _MODICON.fullmatch(text)
    if table is None:
        if first_address is not None:
            raise ValueError("with first_address set, an address needs its table: holding, input, coil or discrete")
        if not modicon or int(modicon[2]) == 0:
            raise ValueError(
                f'{text} is not in the notation that begins at 40001, 30001, 10001 or "00001"; '
                "give its table as well: holding, input, coil or discrete"
            )
        return _TABLES_BY_DIGIT[modicon[1]], int(modicon[2]) - 1

    number = int(text, 16 if "x" in text.lower() else 10)
    if modicon and _TABLES_BY_DIGIT[modicon[1]] == table and int(modicon[2]) > 0:
        from_zero = int(modicon[2]) - 1
        if number >= TABLE_SIZE:
            return table, from_zero
        if first_address is None:
            raise ValueError(
                f"{text} may be the {table} address {from_zero} or {number}; "
                f"for {from_zero} leave out the table, and for {number} set first_address=0"
            )
    if number < (first_address or 0):
        raise ValueError("there is no address 0 when first_address is 1")
    return table, number - (first_address or 0)
