"""Finds the rhythms of an asset's sensors: the day, the week, the seasons and a machine's own cycle."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.advice.cycles import find_cycle_ms
from stream_ad.recordings.advice.sample import SampledRows, TimedValues
from stream_ad.recordings.times.spellings import DAY_MS

YEAR_DAYS = 365
MOST_DAYS = 4 * YEAR_DAYS  # that are looked at
CHANCE = 1e-3  # about how often an asset whose sensors only wander is to be given a rhythm
FEW_DAYS_CHANCE = 0.05  # likewise, how often one such sensor is to be given a possible one, in under a week of rows
LEAST_SHARE = 0.05  # of a sensor's variance, that a rhythm must explain to matter

RhythmKind = Literal["cycle", "day", "possible day", "week", "year"]
LENGTHS_MS = {"day": DAY_MS, "possible day": DAY_MS, "week": 7 * DAY_MS, "year": YEAR_DAYS * DAY_MS}


class SeenRhythm(NamedTuple):
    """Something that repeats, and the sensors that show it."""

    kind: RhythmKind
    length_ms: int
    columns: list[int]


def find_rhythms(
    spread: SampledRows, stretch: SampledRows, columns: Sequence[int], period_ms: int, weather_prone: Collection[int]
) -> list[SeenRhythm]:
    """The rhythms of these sensors, shortest first. Of a machine's cycles, only the longest is given.

    The seasons can be seen in a single year of a sensor that is `weather_prone`.
    """
    # A stray time, such as one in 1970, must not stretch the grids.
    middle_ms = spread.times_ms[len(spread.times_ms) // 2]
    is_near = np.abs(spread.times_ms - middle_ms) <= MOST_DAYS // 2 * DAY_MS
    chance = CHANCE / max(1, len(columns))

    columns_by_kind: dict[RhythmKind, list[int]] = defaultdict(list)
    cycles_ms = {}
    for column in columns:
        series = TimedValues.of(spread.times_ms[is_near], spread.values[column, is_near])
        if not series.values.any():
            continue
        for kind in _calendar_rhythms(series, period_ms, chance, column in weather_prone):
            columns_by_kind[kind].append(column)
        consecutive = TimedValues.of(stretch.times_ms, stretch.values[column])
        if cycle_ms := find_cycle_ms(series, consecutive, period_ms):
            cycles_ms[column] = cycle_ms

    if "day" in columns_by_kind:
        columns_by_kind.pop("possible day", None)
    rhythms = [SeenRhythm(kind, LENGTHS_MS[kind], found) for kind, found in columns_by_kind.items()]
    if cycles_ms:
        longest_ms = max(cycles_ms.values())
        alike = [column for column, cycle_ms in cycles_ms.items() if cycle_ms > 0.9 * longest_ms]
        rhythms.append(SeenRhythm("cycle", longest_ms, alike))
    return sorted(rhythms, key=lambda rhythm: rhythm.length_ms)


def _calendar_rhythms(
    series: TimedValues, period_ms: int, chance: float, is_weather_prone: bool
) -> Iterator[RhythmKind]:
    """Which of the day, the week and the year one sensor follows."""
    variance = float(series.values.var())
    phases = next((phases for phases in (24, 12, 8, 6, 4) if DAY_MS // phases >= 0.99 * period_ms), 1)  # of a day
    hours = series.means(DAY_MS // phases)
    days = series.means(DAY_MS)
    if phases > 1 and _repeats(hours, phases, LEAST_SHARE * variance, chance):
        yield "day"
    elif phases > 1 and len(days) < 7 and _repeats(hours, phases, variance / 3, FEW_DAYS_CHANCE):
        yield "possible day"
    if _repeats(_without_shape(hours, phases), 7 * phases, LEAST_SHARE * variance, chance):
        yield "week"
    if _follows_the_seasons(days, variance, is_weather_prone):
        yield "year"


def _repeats(means: NDArray[np.float64], phases: int, least_variance: float, chance: float) -> bool:
    """Whether each `phases` steps have a common shape, by more than a wandering sensor's would by `chance`."""
    if len(means) < 2 * phases:
        return False
    swings = means - _moving_mean(means, phases)
    is_present = ~np.isnan(swings)
    phase = np.flatnonzero(is_present) % phases
    swings = swings[is_present] - swings[is_present].mean()
    counts = np.bincount(phase, minlength=phases)
    seen_phases = int(np.count_nonzero(counts))
    turns = len(swings) / seen_phases
    if turns < 2 or seen_phases < phases / 3:
        return False
    shape = np.bincount(phase, swings, phases) / np.maximum(counts, 1)
    explained = float(np.mean(shape[phase] ** 2))
    if explained < least_variance:
        return False
    # Fisher's test, for swings that have about three degrees of freedom a turn.
    is_beyond_chance = 1 - explained / np.mean(swings**2) < chance ** (1 / (1.5 * (turns - 1)))
    return bool(is_beyond_chance) and _is_own_period(shape)


def _without_shape(means: NDArray[np.float64], phases: int) -> NDArray[np.float64]:
    """[step]: what is left beside the shape that each `phases` steps have in common."""
    phase = np.arange(len(means)) % phases
    counts = np.bincount(phase, ~np.isnan(means))
    shape = np.bincount(phase, np.nan_to_num(means)) / np.maximum(counts, 1)
    return means - shape[phase]


def _moving_mean(means: NDArray[np.float64], steps: int) -> NDArray[np.float64]:
    """[step]: the mean of the `steps` around it; near either end, that of the first or last `steps`."""
    totals = np.cumulative_sum([np.nan_to_num(means), ~np.isnan(means)], axis=1, include_initial=True)
    sums, counts = totals[:, steps:] - totals[:, :-steps]
    return np.pad(sums / np.maximum(counts, 1), (steps // 2, (steps - 1) // 2), "edge")


def _is_own_period(shape: NDArray[np.float64]) -> bool:
    """Whether a shape comes once in its length, and not several times, as a cycle of 6 hours does in a day."""
    power = np.abs(np.fft.rfft(shape)[1:]) ** 2
    strong_harmonics = np.flatnonzero(power >= 0.1 * power.max()) + 1
    return bool(np.gcd.reduce(strong_harmonics) == 1)


def _follows_the_seasons(days: NDArray[np.float64], variance: float, is_weather_prone: bool) -> bool:
    """Whether daily means rise and fall with the year. It takes a year and a half to tell that from a drift."""
    present = np.flatnonzero(~np.isnan(days))
    months = TimedValues(present, days[present]).means(30)
    has_rows = np.flatnonzero(~np.isnan(months))
    if len(has_rows) < (11 if is_weather_prone else 18):
        return False
    turn = 2 * np.pi * has_rows * 30 / YEAR_DAYS
    terms = np.column_stack([np.ones(len(turn)), turn, np.cos(turn), np.sin(turn)])
    if len(has_rows) < 18:
        return _unexplained(terms[:, [0, 2, 3]], months[has_rows]) < 0.2 * float(np.var(months[has_rows]))
    beyond_drift = _unexplained(terms[:, :2], months[has_rows])
    explained = beyond_drift - _unexplained(terms, months[has_rows])
    least_share = 0.5 if is_weather_prone else 0.85  # in two years, a sensor that wanders often looks seasonal
    return explained > max(least_share * beyond_drift, LEAST_SHARE * variance)


def _unexplained(terms: NDArray[np.float64], values: NDArray[np.float64]) -> float:
    """The variance that a least-squares fit to `terms`, which are [row, term], leaves."""
    return float(np.var(values - terms @ np.linalg.lstsq(terms, values)[0]))
