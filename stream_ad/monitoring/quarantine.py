"""The latest rows of each asset, which wait here until it is clear that no alarm belongs to them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.compiled import compiled
from stream_ad.learners.stacked import Stacked

LONGEST = 2000
MARGIN = 32  # rows dropped on either side of an alarm, at least
SETTLING, SPACING = 5, 4  # after so many warm-ups a model changes slowly, and learns so many blocks at a time
ELEVATED = 0.3  # a score that healthy rows stay under on average


class Block(NamedTuple):
    slots: Integers  # [asset]
    values: Floats  # [asset, row, sensor]
    statistics: Floats  # [asset, row, statistic]
    trusted: Flags  # [asset, row]
    calm: Flags  # [asset, row]: under the limit


class Quarantine(Stacked):
    """A ring. Rows are numbered from the end of the warm-up, and leave it in blocks at fixed numbers."""

    def __init__(self, sensors: int, statistics: int, warmup: int) -> None:
        self._wait = min(warmup, LONGEST)
        self._block = int(2 ** np.log2(np.clip(warmup // 3, 16, 256)).astype(int))
        self._largest = self._block * min(SPACING, max(1, round(self._wait / self._block)))
        self._size, self._settling = self._wait + self._largest, SETTLING * warmup
        self.rows = np.zeros(0, np.int64)  # how many have entered
        self.due = np.zeros(0, np.int64)  # the count at which the next block leaves
        self.leaving = np.zeros(0, np.int64)  # the rows in that block
        self.settled_from = np.zeros(0, np.int64)  # the count from which blocks are larger
        self.trusted_from = np.zeros(0, np.int64)
        self.times_ms = np.zeros((0, self._size), np.int64)
        self.origin = np.zeros((0, sensors))  # takes up an offset that would leave float32 too few digits
        self.values = np.zeros((0, self._size, sensors), np.float32)
        self.statistics = np.zeros((0, self._size, statistics), np.float32)
        self.score = np.zeros((0, self._size), np.float32)
        self.trusted = np.zeros((0, self._size), bool)

    def start(self, slots: Integers, warmup: Floats) -> None:
        # Assets that start together are spread over phases by their data, so that they do not refit together.
        phase = np.nan_to_num(warmup, nan=-np.inf).argmax(1).sum(1)
        self.due[slots], self.leaving[slots] = (phase % 4 + 1) * self._block // 4, self._block
        self.settled_from[slots] = self._settling + phase // 4 % SPACING * self._block
        low, high = np.fmin.reduce(warmup, 1), np.fmax.reduce(warmup, 1)
        self.origin[slots] = np.where(np.abs(low) > 100 * (high - low), low, 0)

    def next_rows(
        self, slots: Integers, queue: Integers, starts: Integers, counts: Integers, room: int
    ) -> tuple[Integers, Integers, Integers, bool]:
        """Take from each slot's stretch of a queue the rows that may enter before it is due, up to `room` in all.

        Returns those rows, their slots, the places of the ones after which a slot is due, and whether any are left.
        """
        return _next_rows(slots, queue, starts, counts, room, self.rows, self.due)

    def enter(
        self, seats: Integers, times_ms: Integers, values: Floats, statistics: Floats, score: Floats, alarm: Flags
    ) -> Integers:
        """Add rows, which must not go past `due`, and return their numbers. One that scores NaN is never trusted."""
        numbers, given = np.empty(len(seats), np.int64), (seats, times_ms, values, statistics, score, alarm)
        rings = self.times_ms, self.values, self.statistics, self.score, self.trusted
        _enter(*given, self.rows, self.trusted_from, self.origin, *rings, numbers)
        return numbers

    def release(self, slots: Integers, most_values: int) -> Iterator[Block]:
        """The blocks of assets that are due, but for those with nothing to learn, in pieces."""
        sizes = self.leaving[slots]
        self.leaving[slots] = np.where(self.rows[slots] >= self.settled_from[slots], self._largest, self._block)
        self.due[slots] += self.leaving[slots]
        for size in set(sizes.tolist()):
            alike, most = slots[sizes == size], max(1, most_values // (size * self.values.shape[2]))
            for piece in (alike[first : first + most] for first in range(0, len(alike), most)):
                places = (self.rows[piece, None] - self._wait - size + np.arange(size)) % self._size
                places += piece[:, None] * self._size
                trusted = self.trusted.take(places)
                if (some := trusted.any(1)).any():
                    rings = self.values, self.statistics
                    values, statistics = (ring.reshape(-1, ring.shape[2]).take(places[some], 0) for ring in rings)
                    calm = self.score.take(places[some]) < 1
                    yield Block(piece[some], values + self.origin[piece[some], None], statistics, trusted[some], calm)

    def recent(self, slot: int, row: int, count: int) -> Floats:
        """The `[row, sensor]` values at `places`."""
        values: Floats = self.values[slot, self.places(row, count)] + self.origin[slot]
        return values

    def places(self, row: int, count: int) -> Integers:
        """Where in the ring the `count` rows that end with number `row` are, or as many as it surely holds."""
        return np.arange(max(row + 1 - min(count, self._wait), 0), row + 1) % self._size

    def time_ms(self, slot: int, row: int) -> int:
        return int(self.times_ms[slot, row % self._size])

    def onset(self, slot: int, row: int, earliest: int) -> int:
        """Where the trouble began that raises an alarm at `row`, but not before the row `earliest`.

        The higher the score that raises it, the more counts as elevated. So a trip does not date from a mere unrest.
        """
        raising = float(np.clip(self.score[slot, row % self._size], 1, 1 / ELEVATED))
        return row - self._elevated_rows(slot, row, row - earliest + 1, raising)

    def distrust_lead_up(self, slot: int, row: int) -> None:
        """Drop the lead-up to an alarm. A fault that took long to show had probably begun as long before again."""
        self.trusted[slot, self.places(row, 2 * self._elevated_rows(slot, row, self._wait, 1) + MARGIN)] = False

    def forget_sensor(self, slot: int, sensor: int) -> None:
        self.values[slot, :, sensor] = np.nan

    def _elevated_rows(self, slot: int, row: int, most: int, level: float) -> int:
        """For how many rows before `row` the score has been a fair part of `level`, by a cumulative sum backwards."""
        scores = self.score[slot, self.places(row, most)]
        return int(np.argmax(np.cumsum(np.minimum(scores[::-1] / level, 1) - ELEVATED)))


@compiled
def _enter(
    seats: Integers, times_ms: Integers, values: Floats, statistics: Floats, score: Floats, alarm: Flags,
    rows: Integers, trusted_from: Integers, origin: Floats,
    kept_ms: Integers, kept_values: Floats, kept_statistics: Floats, kept_score: Floats, trusted: Flags,
    numbers: Integers,
) -> None:  # fmt: skip
    for row in range(len(seats)):
        slot = seats[row]
        numbers[row] = number = rows[slot]
        place, scored = number % trusted.shape[1], not np.isnan(score[row])
        if alarm[row]:
            trusted_from[slot] = number + MARGIN
        kept_ms[slot, place], kept_score[slot, place] = times_ms[row], score[row] if scored else ELEVATED
        trusted[slot, place], rows[slot] = scored and number >= trusted_from[slot], number + 1
        for sensor in range(values.shape[1]):
            value = values[row, sensor] - origin[slot, sensor]
            kept_values[slot, place, sensor] = np.sign(value) * 1e38 if abs(value) > 1e38 else value
        for column in range(statistics.shape[1]):
            kept_statistics[slot, place, column] = statistics[row, column]


@compiled
def _next_rows(
    slots: Integers, queue: Integers, starts: Integers, counts: Integers, room: int, entered: Integers, due: Integers
) -> tuple[Integers, Integers, Integers, bool]:
    wanted = 0
    for asset in range(len(slots)):
        wanted += counts[asset]
    room, taken, ended = min(room, wanted), 0, 0
    rows, seats, lasts = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(len(slots), np.int64)
    for asset in range(len(slots)):
        free = due[slots[asset]] - entered[slots[asset]]
        count = min(counts[asset], free, room - taken)
        for step in range(count):
            rows[taken + step], seats[taken + step] = queue[starts[asset] + step], slots[asset]
        starts[asset], counts[asset], taken = starts[asset] + count, counts[asset] - count, taken + count
        if count == free:
            lasts[ended], ended = taken - 1, ended + 1
    return rows[:taken], seats[:taken], lasts[:ended], taken < wanted
