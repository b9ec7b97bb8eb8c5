"""The failures that a backtest should have warned of, and how early a call may come to count as a warning."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Self

from stream_ad.errors import StreamAdError
from stream_ad.recordings.failure_log import Failure, match_assets, read_failures
from stream_ad.recordings.formats.opening import errors_naming
from stream_ad.recordings.recordings import Recordings
from stream_ad.wording import UNITS_MS, counted, did_you_mean, listed, parse_duration

WARNING_WINDOW = "60d"
REPAIRS_IN_A_WINDOW = 10  # unless it is given, the repair time is this many times shorter than the warning window
LONGEST_DAYS = 36_500
NAMED_UNKNOWN_ASSETS = 3  # that each get a warning with a suggestion


class WarningRule(NamedTuple):
    """Which calls belong to a failure."""

    window_ms: int  # a call at most this long before it is a warning
    repair_ms: int  # a call less than this long after it is of the failure itself, or of its repair

    @classmethod
    def parse(cls, window: str | None = None, repair: str | None = None) -> Self:
        """From the durations as a user types them."""
        window_ms = parse_duration(window or WARNING_WINDOW)
        if not window_ms:
            raise StreamAdError("--warning-window must be longer than 0")
        repair_ms = parse_duration(repair) if repair else window_ms // REPAIRS_IN_A_WINDOW
        if max(window_ms, repair_ms) > LONGEST_DAYS * UNITS_MS["d"]:
            raise StreamAdError(f"--warning-window and --repair-time can be at most {LONGEST_DAYS}d")
        return cls(window_ms, repair_ms)


class LoggedFailures:
    """The failures in the log `path`, with their assets spelt as in the recordings."""

    def __init__(self, recordings: Recordings, path: Path, rule: WarningRule) -> None:
        self.path = path
        self.rule = rule
        failures = read_failures(path, recordings.settings.recording)
        with errors_naming(path):
            failures = match_assets(failures, list(recordings.assets))

        by_asset: dict[str, list[Failure]] = defaultdict(list)
        for failure in _merged(failures):
            by_asset[failure.asset].append(failure)
        self.by_asset = dict(by_asset)  # each in time order; also of assets that the recordings lack
        self.warnings = list(self._doubts(list(recordings.assets)))

    def times_ms(self, asset: str) -> list[int]:
        return [failure.time_ms for failure in self.by_asset.get(asset, ())]

    def _doubts(self, assets: list[str]) -> Iterator[str]:
        if not self.by_asset:
            yield f"{self.path}: it lists no failure"
        unknown = sorted(self.by_asset.keys() - set(assets))
        for name in unknown[:NAMED_UNKNOWN_ASSETS]:
            left_out = counted(len(self.by_asset[name]), "failure")
            yield f"{self.path}: {left_out} left out, since no recording is of {name!r}{did_you_mean(name, assets)}"
        if others := unknown[NAMED_UNKNOWN_ASSETS:]:
            yield f"{self.path}: likewise those of {listed(map(repr, others))}"


def _merged(failures: list[Failure]) -> Iterator[Failure]:
    """Lines with the same asset and time tell of one failure, such as one for each part that was damaged."""
    for (asset, time_ms), lines in groupby(sorted(failures, key=_identity), key=_identity):
        descriptions = dict.fromkeys(line.description for line in lines if line.description)
        yield Failure(asset, time_ms, "; ".join(descriptions))


def _identity(failure: Failure) -> tuple[str, int]:
    return failure.asset, failure.time_ms
