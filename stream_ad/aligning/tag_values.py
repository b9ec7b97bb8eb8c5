"""Gathers tag values that come one at a time, since the aligner takes them in bulk."""

from stream_ad.aligning.aligner import Aligner
from stream_ad.aligning.tags import Tag


class TagValueColumns:
    """Tag values as the parallel lists that `Aligner.add` takes."""

    def __init__(self) -> None:
        self.tags: dict[Tag, int] = {}  # each one's code
        self.codes: list[int] = []  # [value]
        self.times_ms: list[int] = []  # [value]
        self.values: list[float] = []  # [value]: NaN if it is missing
        self.units: dict[Tag, str] = {}  # of the tags that state one

    def append(self, tag: Tag, time_ms: int, value: float) -> None:
        self.codes.append(self.tags.setdefault(tag, len(self.tags)))
        self.times_ms.append(time_ms)
        self.values.append(value)

    def add_to(self, aligner: Aligner, clock_ms: int | None = None) -> None:
        if self.values:
            aligner.add(list(self.tags), self.codes, self.times_ms, self.values, clock_ms=clock_ms)
        aligner.state_units(self.units)
