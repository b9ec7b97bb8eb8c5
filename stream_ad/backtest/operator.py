"""Stands in for an operator, who follows a file of timed commands and accepts alarms that stand too long."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from stream_ad.alarms.commands import Command
from stream_ad.errors import StreamAdError
from stream_ad.recordings.entries import AssetMatcher, TimedEntry, read_entries
from stream_ad.recordings.formats.opening import errors_naming
from stream_ad.recordings.recordings import Recordings
from stream_ad.settings import describe_validation_error
from stream_ad.wording import duration, listed

# The columns of a file of commands, each with its other spellings.
_TIME_COLUMNS = {"time": ("timestamp", "date time", "date")}
_TEXT_COLUMNS = {
    "asset": (),
    "kind": (),
    "sensor": (),
    "new_name": ("new name",),
    "exemption": (),
    "duration_s": (),
    "user": (),
    "reason": (),
    "action": ("command",),
}


class ScriptedOperator:
    """The operator of one asset. A command takes effect after the rows up to its `issued_ms`."""

    def __init__(self, asset: str, commands: Iterable[Command], accept_after_ms: int | None) -> None:
        self._asset = asset
        self._commands = deque(commands)
        self._accept_after_ms = accept_after_ms
        self._alarm_since_ms: int | None = None

    def rows_until_action(self, times_ms: NDArray[np.int64]) -> int:
        """How many of the next rows can be scored before the operator might act, whatever their scores are."""
        rows = len(times_ms)
        if self._commands:
            rows = int(np.searchsorted(times_ms, self._commands[0].issued_ms, side="right"))
        if self._accept_after_ms is not None:
            earliest_start_ms = times_ms[0] if self._alarm_since_ms is None else self._alarm_since_ms
            rows = min(rows, int(np.searchsorted(times_ms, earliest_start_ms + self._accept_after_ms)) + 1)
        return rows

    def set_clock_back(self, by_ms: int) -> None:
        """An alarm that stands has stood no less long for that."""
        if self._alarm_since_ms is not None:
            self._alarm_since_ms -= by_ms

    def commands_before(self, time_ms: int) -> Iterator[Command]:
        """Take the commands that are due before a row at `time_ms`."""
        while self._commands and self._commands[0].issued_ms < time_ms:
            yield self._commands.popleft()

    def remaining_commands(self) -> Iterator[Command]:
        """Take the commands that follow the asset's last row."""
        while self._commands:
            yield self._commands.popleft()

    def react(self, times_ms: NDArray[np.int64], alarm: NDArray[np.bool_]) -> Command | None:
        """See the rows just scored, and accept the alarm if it has stood long enough by the last of them."""
        if self._accept_after_ms is None or not len(alarm):
            return None
        if not alarm[-1]:
            self._alarm_since_ms = None
            return None
        calm_rows = np.flatnonzero(~alarm)
        if len(calm_rows):
            self._alarm_since_ms = int(times_ms[calm_rows[-1] + 1])
        elif self._alarm_since_ms is None:
            self._alarm_since_ms = int(times_ms[0])

        now_ms = int(times_ms[-1])
        if now_ms - self._alarm_since_ms < self._accept_after_ms:
            return None
        self._alarm_since_ms = None
        return Command(
            id=f"accept-{now_ms}",
            issued_ms=now_ms,
            asset=self._asset,
            action="accept",
            user="--accept-after",
            reason=f"it stood for {duration(self._accept_after_ms)}",
        )


def read_commands(path: Path, recordings: Recordings) -> dict[str, list[Command]]:
    """Read a file of commands, by asset and in time order. If there is only one asset, a command need not name it."""
    matcher = AssetMatcher(list(recordings.assets))
    default_asset = next(iter(recordings.assets)) if len(recordings.assets) == 1 else ""
    commands: dict[str, list[Command]] = defaultdict(list)
    with errors_naming(path):
        for entry in read_entries(path, recordings.settings.recording, _TIME_COLUMNS, _TEXT_COLUMNS):
            if "time" not in entry.times_ms:
                raise StreamAdError(f"line {entry.line}: the command has no time")
            name = entry.cells.get("asset", default_asset)
            asset = matcher.find(name)
            if asset is None:
                problem = f"no recording is of {name!r}" if name else "the command names no asset"
                raise StreamAdError(f"line {entry.line}: {problem}; the assets are {listed(recordings.assets)}")
            commands[asset].append(_parse_command(entry, asset))
    return {asset: sorted(own, key=lambda command: command.issued_ms) for asset, own in commands.items()}


def _parse_command(entry: TimedEntry, asset: str) -> Command:
    cells = {field: cell for field, cell in entry.cells.items() if field != "time"}
    for field in cells.keys() & {"action", "kind"}:  # as people write them, such as "False alarm"
        cells[field] = re.sub(r"[\s-]+", "_", cells[field].lower())
    if "duration_s" in cells:  # with a decimal comma
        cells["duration_s"] = re.sub(r",(\d\d?)$", r".\1", cells["duration_s"])
    fields = {**cells, "asset": asset, "id": f"line-{entry.line}", "issued_ms": entry.times_ms["time"]}
    try:
        return Command.model_validate(fields)
    except ValidationError as error:
        raise StreamAdError(f"line {entry.line}: {describe_validation_error(error)}") from error
