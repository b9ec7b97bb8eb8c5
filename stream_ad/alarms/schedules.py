"""Whether episodes keep a schedule. The likelier an interval is to be a timer's, the fewer episodes prove it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from stream_ad.alarms.records import FrozenModel

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

FEWEST = 3  # episodes that make a schedule
ROUND_PERIODS_MS = tuple(hours * HOUR_MS for hours in (1, 2, 3, 4, 6, 8, 12, 24, 48, 72, 7 * 24, 14 * 24))
SHORTEST_PERIOD_MS = HOUR_MS  # what comes more often is an oscillation
JITTER = 0.03  # of the period
LEAST_JITTER_MS, MOST_JITTER_MS = 2 * MINUTE_MS, 30 * MINUTE_MS
EXACT = 0.001  # of the period: two intervals that agree so well are a timer's, whatever their length
MOST_SKIPPED = 3  # occurrences running, as over a long weekend
MOST_A_DAY = 3  # episodes at uneven intervals that can each be a daily routine
DAYS_AMONG_OTHERS = 5  # which one of those needs, since there are more ways to find it by chance


class Schedule(FrozenModel):
    """When a routine is due. It counts from the last occurrence, so it follows a timer that runs a little slow."""

    period_ms: int
    last_ms: int
    clock_change: int = 0  # hours by which it has moved. The next change can only take it back

    @property
    def lapses_ms(self) -> int:
        """By when it must have come again."""
        return self.last_ms + (MOST_SKIPPED + 1) * self.period_ms + _jitter_ms(self.period_ms) + self._slack_ms

    def after(self, time_ms: int) -> "Schedule | None":
        """The schedule once an episode has come at this time, if that is on time."""
        periods = round((time_ms - self.last_ms) / self.period_ms)
        if not 1 <= periods <= MOST_SKIPPED + 1:
            return None
        late_ms = time_ms - self.last_ms - periods * self.period_ms
        for hours in (0, 1, -1) if self._slack_ms else (0,):
            if abs(late_ms - hours * HOUR_MS) <= _jitter_ms(self.period_ms) / (2 if hours else 1):
                moved = self.clock_change + hours
                return (
                    Schedule(period_ms=self.period_ms, last_ms=time_ms, clock_change=moved) if abs(moved) < 2 else None
                )
        return None

    @property
    def _slack_ms(self) -> int:
        return 0 if self.period_ms % DAY_MS else HOUR_MS


def find_schedule(times_ms: Sequence[int]) -> tuple[Schedule, Sequence[int]] | None:
    """A schedule that the last of these rising times completes, with the times that keep it."""
    for period_ms, kept_ms in _candidates(times_ms):
        schedule: Schedule | None = Schedule(period_ms=period_ms, last_ms=kept_ms[0])
        for time_ms in kept_ms[1:]:
            schedule = schedule and schedule.after(time_ms)
        if schedule:
            return schedule, kept_ms
    return None


def _candidates(times_ms: Sequence[int]) -> Iterator[tuple[int, Sequence[int]]]:
    if len(times_ms) < FEWEST:
        return
    fewest = FEWEST if len(times_ms) <= FEWEST + 1 else FEWEST + 1  # what has come at odd times must prove more
    latest_ms = _intervals(times_ms[-fewest:])
    for period_ms in ROUND_PERIODS_MS:
        # One interval may hold a skipped occurrence or a change of the clocks, but not both.
        jitter_ms = _jitter_ms(period_ms)
        odd_ms = [each for each in latest_ms if abs(each - period_ms) > jitter_ms]
        if len(odd_ms) <= 1 and all(
            each < 1.5 * period_ms or abs(each - 2 * period_ms) <= jitter_ms for each in odd_ms
        ):
            yield period_ms, times_ms[-fewest:]

    needed = fewest if max(latest_ms) - min(latest_ms) <= EXACT * min(latest_ms) else fewest + 1
    intervals_ms = _intervals(times_ms[-needed:])
    period_ms = sum(intervals_ms) // len(intervals_ms)
    is_even = max(intervals_ms) - min(intervals_ms) <= _jitter_ms(period_ms)
    if len(times_ms) >= needed and is_even and period_ms >= SHORTEST_PERIOD_MS:
        yield period_ms, times_ms[-needed:]

    if daily_ms := _daily_among_others(times_ms):
        yield DAY_MS, daily_ms


def _daily_among_others(times_ms: Sequence[int]) -> list[int]:
    """The episodes at the last one's time of day, on days running, if there are few others between them."""
    days_ago = range(DAYS_AMONG_OTHERS)[::-1]
    due_ms = [times_ms[-1] - days * DAY_MS for days in days_ago]
    kept_ms = [time_ms for time_ms in times_ms if any(abs(time_ms - due) <= MOST_JITTER_MS / 2 for due in due_ms)]
    meanwhile = sum(time_ms > kept_ms[0] for time_ms in times_ms)
    return kept_ms if len(kept_ms) == DAYS_AMONG_OTHERS and meanwhile <= MOST_A_DAY * (len(kept_ms) - 1) else []


def _intervals(times_ms: Sequence[int]) -> list[int]:
    return [later - earlier for earlier, later in pairwise(times_ms)]


def _jitter_ms(period_ms: int) -> int:
    return min(max(round(JITTER * period_ms), LEAST_JITTER_MS), MOST_JITTER_MS)
