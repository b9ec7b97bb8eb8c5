"""The pages in which a spool keeps its rows in the temporary file."""

import os
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A stored row is floats: its time, which a float holds exactly, its position in its source's order, and its values.
TIME, POSITION, FIRST_VALUE = range(3)


class SpoolPage(NamedTuple):
    """Where some rows, in time order, lie in the file."""

    start_ms: int
    end_ms: int
    positions: tuple[int, int]  # the lowest and the highest
    offset: int  # in bytes
    rows: int
    columns: NDArray[np.intp]  # the spool's columns that it stores; the others have no value in these rows

    @staticmethod
    def write(store: IO[bytes], stored: NDArray[np.float64], columns: NDArray[np.intp]) -> "SpoolPage":
        offset = store.seek(0, os.SEEK_END)
        store.write(stored.tobytes())
        positions = int(stored[:, POSITION].min()), int(stored[:, POSITION].max())
        return SpoolPage(int(stored[0, TIME]), int(stored[-1, TIME]), positions, offset, len(stored), columns)

    def read(self, store: IO[bytes]) -> NDArray[np.float64]:
        """The rows as they are stored."""
        store.seek(self.offset)
        size_bytes = 8 * self.rows * (FIRST_VALUE + len(self.columns))
        return np.frombuffer(store.read(size_bytes)).reshape(self.rows, -1)

    def widened(self, stored: NDArray[np.float64], destinations: NDArray[np.int64], wanted: int) -> NDArray[np.float64]:
        """The stored rows with the `wanted` number of columns of values, which are NaN if the page lacks them.

        `destinations` is [column of the spool]: its column in the result, or -1.
        """
        width = FIRST_VALUE + wanted
        targets = np.concatenate([[TIME, POSITION], destinations[self.columns]])
        if np.array_equal(targets, np.arange(width)):
            return stored
        is_wanted = targets >= 0
        block = np.full((self.rows, width), np.nan)
        block[:, targets[is_wanted]] = stored[:, is_wanted]
        return block
