"""An asset's stored rows one by one, with their own times, where the rest of a store answers in trends."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class StoredValue(NamedTuple):
    """One sensor's value in one row."""

    time_ms: int
    sensor: str
    actual: float


class RawRows(Protocol):
    """Rows that were thinned away, came late or have expired are not among these. A range includes both its ends."""

    def values(self, asset: str, sensors: Sequence[str], start_ms: int, end_ms: int) -> list[StoredValue]:
        """Every value of these sensors in a range, in any order. The caller keeps the range short."""

    def first_ms(self, asset: str, start_ms: int, end_ms: int, *, scored: bool = False) -> int | None:
        """The time of the first row in a range, or of the first that has a score."""

    def warm_up_rows(self, asset: str, start_ms: int, end_ms: int) -> int:
        """How many rows of a range were taken for a warm-up."""
