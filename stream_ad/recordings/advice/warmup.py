"""Chooses a warm-up that covers an asset's rhythms, and leaves some of its recording to be watched."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from stream_ad.recordings.advice.rhythms import SeenRhythm
from stream_ad.recordings.track import Track
from stream_ad.settings.monitor import FEWEST_WARMUP_ROWS, MOST_WARMUP_ROWS, MonitorSettings
from stream_ad.wording import UNITS_MS, duration, listed

# By kind of rhythm: the turns that a warm-up needs, and those that it had better have. Days should include weekends.
TURNS = {"cycle": (4, 10), "day": (3, 14), "possible day": (1, 3), "week": (2, 4), "year": (1, 1)}
MOST_CELLS = 10_000_000  # of a warm-up, which is held in memory
_IN_WORDS = {
    "day": "a daily rhythm",
    "possible day": "what may be a daily rhythm",
    "week": "a weekly rhythm",
    "year": "the seasons",
}


class WarmupAdvice(NamedTuple):
    """What is wrong with an asset's warm-up, and the remedy."""

    finding: str
    warmup: str | None  # a better one, if the recording has room for it
    reason: str  # for that


def rhythm_in_words(rhythm: SeenRhythm) -> str:
    """Such as `a daily rhythm`."""
    if rhythm.kind == "cycle":
        return f"a cycle of {duration(rhythm.length_ms)}"
    return _IN_WORDS[rhythm.kind]


def advise_on_warmup(track: Track, rhythms: Sequence[SeenRhythm], monitor: MonitorSettings) -> WarmupAdvice | None:
    """`None` if the warm-up that is set covers every rhythm, and no shorter one is needed that would."""
    period_ms = track.survey.period_ms or 1
    present_ms = monitor.warmup_rows(period_ms) * period_ms
    recorded_ms = min(track.spool.rows * period_ms, track.spool.end_ms - track.spool.start_ms + period_ms)
    most_ms = min(MOST_WARMUP_ROWS, MOST_CELLS // len(track.sensors)) * period_ms
    room_ms = min(most_ms, recorded_ms * 2 // 3)
    fitting = [rhythm for rhythm in rhythms if _needed_ms(rhythm) <= room_ms]
    missed = [rhythm for rhythm in rhythms if present_ms < 0.99 * _needed_ms(rhythm)]
    is_too_long = present_ms > 0.8 * recorded_ms
    if not missed and not (is_too_long and fitting):
        return None

    better = None
    reason = "as much as there is room for"
    if any(rhythm in fitting for rhythm in missed) or (is_too_long and fitting):
        ample_ms = max(TURNS[rhythm.kind][1] * rhythm.length_ms for rhythm in fitting)
        least_ms = max(FEWEST_WARMUP_ROWS * period_ms, *map(_needed_ms, fitting))
        if is_too_long:
            least_ms = max(least_ms, recorded_ms // 3)
        better = _as_setting(max(least_ms, min(ample_ms, room_ms, recorded_ms // 2)))
        reason = f"to cover {' and '.join(map(rhythm_in_words, fitting))}"
    elif room_ms > 1.5 * present_ms and missed[0].kind != "year":
        better = _as_setting(room_ms)

    length = monitor.warmup if monitor.warmup_ms else f"{monitor.warmup_in_words} ({duration(present_ms)})"
    problem = f"is too short for {_with_sensors(missed, track)}" if missed else "leaves little or nothing to watch"
    remedies = [f'set monitor.warmup = "{better}"'] if better else []
    if beyond := [rhythm for rhythm in missed if rhythm not in fitting]:
        history = duration(max(map(_needed_ms, beyond)))
        remedies.append(f"give `stream-ad train` {history} of history or more")
    return WarmupAdvice(f"a warm-up of {length} {problem}; {', or better '.join(remedies)}", better, reason)


def _with_sensors(rhythms: Sequence[SeenRhythm], track: Track) -> str:
    """Such as `a daily rhythm (load, oil) and the seasons (oil)`."""
    return " and ".join(
        f"{rhythm_in_words(rhythm)} ({listed((track.sensors[column] for column in rhythm.columns), 3)})"
        for rhythm in rhythms
    )


def _needed_ms(rhythm: SeenRhythm) -> int:
    return TURNS[rhythm.kind][0] * rhythm.length_ms


def _as_setting(length_ms: int) -> str:
    """A duration such as `14d`: rounded up, in the largest unit of which it has at least two."""
    unit = next((unit for unit, size in UNITS_MS.items() if length_ms >= 2 * size), "ms")
    return f"{math.ceil(length_ms / UNITS_MS[unit] - 0.01)}{unit}"
