"""Says which rows are truly faulty, from a column of the recordings or from a file of time ranges."""

from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.ranges import read_ranges
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.spool import Chunk
from stream_ad.wording import listed


class Truth(IntEnum):
    """What the labels say of a row."""

    unknown = -1
    healthy = 0
    faulty = 1


class Labels:
    """The truth about each row, by the file `ranges`, or else by the recordings' own column if they have one."""

    def __init__(self, recordings: Recordings, ranges: Path | None = None) -> None:
        self.warnings: list[str] = []
        self.source: str | None = None  # where the labels come from, for the user
        # By asset, or under `None` for every asset: [range, start and end].
        self._faults: dict[str | None, NDArray[np.int64]] | None = None
        if ranges is not None:
            self.source = f"ranges in {ranges}"
            by_asset, self.warnings = read_ranges(ranges, recordings)
            # Starts and ends are sorted apart: a time is in some range if more have begun than have ended.
            self._faults = {asset: np.sort(own, axis=0) for asset, own in by_asset.items()}
        elif recordings.labels:
            self.source = f"column {recordings.labels!r}"
            if unlabelled := [asset for asset, track in recordings.assets.items() if not track.labelled]:
                self.warnings.append(f"without labels, so left out of the accuracy: {listed(unlabelled)}")

    def of(self, asset: str, chunk: Chunk) -> NDArray[np.int8]:
        """[row]: the `Truth` about each row of an asset's chunk."""
        truth = np.full(len(chunk.times_ms), Truth.unknown, np.int8)
        if self._faults is not None:
            truth[:] = Truth.healthy
            for owner in self._faults.keys() & {asset, None}:
                starts_ms, ends_ms = self._faults[owner].T
                begun = np.searchsorted(starts_ms, chunk.times_ms, side="right")
                ended = np.searchsorted(ends_ms, chunk.times_ms)
                truth[begun > ended] = Truth.faulty
        elif chunk.labels is not None:
            truth[:] = np.sign(np.nan_to_num(chunk.labels))
        return truth
