"""Sorts rows by time in a temporary file, so that memory does not grow with the length of a recording."""

import math
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.spool_page import FIRST_VALUE, POSITION, TIME, SpoolPage
from stream_ad.recordings.times.spellings import DAY_MS

PAGE_CELLS = 8192
LEFT_OUT = -1  # in place of a row's pass


class Chunk(NamedTuple):
    """Consecutive rows in time order."""

    times_ms: NDArray[np.int64]  # [row]
    values: NDArray[np.float64]  # [row, column]
    labels: NDArray[np.float64] | None = None  # [row], from a labelled track: as written, NaN where there is none

    def select(self, rows: slice) -> "Chunk":
        return Chunk(self.times_ms[rows], self.values[rows], None if self.labels is None else self.labels[rows])


class PlacedRows(NamedTuple):
    """Some rows, each with its place: a number that rises in the order in which the rows were logged."""

    places: NDArray[np.int64]  # [row]
    times_ms: NDArray[np.int64]  # [row]
    values: NDArray[np.float64]  # [row, column]

    @staticmethod
    def join(parts: Sequence["PlacedRows"]) -> "PlacedRows":
        places, times_ms, values = zip(*parts, strict=True)
        return PlacedRows(np.concatenate(places), np.concatenate(times_ms), np.concatenate(values))

    def select(self, rows: NDArray[np.bool_] | NDArray[np.intp] | slice) -> "PlacedRows":
        return PlacedRows(self.places[rows], self.times_ms[rows], self.values[rows])


class Spool:
    """Takes the rows of one series in any order, and gives them back in time order. Many spools may share a `store`.

    Rows with equal times keep the order in which they happened, which in a file with its newest rows first is the
    reverse of that in which they were added.

    If the logger's clock was set back, `part` divides the rows into passes, which are then read one after the other.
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
        self._passes: list[list[SpoolPage]] = [[]]
        self._last_added_ms: int | None = None
        self._directions: set[int] = set()  # the signs of the steps in time, also of those between two calls of `add`

    @property
    def newest_first(self) -> bool:
        return self.steps_back > self.steps_forward

    @property
    def is_in_order(self) -> bool:
        """Whether the times only ever rose, or only ever fell."""
        return not self._directions >= {-1, 1}

    @property
    def passes(self) -> int:
        return len(self._passes)

    def add(
        self,
        names: Sequence[str],
        times_ms: NDArray[np.int64],
        values: NDArray[np.float64],
        positions: NDArray[np.int64] | None = None,
    ) -> None:
        """Store rows. `values` is [row, name], and the names may differ between calls.

        `positions` rise in the order of the source. Without them, that is the order in which the rows are added.
        """
        if not len(times_ms):
            return
        if positions is None:
            positions = self.rows + np.arange(len(times_ms))
        self._note_times(times_ms)
        for name in names:
            self.columns.setdefault(name, len(self.columns))
        filled = np.flatnonzero(~np.isnan(values).all(axis=0)).tolist()
        self.filled.update(names[index] for index in filled)
        columns = np.array([self.columns[names[index]] for index in filled], dtype=np.intp)
        if len(filled) < len(names):
            values = values[:, filled]

        by_time = np.argsort(times_ms, kind="stable")
        page_rows = max(1, PAGE_CELLS // (FIRST_VALUE + len(filled)))
        for start in range(0, len(by_time), page_rows):
            rows = by_time[start : start + page_rows]
            stored = np.column_stack([times_ms[rows], positions[rows], values[rows]])
            self._passes[-1].append(SpoolPage.write(self._store, stored, columns))
        self.rows += len(times_ms)

    def read(self, names: Sequence[str], rows: int) -> Iterator[Chunk]:
        """The columns `names`, in chunks of about `rows` rows, or of a page if that is more.

        Rows with equal times stay in one chunk. Only between two passes does time go back.
        """
        for number in range(self.passes):
            yield from self.read_pass(number, names, rows)

    def read_pass(self, number: int, names: Sequence[str], rows: int) -> Iterator[Chunk]:
        for block in self._merged(self._passes[number], names, rows, by_time=True):
            yield Chunk(block[:, TIME].astype(np.int64), block[:, FIRST_VALUE:])

    def read_as_logged(self, names: Sequence[str], rows: int) -> Iterator[PlacedRows]:
        """All rows in the order of their places, whatever their times."""
        pages = [page for pages in self._passes for page in pages]
        return map(self._placed, self._merged(pages, names, rows, by_time=False))

    def read_within(self, names: Sequence[str], rows: int, times_ms: range, places: range) -> Iterator[PlacedRows]:
        """The rows whose times and places are in these ranges, in time order."""
        pages = [
            page
            for pages in self._passes
            for page in pages
            if _overlap(times_ms, page.start_ms, page.end_ms) and _overlap(places, *self._places_of(page))
        ]
        for placed in map(self._placed, self._merged(pages, names, rows, by_time=True)):
            is_within = _are_in(placed.times_ms, times_ms) & _are_in(placed.places, places)
            if is_within.any():
                yield placed.select(is_within)

    def part(self, names: Sequence[str], pass_of: Callable[[PlacedRows], NDArray[np.intp]]) -> None:
        """Put each row into the pass that `pass_of` gives it, from 0, or drop it as `LEFT_OUT`. Some row must stay.

        `pass_of` is shown the columns `names`.
        """
        destinations = self._destinations(names)
        by_pass: dict[int, list[SpoolPage]] = {}
        for page in (page for pages in self._passes for page in pages):
            stored = page.read(self._store)
            passes = pass_of(self._placed(page.widened(stored, destinations, len(names))))
            for number in np.unique(passes[passes != LEFT_OUT]).tolist():
                is_own = passes == number
                own_page = page if is_own.all() else SpoolPage.write(self._store, stored[is_own], page.columns)
                by_pass.setdefault(number, []).append(own_page)
        self._passes = [by_pass.get(number, []) for number in range(max(by_pass) + 1)]
        kept = [page for pages in self._passes for page in pages]
        self.rows = sum(page.rows for page in kept)
        self.start_ms = min(page.start_ms for page in kept)
        self.end_ms = max(page.end_ms for page in kept)

    def _merged(
        self, pages: Sequence[SpoolPage], names: Sequence[str], rows: int, by_time: bool
    ) -> Iterator[NDArray[np.float64]]:
        """The pages' rows as blocks of [row, time and position and `names`], in the order of time or else of place."""
        destinations = self._destinations(names)
        starts = [(page.start_ms if by_time else self._places_of(page)[0], page) for page in pages]
        unread = sorted(starts, key=itemgetter(0))[::-1]  # the earliest last, to be popped
        waiting = np.empty((0, FIRST_VALUE + len(names)))  # loaded rows that a row of an unread page may precede
        while unread:
            blocks = [waiting]
            wanted_rows = max(rows, len(waiting))
            while wanted_rows > 0 and unread:
                _, page = unread.pop()
                blocks.append(page.widened(page.read(self._store), destinations, len(names)))
                wanted_rows -= page.rows
            block = np.concatenate(blocks)
            block = self._sorted(block) if by_time else block[np.argsort(self._places(block), kind="stable")]
            keys = block[:, TIME] if by_time else self._places(block)
            ready = np.searchsorted(keys, unread[-1][0]) if unread else len(block)
            waiting = block[ready:].copy()
            if ready:
                yield block[:ready]

    def _note_times(self, times_ms: NDArray[np.int64]) -> None:
        steps_ms = np.diff(times_ms)
        forward = int((steps_ms > 0).sum())
        back = int((steps_ms < 0).sum())
        self.steps_forward += forward
        self.steps_back += back
        self._directions |= {np.sign(forward), -np.sign(back)}
        if self._last_added_ms is not None:
            self._directions.add(np.sign(times_ms[0] - self._last_added_ms))
        self._last_added_ms = int(times_ms[-1])
        self.start_ms = min(self.start_ms, int(times_ms.min()))
        self.end_ms = max(self.end_ms, int(times_ms.max()))
        if (times_ms % self.resolution_ms).any():
            self.resolution_ms = math.gcd(self.resolution_ms, int(np.gcd.reduce(times_ms)))

    def _sorted(self, block: NDArray[np.float64]) -> NDArray[np.float64]:
        if (np.diff(block[:, TIME]) > 0).all():
            return block
        return block[np.lexsort((self._places(block), block[:, TIME]))]

    def _places(self, block: NDArray[np.float64]) -> NDArray[np.float64]:
        return -block[:, POSITION] if self.newest_first else block[:, POSITION]

    def _places_of(self, page: SpoolPage) -> tuple[int, int]:
        """The lowest and the highest."""
        lowest, highest = page.positions
        return (-highest, -lowest) if self.newest_first else page.positions

    def _placed(self, block: NDArray[np.float64]) -> PlacedRows:
        places = self._places(block).astype(np.int64)
        return PlacedRows(places, block[:, TIME].astype(np.int64), block[:, FIRST_VALUE:])

    def _destinations(self, names: Sequence[str]) -> NDArray[np.int64]:
        """[column of the spool]: its column in a block of `names`, or -1 if it is not among them."""
        destinations = np.full(len(self.columns), -1)
        destinations[[self.columns[name] for name in names]] = FIRST_VALUE + np.arange(len(names))
        return destinations


def _overlap(wanted: range, lowest: int, highest: int) -> bool:
    return lowest < wanted.stop and highest >= wanted.start


def _are_in(numbers: NDArray[np.int64], wanted: range) -> NDArray[np.bool_]:
    return (numbers >= wanted.start) & (numbers < wanted.stop)
