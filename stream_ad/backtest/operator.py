"""Stands in for an operator: a file of timed commands, and the habit of accepting alarms that stand too long."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from stream_ad.alarms.commands import Command
from stream_ad.backtest.entries import AssetNames, read_entries
from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.opening import errors_naming
from stream_ad.recordings.recordings import Recordings
from stream_ad.settings import describe
from stream_ad.wording import duration, listed

_TIMES = {"time": ("timestamp", "date time", "date")}
_TEXTS = dict.fromkeys(("asset", "kind", "sensor", "duration_s", "user", "reason"), ()) | {"action": ("command",)}


class Timed(NamedTuple):
    time_ms: int
    command: Command


class Operator:
    """Of one asset. A command takes effect after the rows up to its time."""

    def __init__(self, asset: str, commands: Iterable[Timed], accept_after_ms: int | None) -> None:
        self._asset = asset
        self._commands = deque(commands)
        self._accept_after_ms = accept_after_ms
        self._standing_since_ms: int | None = None

    def quiet_rows(self, times_ms: NDArray[np.int64]) -> int:
        """How many of the next rows can be scored before the operator might act, whatever their scores are."""
        rows = len(times_ms)
        if self._commands:
            rows = int(np.searchsorted(times_ms, self._commands[0].time_ms, side="right"))
        if self._accept_after_ms is not None:
            since_ms = times_ms[0] if self._standing_since_ms is None else self._standing_since_ms
            rows = min(rows, int(np.searchsorted(times_ms, since_ms + self._accept_after_ms)) + 1)
        return rows

    def before(self, time_ms: int | None) -> Iterator[Timed]:
        """The commands due before a row at `time_ms`; with none, all that remain."""
        while self._commands and (time_ms is None or self._commands[0].time_ms < time_ms):
            yield self._commands.popleft()

    def after(self, times_ms: NDArray[np.int64], alarm: NDArray[np.bool_]) -> Iterator[Timed]:
        """An acceptance, if the alarm has stood long enough by the last of these rows."""
        if self._accept_after_ms is None or not len(alarm):
            return
        calm = np.flatnonzero(~alarm)
        if not alarm[-1]:
            self._standing_since_ms = None
            return
        if len(calm) or self._standing_since_ms is None:
            self._standing_since_ms = int(times_ms[calm[-1] + 1 if len(calm) else 0])
        if (now_ms := int(times_ms[-1])) - self._standing_since_ms >= self._accept_after_ms:
            self._standing_since_ms = None
            reason = f"it stood for {duration(self._accept_after_ms)}"
            yield Timed(
                now_ms,
                Command(
                    id=f"accept-{now_ms}",
                    issued_ms=now_ms,
                    asset=self._asset,
                    action="accept",
                    user="--accept-after",
                    reason=reason,
                ),
            )


def read_commands(path: Path, recordings: Recordings) -> dict[str, list[Timed]]:
    """By asset, in time order. If there is only one asset, a command need not name it."""
    names = AssetNames(list(recordings.assets))
    only = next(iter(recordings.assets)) if len(recordings.assets) == 1 else ""
    commands: dict[str, list[Timed]] = defaultdict(list)
    with errors_naming(path):
        for line, cells, times_ms in read_entries(path, recordings.settings.recording, _TIMES, _TEXTS):
            if cells.pop("time", None) is None:
                raise StreamAdError(f"line {line}: the command has no time")
            if (asset := names.find(name := cells.get("asset", only))) is None:
                problem = f"no recording is of {name!r}" if name else "the command names no asset"
                raise StreamAdError(f"line {line}: {problem}; the assets are {listed(recordings.assets)}")
            for word in cells.keys() & {"action", "kind"}:
                cells[word] = re.sub(r"[\s-]+", "_", cells[word].lower())
            if "duration_s" in cells:
                cells["duration_s"] = re.sub(r",(\d\d?)$", r".\1", cells["duration_s"])
            try:
                command = Command.model_validate(
                    {**cells, "asset": asset, "id": f"line-{line}", "issued_ms": times_ms["time"]}
                )
            except ValidationError as error:
                raise StreamAdError(f"line {line}: {describe(error)}") from error
            commands[asset].append(Timed(times_ms["time"], command))
    return {asset: sorted(timed, key=lambda each: each.time_ms) for asset, timed in commands.items()}
