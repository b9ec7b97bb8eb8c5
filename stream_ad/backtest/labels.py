"""Says which rows are truly faulty, from a column of the recordings or from a file of time ranges."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stream_ad.errors import StreamAdError
from stream_ad.recordings.entries import AbsentColumn, AssetMatcher, TimedEntry, read_entries
from stream_ad.recordings.formats.opening import errors_naming
from stream_ad.recordings.layouts.wide import LABEL_WORDS
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.spool import Chunk
from stream_ad.recordings.times.spellings import DAY_MS, is_date
from stream_ad.wording import listed

# The columns of a file of ranges, each with its other spellings.
_TIME_COLUMNS = {
    "start": ("start time", "start date", "from", "begin", "started", "onset"),
    "end": ("end time", "end date", "to", "until", "stop", "ended"),
}
_TEXT_COLUMNS = {"asset": ("asset id", "asset name", "machine", "device", "equipment"), "label": ("fault", "anomaly")}
FOR_EVER_MS = 1 << 62
_FOR_A_FAILURE_LOG = "if it is a log of failures, give it to --failures, which measures the warning before each"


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
            with errors_naming(ranges):
                self._faults = self._read_ranges(ranges, recordings)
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

    def _read_ranges(self, path: Path, recordings: Recordings) -> dict[str | None, NDArray[np.int64]]:
        matcher = AssetMatcher(list(recordings.assets))
        faults: dict[str | None, list[tuple[int, int]]] = defaultdict(list)
        unknown_assets = set()
        lines_outside = []
        whole_span_ms = (recordings.start_ms, recordings.end_ms)
        are_instants = set()
        for entry in _read_entries(path, recordings):
            start_ms, end_ms = _range_ms(entry)
            are_instants.add(start_ms == end_ms)
            is_fault = _is_fault(entry)
            asset = None
            first_ms, last_ms = whole_span_ms
            if "asset" in entry.cells:
                if (asset := matcher.find(entry.cells["asset"])) is None:
                    unknown_assets.add(entry.cells["asset"])
                    continue
                first_ms = recordings.assets[asset].spool.start_ms
                last_ms = recordings.assets[asset].spool.end_ms
            if end_ms < first_ms or start_ms > last_ms:
                lines_outside.append(entry.line)
            elif is_fault:
                faults[asset].append((start_ms, end_ms))
        if are_instants == {True}:
            self.warnings.append(f"{path}: every range ends where it starts; {_FOR_A_FAILURE_LOG}")
        if unknown_assets:
            unknown = listed(sorted(unknown_assets))
            self.warnings.append(f"{path}: no recording is of {unknown}; the assets are {listed(recordings.assets)}")
        if None in faults and len(recordings.assets) > 1:
            self.warnings.append(f"{path}: ranges with nothing under 'asset' were applied to every asset")
        if lines_outside:
            self.warnings.append(
                f"{path}: outside the recordings' times, perhaps by its zone: line {listed(lines_outside)}"
            )
        # Starts and ends are sorted apart: a time is in some range if more have begun than have ended.
        return {asset: np.sort(ranges, axis=0) for asset, ranges in faults.items()}


def _read_entries(path: Path, recordings: Recordings) -> Iterator[TimedEntry]:
    try:
        yield from read_entries(path, recordings.settings.recording, _TIME_COLUMNS, _TEXT_COLUMNS)
    except AbsentColumn as error:
        raise StreamAdError(f"{error}; {_FOR_A_FAILURE_LOG}") from error


def _range_ms(entry: TimedEntry) -> tuple[int, int]:
    """The first and last instant of the range. One without an end goes on for ever."""
    if "start" not in entry.times_ms:
        raise StreamAdError(f"line {entry.line}: the range has no start")
    start_ms = entry.times_ms["start"]
    end_ms = entry.times_ms.get("end", FOR_EVER_MS)
    end = entry.cells.get("end", "")
    if is_date(end) and is_date(f"{end} 00:00:00"):  # a bare date, which includes its day
        end_ms += DAY_MS - 1
    if end_ms < start_ms:
        raise StreamAdError(f"line {entry.line}: the range ends before it starts")
    return start_ms, end_ms


def _is_fault(entry: TimedEntry) -> bool:
    """A range is a fault unless its label says otherwise, as the console's export does for a false alarm."""
    label = entry.cells.get("label", "1").lower().removesuffix(".0")
    if (meaning := (LABEL_WORDS | {"0": 0, "1": 1}).get(label)) is None:
        raise StreamAdError(f"line {entry.line}: the label is {label!r}; write 1 for a fault and 0 for a false alarm")
    return bool(meaning)
