"""Reads a file of time ranges in which assets were faulty."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from stream_ad.errors import StreamAdError
from stream_ad.recordings.entries import ASSET_COLUMNS, AbsentColumn, AssetMatcher, TimedEntry, read_entries
from stream_ad.recordings.formats.opening import errors_naming
from stream_ad.recordings.layouts.wide import LABEL_WORDS
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.times.spellings import DAY_MS, is_bare_date
from stream_ad.wording import listed

# The columns of a file of ranges, each with its other spellings.
_TIME_COLUMNS = {
    "start": ("start time", "start date", "from", "begin", "started", "onset"),
    "end": ("end time", "end date", "to", "until", "stop", "ended"),
}
_TEXT_COLUMNS = {"asset": ASSET_COLUMNS, "label": ("fault", "anomaly")}
FOR_EVER_MS = 1 << 62
_FOR_A_FAILURE_LOG = "if it is a log of failures, give it to --failures"


class FaultyRanges(NamedTuple):
    """What a file says of some recordings."""

    by_asset: dict[str | None, list[tuple[int, int]]]  # each one's first and last instant; `None` is every asset
    warnings: list[str]


def read_ranges(path: Path, recordings: Recordings) -> FaultyRanges:
    """The ranges that are faults, and that overlap their asset's recording."""
    with errors_naming(path):
        try:
            return _read_ranges(path, recordings)
        except AbsentColumn as error:
            raise StreamAdError(f"{error}; {_FOR_A_FAILURE_LOG}") from error


def _read_ranges(path: Path, recordings: Recordings) -> FaultyRanges:
    matcher = AssetMatcher(list(recordings.assets))
    faults: dict[str | None, list[tuple[int, int]]] = defaultdict(list)
    unknown_assets = set()
    lines_outside = []
    are_instants = set()
    whole_span_ms = (recordings.start_ms, recordings.end_ms)
    for entry in read_entries(path, recordings.settings.recording, _TIME_COLUMNS, _TEXT_COLUMNS):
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

    warnings = []
    if are_instants == {True}:
        warnings.append(f"{path}: every range ends where it starts; {_FOR_A_FAILURE_LOG}")
    if unknown_assets:
        unknown = listed(sorted(unknown_assets))
        warnings.append(f"{path}: no recording is of {unknown}; the assets are {listed(recordings.assets)}")
    if None in faults and len(recordings.assets) > 1:
        warnings.append(f"{path}: ranges with nothing under 'asset' were applied to every asset")
    if lines_outside:
        warnings.append(f"{path}: outside the recordings' times, perhaps by its zone: line {listed(lines_outside)}")
    return FaultyRanges(dict(faults), warnings)


def _range_ms(entry: TimedEntry) -> tuple[int, int]:
    """The first and last instant of the range. One without an end goes on for ever."""
    if "start" not in entry.times_ms:
        raise StreamAdError(f"line {entry.line}: the range has no start")
    start_ms = entry.times_ms["start"]
    end_ms = entry.times_ms.get("end", FOR_EVER_MS)
    if is_bare_date(entry.cells.get("end", "")):  # which includes its day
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
