"""Places a replay after the rows that its assets have on the topic already, or tells its user why it cannot be."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from producers.history.newest import NewestRow
from producers.history.replay import Replay
from stream_ad.errors import StreamAdError
from stream_ad.wording import counted, duration, instant, listed

USABLE_FUTURE = 0.9  # of `limits.future_s`; the rest allows for a broker whose clock is behind

_NEW_NAME = "give the asset a new name, by the file's name or recording.asset"


class PlacedReplay(NamedTuple):
    """The replay as it is to be played, and what its user should know first."""

    replay: Replay
    warning: str | None = None


def place(replay: Replay, newest: Mapping[str, NewestRow], clock_ms: int) -> PlacedReplay:
    """Check a replay that starts at `clock_ms` against each asset's newest row.

    Rows that keep their own times are sent with a warning. Shifted rows are meant to be new: they are moved on to
    follow a history, or else `StreamAdError` is raised. They never follow live rows, which that would make late.
    """
    shift_ms = replay.shift_ms(clock_ms)
    tracks = replay.recordings.assets
    starts_ms = {asset: tracks[asset].spool.start_ms for asset in tracks if asset in newest}
    ahead = {asset: newest[asset] for asset in starts_ms if starts_ms[asset] + shift_ms <= newest[asset].time_ms}
    if not ahead:
        return PlacedReplay(replay)
    if not replay.shift_to_now:
        problem = _late_rows_in_words(replay, ahead, shift_ms)
        return PlacedReplay(replay, f"the scorer will set aside {problem}. To have them scored, {_NEW_NAME}")

    least_shift_ms = max(row.time_ms - starts_ms[asset] for asset, row in ahead.items()) + replay.period_ms
    lead_ms = least_shift_ms - shift_ms
    goes_on_from_history = all(row.history for row in ahead.values()) and not replay.has_history
    if goes_on_from_history and lead_ms <= USABLE_FUTURE * replay.recordings.settings.limits.future_s * 1000:
        end = instant(replay.recordings.end_ms + least_shift_ms)
        warning = (
            f"to follow the history of {listed(ahead, 3)}, the rows are dated up to {duration(lead_ms)} ahead of the "
            f"clock. Live rows from before {end} would then be set aside"
        )
        return PlacedReplay(replace(replay, least_shift_ms=least_shift_ms), warning)

    problem = f"nothing was sent: the scorer would set aside {_late_rows_in_words(replay, ahead, shift_ms)}"
    if goes_on_from_history:
        problem += f". To follow those, they would be dated {duration(lead_ms)} ahead, too far for limits.future_s"
    remedy = f"{_NEW_NAME}, and send all its periods in one replay, with --history-until TIME if it begins with history"
    if not replay.has_history and all(row.time_ms < clock_ms for row in ahead.values()):
        raise StreamAdError(f"{problem}. Replay at --speed 1, which starts at the present; or {remedy}")
    raise StreamAdError(f"{problem}. Instead, {remedy}")


def _late_rows_in_words(replay: Replay, ahead: Mapping[str, NewestRow], shift_ms: int) -> str:
    late_rows = 0
    for asset, newest in ahead.items():
        for chunk in replay.recordings.assets[asset].chunks(10_000):
            late_rows += int(np.count_nonzero(chunk.times_ms + shift_ms <= newest.time_ms))
            if chunk.times_ms[-1] + shift_ms > newest.time_ms:
                break
    reached = listed((f"{asset} up to {instant(row.time_ms)}" for asset, row in ahead.items()), 3)
    return f"{late_rows:,} of {counted(replay.recordings.rows, 'row')}, since the topic has rows of {reached}"
