"""The stretches of a history that an engineer leaves out: by their dates, or because a failure followed."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from stream_ad.errors import StreamAdError
from stream_ad.recordings.failure_log import match_assets, read_failures
from stream_ad.recordings.formats.suffixes import names_a_file
from stream_ad.recordings.ranges import read_ranges
from stream_ad.recordings.recordings import Recordings
from stream_ad.settings.plant_days import parse_stretch
from stream_ad.wording import did_you_mean, duration
from stream_ad.zones.names import zone_named


class LeftOutRange(NamedTuple):
    """The times from `start_ms` to `end_ms`, both included."""

    start_ms: int
    end_ms: int
    why: str
    asset: str | None = None  # None for every asset


class LeftOutTimes:
    """What is left out of some recordings. `warnings` tells of entries that change nothing."""

    def __init__(self, recordings: Recordings) -> None:
        self._recordings = recordings
        self._all: list[LeftOutRange] = []
        self.warnings: list[str] = []

    def of(self, asset: str) -> list[LeftOutRange]:
        return [each for each in self._all if each.asset in (asset, None)]

    def add_ranges(self, arguments: Iterable[str]) -> None:
        """Each argument is a file of ranges, or ranges with commas between, as in `2024-03-01..2024-03-09`."""
        for argument in arguments:
            if names_a_file(argument):
                self._add_file(Path(argument))
            else:
                self._add_typed(argument)

    def add_failures(self, log: Path, before_ms: int, after_ms: int) -> None:
        """Leave out the time in which each failure grew, and the time of its repair."""
        assets = list(self._recordings.assets)
        failures = match_assets(read_failures(log, self._recordings.settings.recording), assets)
        for unknown in sorted({failure.asset for failure in failures} - {*assets}):
            self.warnings.append(f"{log}: no recording is of {unknown!r}{did_you_mean(unknown, assets)}")
        for asset, time_ms, description in failures:
            why = f"from {duration(before_ms)} before a failure" + (f": {description}" if description else "")
            self._all.append(LeftOutRange(time_ms - before_ms, time_ms + after_ms, why, asset))

    def _add_file(self, path: Path) -> None:
        found = read_ranges(path, self._recordings)
        self.warnings += found.warnings
        if not found.by_asset:
            self.warnings.append(f"{path} leaves out nothing")
        for asset, ranges in found.by_asset.items():
            self._all += [
                LeftOutRange(start_ms, end_ms, f"listed in {path.name}", asset) for start_ms, end_ms in ranges
            ]

    def _add_typed(self, argument: str) -> None:
        zone = zone_named(self._recordings.settings.recording.timezone)
        for text in _parts(argument):
            try:
                start, end = parse_stretch(text)
            except ValueError as error:
                raise StreamAdError(f"--exclude {error}; or name a file with the columns start and end") from error
            start_ms, end_ms = _instants_ms((start, end), zone)
            if end_ms <= self._recordings.start_ms or start_ms > self._recordings.end_ms:
                self.warnings.append(f"--exclude {text} is outside the recordings' times, and leaves out nothing")
            self._all.append(LeftOutRange(start_ms, end_ms - 1, "by --exclude"))


def _parts(argument: str) -> Iterator[str]:
    return (part.strip() for part in argument.replace(";", ",").split(",") if part.strip())


def _instants_ms(moments: Sequence[datetime], zone: tzinfo) -> list[int]:
    return [round(moment.replace(tzinfo=zone).timestamp() * 1000) for moment in moments]
