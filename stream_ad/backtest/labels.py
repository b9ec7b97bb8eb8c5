"""Which rows are truly faulty, from a column of the recordings or from a file of time ranges."""

from collections import defaultdict
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stream_ad.backtest.entries import AssetNames, Entry, read_entries
from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.opening import errors_naming
from stream_ad.recordings.layouts.wide import LABEL_WORDS
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.spool import Chunk
from stream_ad.recordings.times.spellings import DAY_MS, is_date
from stream_ad.wording import listed

_TIMES = {
    "start": ("start time", "start date", "from", "begin", "started", "onset"),
    "end": ("end time", "end date", "to", "until", "stop", "ended"),
}
_TEXTS = {"asset": ("asset id", "asset name", "machine", "device", "equipment"), "label": ("fault", "anomaly")}
FOR_EVER_MS = 1 << 62


class Truth(IntEnum):
    unknown = -1
    healthy = 0
    faulty = 1


class Labels:
    """Without `ranges`, the recordings' own column decides, if they have one."""

    def __init__(self, recordings: Recordings, ranges: Path | None = None) -> None:
        self.warnings: list[str] = []
        self.source: str | None = None
        self._faults: dict[str | None, NDArray[np.int64]] | None = None  # [range, start and end]; None is any asset
        if ranges is not None:
            self.source = f"ranges in {ranges}"
            with errors_naming(ranges):
                self._faults = self._read(ranges, recordings)
        elif recordings.labels:
            self.source = f"column {recordings.labels!r}"
            if bare := [asset for asset, track in recordings.assets.items() if not track.labelled]:
                self.warnings.append(f"without labels, so left out of the accuracy: {listed(bare)}")

    def of(self, asset: str, chunk: Chunk) -> NDArray[np.int8]:
        """[row]: a `Truth`."""
        truth = np.full(len(chunk.times_ms), Truth.unknown, np.int8)
        if self._faults is not None:
            truth[:] = Truth.healthy
            for starts, ends in (self._faults[key].T for key in (asset, None) if key in self._faults):
                begun = np.searchsorted(starts, chunk.times_ms, side="right")
                truth[begun > np.searchsorted(ends, chunk.times_ms)] = Truth.faulty
        elif chunk.labels is not None:
            truth[:] = np.sign(np.nan_to_num(chunk.labels))
        return truth

    def _read(self, path: Path, recordings: Recordings) -> dict[str | None, NDArray[np.int64]]:
        names = AssetNames(list(recordings.assets))
        faults: dict[str | None, list[tuple[int, int]]] = defaultdict(list)
        strangers, outside = set(), []
        everything = recordings.start_ms, recordings.end_ms
        for entry in read_entries(path, recordings.settings.recording, _TIMES, _TEXTS):
            (start_ms, end_ms), faulty = _range(entry), _is_fault(entry)
            asset, (first_ms, last_ms) = None, everything
            if "asset" in entry.cells:
                if (asset := names.find(entry.cells["asset"])) is None:
                    strangers.add(entry.cells["asset"])
                    continue
                first_ms, last_ms = recordings.assets[asset].spool.start_ms, recordings.assets[asset].spool.end_ms
            if end_ms < first_ms or start_ms > last_ms:
                outside.append(entry.line)
            elif faulty:
                faults[asset].append((start_ms, end_ms))
        if strangers:
            self.warnings.append(
                f"{path}: no recording is of {listed(sorted(strangers))}; the assets are {listed(recordings.assets)}"
            )
        if None in faults and len(recordings.assets) > 1:
            self.warnings.append(f"{path}: ranges with nothing under 'asset' were applied to every asset")
        if outside:
            self.warnings.append(f"{path}: outside the recordings' times, perhaps by its zone: line {listed(outside)}")
        # Starts and ends are sorted apart: a time is in some range if more have begun than have ended.
        return {asset: np.sort(ranges, axis=0) for asset, ranges in faults.items()}


def _range(entry: Entry) -> tuple[int, int]:
    if "start" not in entry.times_ms:
        raise StreamAdError(f"line {entry.line}: the range has no start")
    start_ms, end_ms = entry.times_ms["start"], entry.times_ms.get("end", FOR_EVER_MS)
    end = entry.cells.get("end", "")
    if is_date(end) and is_date(f"{end} 00:00:00"):  # a bare date, which includes its day
        end_ms += DAY_MS - 1
    if end_ms < start_ms:
        raise StreamAdError(f"line {entry.line}: the range ends before it starts")
    return start_ms, end_ms


def _is_fault(entry: Entry) -> bool:
    label = entry.cells.get("label", "1").lower().removesuffix(".0")
    if (meaning := (LABEL_WORDS | {"0": 0, "1": 1}).get(label)) is None:
        raise StreamAdError(f"line {entry.line}: the label is {label!r}; write 1 for a fault and 0 for a false alarm")
    return bool(meaning)
