"""Reads a failure log: which asset failed, when, and how."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from stream_ad.errors import StreamAdError
from stream_ad.recordings.entries import ASSET_COLUMNS, AssetMatcher, read_entries
from stream_ad.recordings.formats.opening import errors_naming
from stream_ad.settings.recording import RecordingSettings
from stream_ad.wording import instant, listed

# The columns of a log, each with its other spellings. Of several that a log has, the earliest here is read.
TIME_COLUMNS = {
    "time": (
        *("failure time", "failure date", "time of failure", "date of failure", "failed at", "failed"),
        *("timestamp", "date time", "date/time", "date", "event time", "event date", "occurred", "when"),
        *("start", "start time", "start date", "reported"),
    )
}
TEXT_COLUMNS = {
    "asset": ASSET_COLUMNS,
    "description": (
        *("failure description", "failure", "failure mode", "fault", "problem", "remarks", "remark", "comment"),
        *("comments", "notes", "note", "details", "cause", "reason", "event", "component"),
    ),
}
_SPACES_AND_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")  # a description is printed on one line of a terminal


class Failure(NamedTuple):
    """One line of a failure log."""

    asset: str  # as the log spells it, or empty if it names none; see `match_assets`
    time_ms: int  # of a bare date, the start of its day
    description: str = ""


def read_failures(path: Path, recording_settings: RecordingSettings) -> list[Failure]:
    """The log's failures in time order. Times without a zone are in that of the recordings."""
    failures = []
    with errors_naming(path):
        for entry in read_entries(path, recording_settings, TIME_COLUMNS, TEXT_COLUMNS):
            if "time" not in entry.times_ms:
                raise StreamAdError(f"line {entry.line}: the failure has no time")
            description = _SPACES_AND_CONTROLS.sub(" ", entry.cells.get("description", "")).strip()
            failures.append(Failure(entry.cells.get("asset", ""), entry.times_ms["time"], description))
    return sorted(failures, key=lambda failure: failure.time_ms)


def match_assets(failures: Iterable[Failure], assets: Sequence[str]) -> list[Failure]:
    """The same failures, with their assets spelt as in `assets`. A name that is none of them stays as it is.

    A failure need not name its asset if there is only one. Raises `StreamAdError` if it should have.
    """
    matcher = AssetMatcher(assets)
    matched = []
    for failure in failures:
        if not failure.asset and len(assets) != 1:
            raise StreamAdError(
                f"the failure at {instant(failure.time_ms)} has nothing under 'asset'; the assets are {listed(assets)}"
            )
        name = failure.asset or assets[0]
        matched.append(failure._replace(asset=matcher.find(name) or name))
    return matched
