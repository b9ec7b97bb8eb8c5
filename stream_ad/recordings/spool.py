"""Sorts rows by time in a temporary file, so that memory does not grow with the length of a recording."""

import math
import os
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.times.spellings import DAY_MS

PAGE_CELLS = 8192

# A stored row is floats: its time, which a float holds exactly, its position among the rows as added, and its values.
_TIME, _POSITION, _FIRST_VALUE = range(3)


class Chunk(NamedTuple):
    """Consecutive rows in time order."""

    times_ms: NDArray[np.int64]  # [row]
    values: NDArray[np.float64]  # [row, column]
    labels: NDArray[np.float64] | None = None  # [row], from a labelled track: as written, NaN where there is none

    def select(self, rows: slice) -> "Chunk":
        return Chunk(self.times_ms[rows], self.values[rows], None if self.labels is None else self.labels[rows])


class _SpoolPage(NamedTuple):
    """Where some rows, in time order, lie in the file."""

    start_ms: int
    offset: int  # in bytes
    rows: int
    columns: NDArray[np.intp]  # the spool's columns that it stores; the others have no value in these rows


class Spool:
    """Takes the rows of one series in any order, and gives them back in time order. Many spools may share a `store`.

    Rows with equal times keep the order in which they happened, which in a file with its newest rows first is the
    reverse of that in which they were added.
    """

    def __init__(self, store: IO[bytes]) -> None:
        self.rows = 0
        self.start_ms = 1 << 62
        self.end_ms = -(1 << 62)
        self.resolution_ms = DAY_MS  # the greatest step of which every time is a multiple
        self.steps_forward = 0  # in time, between rows as they were added
        self.steps_back = 0
        self.columns: dict[str, int] = {}
        self.filled: set[str] = set()  # the columns that have a value
        self._store = store
        self._pages: list[_SpoolPage] = []

    @property
    def newest_first(self) -> bool:
        return self.steps_back > self.steps_forward

    def add(self, names: Sequence[str], times_ms: NDArray[np.int64], values: NDArray[np.float64]) -> None:
        """Store rows. `values` is [row, name], and the names may differ between calls."""
        if not len(times_ms):
            return
        self._note_times(times_ms)
        for name in names:
            self.columns.setdefault(name, len(self.columns))
        filled = np.flatnonzero(~np.isnan(values).all(axis=0)).tolist()
        self.filled.update(names[index] for index in filled)
        columns = np.array([self.columns[names[index]] for index in filled], dtype=np.intp)
        if len(filled) < len(names):
            values = values[:, filled]

        by_time = np.argsort(times_ms, kind="stable")
        page_rows = max(1, PAGE_CELLS // (_FIRST_VALUE + len(filled)))
        for start in range(0, len(by_time), page_rows):
            rows = by_time[start : start + page_rows]
            stored = np.column_stack([times_ms[rows], self.rows + rows, values[rows]])
            offset = self._store.seek(0, os.SEEK_END)
            self._store.write(stored.tobytes())
            self._pages.append(_SpoolPage(int(stored[0, _TIME]), offset, len(rows), columns))
        self.rows += len(times_ms)

    def read(self, names: Sequence[str], rows: int) -> Iterator[Chunk]:
        """The columns `names`, in chunks of about `rows` rows, or of a page if that is more.

        Rows with equal times stay in one chunk.
        """
        width = _FIRST_VALUE + len(names)
        destinations = np.full(len(self.columns), -1)  # [column of the spool]: its column in a block, if it is wanted
        destinations[[self.columns[name] for name in names]] = np.arange(_FIRST_VALUE, width)
        unread = sorted(self._pages, key=lambda page: page.start_ms)[::-1]  # the earliest last, to be popped
        waiting = np.empty((0, width))  # loaded rows that a row of an unread page may precede
        while unread:
            blocks = [waiting]
            wanted_rows = max(rows, len(waiting))
            while wanted_rows > 0 and unread:
                page = unread.pop()
                blocks.append(self._load(page, destinations, width))
                wanted_rows -= page.rows
            block = self._sorted(np.concatenate(blocks))
            ready = np.searchsorted(block[:, _TIME], unread[-1].start_ms) if unread else len(block)
            waiting = block[ready:].copy()
            if ready:
                yield Chunk(block[:ready, _TIME].astype(np.int64), block[:ready, _FIRST_VALUE:])

    def _note_times(self, times_ms: NDArray[np.int64]) -> None:
        steps_ms = np.diff(times_ms)
        self.steps_forward += int((steps_ms > 0).sum())
        self.steps_back += int((steps_ms < 0).sum())
        self.start_ms = min(self.start_ms, int(times_ms.min()))
        self.end_ms = max(self.end_ms, int(times_ms.max()))
        if (times_ms % self.resolution_ms).any():
            self.resolution_ms = math.gcd(self.resolution_ms, int(np.gcd.reduce(times_ms)))

    def _sorted(self, block: NDArray[np.float64]) -> NDArray[np.float64]:
        if (np.diff(block[:, _TIME]) > 0).all():
            return block
        order_of_happening = -block[:, _POSITION] if self.newest_first else block[:, _POSITION]
        return block[np.lexsort((order_of_happening, block[:, _TIME]))]

    def _load(self, page: _SpoolPage, destinations: NDArray[np.int64], width: int) -> NDArray[np.float64]:
        """The page as a block of [row, `width`], with NaN in the wanted columns that it does not store."""
        self._store.seek(page.offset)
        size_bytes = 8 * page.rows * (_FIRST_VALUE + len(page.columns))
        stored = np.frombuffer(self._store.read(size_bytes)).reshape(page.rows, -1)
        targets = np.concatenate([[_TIME, _POSITION], destinations[page.columns]])
        if np.array_equal(targets, np.arange(width)):
            return stored
        is_wanted = targets >= 0
        block = np.full((page.rows, width), np.nan)
        block[:, targets[is_wanted]] = stored[:, is_wanted]
        return block
