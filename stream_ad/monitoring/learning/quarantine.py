"""The latest rows of each asset, which wait here until it is clear that no alarm belongs to them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.monitoring.learning.cover import Cover
from stream_ad.state.parts import Arrays, Part, grouped, saved
from stream_ad.state.snapshot_file import SavedPart

LONGEST_WAIT = 2000  # rows
MARGIN = 32  # rows dropped on either side of an alarm, at least
SMALLEST_BLOCK, LARGEST_BLOCK = 16, 256  # rows that a young model learns at a time
MATURE_AFTER = 5  # warm-ups, after which a model changes slowly
MATURE_BLOCKS = 4  # that such a model learns at a time
PHASES = 4  # over which assets that start together spread their lessons
LARGEST_ROOT = 65_000.0  # that a float16 holds
ELEVATED = 0.3  # a score that healthy rows stay under on average


class ScoredRows(NamedTuple):
    """The rows of a step, as they enter."""

    slots: Integers  # [row]
    times_ms: Integers  # [row]
    values: Floats  # [row, sensor]
    statistics: Floats  # [row, statistic]
    score: Floats  # [row]; a row that scores NaN is never trusted
    suspect: Flags  # [row]: it is in alarm, or is being adopted


class Lesson(NamedTuple):
    """Equally many rows of some assets, as they leave."""

    slots: Integers  # [asset]
    times_ms: Integers  # [asset, row]
    values: Floats  # [asset, row, sensor]
    statistics: Floats  # [asset, row, statistic]
    trusted: Flags  # [asset, row]: no alarm came near it
    calm: Flags  # [asset, row]: it was under the limit


class QuarantineRing(NamedTuple):
    """The arrays of `Quarantine` that entering a row touches."""

    rows: Integers
    trusted_from: Integers
    offset: Floats
    times_ms: Integers
    values: Floats
    statistics: Integers
    score: Integers
    trusted: Flags


class Quarantine(Part):
    """A ring of rows. They are numbered from the end of the warm-up, and leave in blocks at fixed numbers."""

    version = 3

    rows: Integers = saved("rows", np.int64)  # how many have entered
    due: Integers = saved("due", np.int64)  # the count at which the next block leaves
    leaving: Integers = saved("leaving", np.int64)  # the rows in that block
    mature_from: Integers = saved("settled_from", np.int64)  # the count from which blocks are larger
    trusted_from: Integers = saved("trusted_from", np.int64)  # the first row that is clear of the last alarm
    offset: Floats = saved("origin", float, "sensor")  # a large level would leave float32 too few digits

    times_ms: Integers = saved("times_ms", np.int64, "ring")
    values: Floats = saved("values", np.float32, "ring", "sensor", padding=np.nan)  # less the offset
    statistics: Integers = saved("statistics", np.uint16, "ring", "limited")  # as `halved` gives them
    score: Integers = saved("score", np.uint16, "ring")  # likewise
    trusted: Flags = saved("trusted", bool, "ring")

    def __init__(self, sensors: int, is_limited: Flags, warmup: int, cover: Cover) -> None:
        """It keeps only the statistics that `is_limited` marks, whose limits are learnt from them."""
        self._cover = cover
        self._statistics = len(is_limited)
        self.limited = np.flatnonzero(is_limited)
        self._wait = min(warmup, LONGEST_WAIT)
        about_a_third = min(max(warmup // 3, SMALLEST_BLOCK), LARGEST_BLOCK)
        self._block = 2 ** (about_a_third.bit_length() - 1)  # rounded down to a power of two
        blocks_in_the_wait = max(1, round(self._wait / self._block))
        self._mature_block = self._block * min(MATURE_BLOCKS, blocks_in_the_wait)
        self._ring = self._wait + self._mature_block
        self._rows_to_maturity = MATURE_AFTER * warmup
        super().__init__(sensors)

    def migrate(self, version: int, arrays: Arrays) -> Arrays:
        """Version 1 kept the statistics in float32, and version 2 the score. See also `with_limited_statistics`."""
        key = "statistics" if version == 1 else "score"
        return arrays | {key: halved(arrays[key])}

    def start(self, slots: Integers, warm_ups: Floats) -> None:
        """Begin after `[asset, row, sensor]`. Their data spread the assets over phases, so that few learn together."""
        phase = np.nan_to_num(warm_ups, nan=-np.inf).argmax(1).sum(1)  # a cheap hash of the asset's own data
        self.due[slots] = (phase % PHASES + 1) * self._block // PHASES
        self.leaving[slots] = self._block
        self.mature_from[slots] = self._rows_to_maturity + phase // PHASES % MATURE_BLOCKS * self._block
        low = np.fmin.reduce(warm_ups, 1)
        high = np.fmax.reduce(warm_ups, 1)
        self.offset[slots] = np.where(np.abs(low) > 100 * (high - low), low, 0)

    def enter(self, rows: ScoredRows) -> Integers:
        """Add rows, which must not go past `due`, and return their numbers."""
        score = np.where(np.isnan(rows.score), np.float32(ELEVATED), rows.score)
        statistics_and_score = halved(np.column_stack([rows.statistics.take(self.limited, 1), score]))
        return _enter(rows, statistics_and_score, grouped(self, QuarantineRing))

    def release(self, slots: Integers, most_values: int, unlearnt: Flags) -> Iterator[Lesson]:
        """The blocks of assets that are due, in lessons of up to so many values.

        A block with no trusted row is dropped, and so is that of an asset which `unlearnt` marks.
        """
        sizes = self.leaving[slots]
        self.leaving[slots] = np.where(self.rows[slots] >= self.mature_from[slots], self._mature_block, self._block)
        self.due[slots] += self.leaving[slots]
        for size in set(sizes.tolist()):
            alike = slots[(sizes == size) & ~unlearnt]
            at_once = max(1, most_values // (size * self.values.shape[2]))
            for first in range(0, len(alike), at_once):
                if lesson := self._oldest(alike[first : first + at_once], size):
                    yield lesson

    def recent(self, slot: int, last_row: int, count: int) -> Floats:
        """The `[row, sensor]` values of up to `count` rows that end with number `last_row`, as learners see them."""
        return np.where(self._cover.set_aside[slot], np.nan, self.recent_as_read(slot, last_row, count))

    def recent_as_read(self, slot: int, last_row: int, count: int) -> Floats:
        """The rows that `recent` gives, with the values of the sensors that are set aside."""
        values: Floats = self.values[slot, self._places(last_row, count)] + self.offset[slot]
        return values

    def recent_times_ms(self, slot: int, last_row: int, count: int) -> Integers:
        """The times of the rows that `recent` gives."""
        times_ms: Integers = self.times_ms[slot, self._places(last_row, count)]
        return times_ms

    def recent_scores(self, slot: int, last_row: int, count: int) -> Floats:
        """The scores of the rows that `recent` gives."""
        return restored(self.score[slot, self._places(last_row, count)])

    def recent_trust(self, slot: int, last_row: int, count: int) -> Flags:
        """Which of the rows that `recent` gives no alarm has come near."""
        trusted: Flags = self.trusted[slot, self._places(last_row, count)]
        return trusted

    def time_ms(self, slot: int, row: int) -> int:
        return int(self.times_ms[slot, row % self._ring])

    def onset(self, slot: int, row: int, earliest: int) -> int:
        """Where the trouble began that raises an alarm at `row`, but not before the row `earliest`.

        The higher the score that raises it, the more counts as elevated. So a trip does not date from a mere unrest.
        """
        raising = float(np.clip(self.recent_scores(slot, row, 1)[0], 1, 1 / ELEVATED))
        return row - self._elevated_rows(slot, row, row - earliest + 1, raising)

    def distrust_lead_up(self, slot: int, row: int) -> None:
        """Drop the lead-up to an alarm. A fault that took long to show had probably begun as long before again."""
        lead_up = 2 * self._elevated_rows(slot, row, self._wait, 1) + MARGIN
        self.trusted[slot, self._places(row, lead_up)] = False

    def forget_sensor(self, slot: int, sensor: int) -> None:
        self.values[slot, :, sensor] = np.nan

    def forget_untrusted(self, slot: int) -> None:
        """Blank the rows that an alarm came near, so that nothing is explained by them or adopted from them."""
        untrusted = ~self.trusted[slot]
        self.values[slot, untrusted] = np.nan
        self.score[slot, untrusted] = 0

    def _sizes(self, sensors: int) -> dict[str, int]:
        return {"sensor": sensors, "limited": len(self.limited), "ring": self._ring}

    def _oldest(self, slots: Integers, count: int) -> Lesson | None:
        """The `count` rows of each asset that have waited long enough, for the assets that have a trusted one."""
        in_own_ring = (self.rows[slots, None] - self._wait - count + np.arange(count)) % self._ring
        places = in_own_ring + slots[:, None] * self._ring  # in all rings, laid end to end
        trusted = self.trusted.take(places)
        worth_learning = trusted.any(1)
        if not worth_learning.any():
            return None
        slots, places = slots[worth_learning], places[worth_learning]
        statistics = np.full((*places.shape, self._statistics), np.nan, np.float32)
        statistics[..., self.limited] = restored(self.statistics.reshape(-1, len(self.limited)).take(places, 0))
        return Lesson(
            slots=slots,
            times_ms=self.times_ms.take(places),
            values=self.values.reshape(-1, self.values.shape[2]).take(places, 0) + self.offset[slots, None],
            statistics=statistics,
            trusted=trusted[worth_learning],
            calm=restored(self.score.take(places)) < 1,
        )

    def _places(self, last_row: int, count: int) -> Integers:
        """Where in the ring the `count` rows that end with number `last_row` are, or as many as it surely holds."""
        first_row = max(last_row + 1 - min(count, self._wait), 0)
        places: Integers = np.arange(first_row, last_row + 1) % self._ring
        return places

    def _elevated_rows(self, slot: int, row: int, most: int, level: float) -> int:
        """For how many rows before `row` the score has been a fair part of `level`, by a cumulative sum backwards."""
        backwards = self.recent_scores(slot, row, most)[::-1]
        return int(np.argmax(np.cumsum(np.minimum(backwards / level, 1) - ELEVATED)))


def with_limited_statistics(stored: SavedPart, columns: list[int]) -> SavedPart:
    """Before version 3 a quarantine kept every statistic. Only the whole model knows which `columns` it still needs."""
    if stored.version >= 3:
        return stored
    return SavedPart(stored.version, stored.arrays | {"statistics": stored.arrays["statistics"].take(columns, 1)})


def halved(statistics: Floats) -> Integers:
    """The bits of each one's signed root, as a float16. Three digits up to 4e9 are ample for what is only averaged."""
    roots = np.copysign(np.minimum(np.sqrt(np.abs(statistics)), LARGEST_ROOT), statistics)
    bits: Integers = roots.astype(np.float16).view(np.uint16)
    return bits


def restored(bits: Integers) -> Floats:
    """The statistics that `halved` has left."""
    roots = bits.view(np.float16).astype(np.float32)
    statistics: Floats = roots * np.abs(roots)
    return statistics


@compiled
def _enter(rows: ScoredRows, statistics_and_score: Integers, ring: QuarantineRing) -> Integers:
    row_numbers = np.empty(len(rows.slots), np.int64)
    places = np.empty(len(rows.slots), np.int64)
    for row, slot in enumerate(rows.slots):
        row_numbers[row] = number = ring.rows[slot]
        ring.rows[slot] = number + 1
        if rows.suspect[row]:
            ring.trusted_from[slot] = number + MARGIN
        places[row] = place = number % ring.trusted.shape[1]
        scored = not np.isnan(rows.score[row])
        ring.times_ms[slot, place] = rows.times_ms[row]
        ring.score[slot, place] = statistics_and_score[row, -1]
        ring.trusted[slot, place] = scored and number >= ring.trusted_from[slot]
    for row, slot in enumerate(rows.slots):
        place = places[row]
        for sensor in range(rows.values.shape[1]):
            value = rows.values[row, sensor] - ring.offset[slot, sensor]
            ring.values[slot, place, sensor] = min(max(value, -1e38), 1e38)  # which keeps NaN
    for row, slot in enumerate(rows.slots):
        place = places[row]
        for column in range(ring.statistics.shape[2]):
            ring.statistics[slot, place, column] = statistics_and_score[row, column]
    return row_numbers
