"""The present values of one node or device, which stay true until they change or it dies."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from producers.runtime.backfill import PastValue
from producers.sparkplug.datatypes import Scalar, is_waveform
from producers.sparkplug.message import FURTHEST_AHEAD_MS
from producers.sparkplug.metrics import MetricSample
from stream_ad.producer import TagValue

LONGEST_BATCH_MS = 600_000  # for which the repeats wait
SET_BACK_MS = 30_000  # a message that is further behind what was given out shows a clock that was set back


class _Given(NamedTuple):
    """What was last given out for a sensor."""

    value: Scalar
    time_ms: int  # no later value may be dated before it, or the aligner would keep this one
    is_repeated: bool  # not if it is missing, or a change may have been lost


class PresentValues:
    """Dates an asset's samples, repeats those that do not change, and ends them. All times are by the node's clock."""

    def __init__(self, asset: str, repeat_ms: int, period_ms: int) -> None:
        self.newest_ms = 0  # the time of the latest values
        self._asset = asset
        self._repeat_ms = repeat_ms
        self._period_ms = period_ms
        self._repeated_ms = 0  # when the unchanged values were last repeated
        self._batch_ms = 0  # the span of the latest message's samples of one sensor
        self._given: dict[str, _Given] = {}

    @property
    def entries(self) -> int:
        return len(self._given)

    def begin(self, samples: Sequence[MetricSample], born_ms: int) -> Iterator[TagValue]:
        """Take a birth's values. They hold at its time, however long ago they last changed."""
        born_ms = self._not_before(born_ms, max((given.time_ms for given in self._given.values()), default=0))
        former = self._given
        self._given = {}
        self.newest_ms = born_ms
        self._repeated_ms = born_ms
        for sample in samples:
            yield self._give(sample, born_ms, born_ms)
        for sensor, given in former.items():
            if sensor not in self._given and not _is_missing(given.value):
                yield TagValue((self._asset, sensor), _missing_like(given.value), born_ms)

    def change(self, samples: Sequence[MetricSample], sent_ms: int) -> Iterator[TagValue]:
        """Take the live values of a message, which may hold several of one sensor."""
        timed = sorted(((_own_time_ms(sample, sent_ms), sample) for sample in samples), key=lambda pair: pair[0])
        last_ms = {sample.sensor: time_ms for time_ms, sample in timed}
        self._batch_ms = max((last_ms[sample.sensor] - time_ms for time_ms, sample in timed), default=0)
        in_turn = []
        for time_ms, sample in timed:
            given = self._given.get(sample.sensor)
            if given is None or time_ms >= given.time_ms:
                in_turn.append((time_ms, sample))
            elif time_ms < last_ms[sample.sensor]:
                yield PastValue((self._asset, sample.sensor), sample.value, time_ms)
            else:  # a repeat has overtaken it, or its PLC's clock is behind the node's; it is true now all the same
                in_turn.append((self._not_before(sent_ms, given.time_ms), sample))
        in_turn.sort(key=lambda pair: pair[0])
        for time_ms, pairs in groupby(in_turn, key=lambda pair: pair[0]):
            self.newest_ms = self._not_before(time_ms, self.newest_ms)
            for _, sample in pairs:
                yield self._give(sample, time_ms, sent_ms)
            if abs(self.newest_ms - self._repeated_ms) >= self._repeat_ms:
                yield from self._repeat(self.newest_ms, sent_ms)

    def keep_up(self, node_ms: int) -> Iterator[TagValue]:
        """Repeat the values of an asset that is alive and has been silent, whose node's clock now shows `node_ms`.

        The repeat waits a little, for a message that is on its way, and longer for an asset that gathers its samples.
        """
        if self.newest_ms > node_ms + SET_BACK_MS:
            self.newest_ms = node_ms
        silent_ms = node_ms - self._repeat_ms // 5 - min(self._batch_ms, LONGEST_BATCH_MS) - self.newest_ms
        if silent_ms >= self._repeat_ms:
            self.newest_ms += silent_ms // self._repeat_ms * self._repeat_ms
            yield from self._repeat(self.newest_ms, node_ms)

    def has_replaced(self, time_ms: int) -> bool:
        """Whether the row for a value of that time is the one that holds the present values."""
        row_ms = self.newest_ms + -self.newest_ms % self._period_ms
        return row_ms - self._period_ms < time_ms <= self.newest_ms

    def stop_repeating(self) -> None:
        """A change may have been lost, so each value now stands only as long as any tag's, unless it comes again."""
        self._given = {sensor: given._replace(is_repeated=False) for sensor, given in self._given.items()}

    def end(self, died_ms: int) -> Iterator[TagValue]:
        """Make every sensor missing, up to a second later if its last values then keep their row."""
        next_row_ms = self.newest_ms + -self.newest_ms % min(self._period_ms, 1000) + 1
        died_ms = self._not_before(died_ms, next_row_ms)
        for sensor, given in list(self._given.items()):
            if not _is_missing(given.value):
                yield self._give(
                    MetricSample(sensor, _missing_like(given.value), died_ms, False, None), died_ms, died_ms
                )

    def _give(self, sample: MetricSample, time_ms: int, sent_ms: int) -> TagValue:
        if is_waveform(sample.value):  # which is not true for longer than it lasts
            return TagValue((self._asset, sample.sensor), sample.value, time_ms).with_unit(sample.unit)
        # A stamp from ahead of the node's clock may be a stray one, which must not hold back those that follow.
        earlier = self._given.get(sample.sensor)
        was_held_back = earlier is not None and earlier.time_ms == time_ms
        kept_ms = time_ms if was_held_back else min(time_ms, sent_ms)
        self._given[sample.sensor] = _Given(sample.value, kept_ms, not _is_missing(sample.value))
        return TagValue((self._asset, sample.sensor), sample.value, time_ms).with_unit(sample.unit)

    def _repeat(self, time_ms: int, node_ms: int) -> Iterator[TagValue]:
        self._repeated_ms = time_ms
        kept_ms = min(time_ms, node_ms)
        for sensor, given in self._given.items():
            if given.is_repeated and not -SET_BACK_MS <= kept_ms - given.time_ms < self._repeat_ms // 2:
                self._given[sensor] = given._replace(time_ms=kept_ms)
                yield TagValue((self._asset, sensor), given.value, time_ms)

    @staticmethod
    def _not_before(time_ms: int, given_ms: int) -> int:
        return given_ms if time_ms < given_ms <= time_ms + SET_BACK_MS else time_ms


def _own_time_ms(sample: MetricSample, sent_ms: int) -> int:
    if sample.time_ms is None or sample.time_ms > sent_ms + FURTHEST_AHEAD_MS:
        return sent_ms
    return sample.time_ms


def _is_missing(value: Scalar) -> bool:
    return value is None or value == ""


def _missing_like(value: Scalar) -> Scalar:
    return "" if isinstance(value, str) else None
