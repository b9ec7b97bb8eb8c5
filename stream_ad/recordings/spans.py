"""Keeps only those rows of files that lie between `--from` and `--to`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stream_ad.time_span import TimeSpan
from stream_ad.wording import instant

TypedSpan = tuple[str | None, str | None]  # `--from` and `--to`


@dataclass(frozen=True)
class FileSpan:
    """A file or a folder, of which only the rows within `span` are wanted."""

    path: Path
    span: TimeSpan
    typed: TypedSpan | None = None  # from which `span` was read, if a file's own zone may change it


class SpanFilter:
    """Chooses the rows within a span, and remembers enough of the others to say what the files do hold."""

    def __init__(self, span: TimeSpan, typed: TypedSpan | None = None) -> None:
        self.span = span
        self._given = span
        self._typed = typed
        self.dropped_rows = 0
        self.cut_assets: set[str] = set()  # those that lost a row
        self._first_ms = 1 << 62
        self._last_ms = -(1 << 62)

    def use_zone(self, zone: str | None) -> None:
        """Read typed times on the clock of the file that comes next, or as they were given if it states no zone."""
        self.span = TimeSpan.parse(*self._typed, zone) if zone and self._typed else self._given

    def keep(self, times_ms: NDArray[np.int64], assets: Iterable[str]) -> NDArray[np.bool_]:
        """[row]: whether it is within the span. The rows are those of `assets`."""
        is_within = self.span.holds(times_ms)
        if len(times_ms):
            self._first_ms = min(self._first_ms, int(times_ms.min()))
            self._last_ms = max(self._last_ms, int(times_ms.max()))
        if not is_within.all():
            self.dropped_rows += int((~is_within).sum())
            self.cut_assets.update(assets)
        return is_within

    @property
    def why_empty(self) -> str:
        """What to tell a user whose span kept no row."""
        recorded = f"{instant(self._first_ms)} to {instant(self._last_ms)}"
        return f"there is no reading {self.span.in_words}; what is recorded runs from {recorded}"
