"""Turns single tag values into rows, causally: a row never holds a value from after its time."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stream_ad.aligning.asset_buffer import TIMED_VALUE, AssetBuffer
from stream_ad.aligning.source_clock import LATE, SourceClock
from stream_ad.aligning.tags import Tag, TagRules, full_name
from stream_ad.readings import Readings
from stream_ad.settings.aligner import AlignerSettings
from stream_ad.settings.limits import LimitSettings

WAITING_VALUES = 1 << 21  # beyond them, rows stop waiting for late tags
REMEMBERED_TAGS = 1 << 18
SUPERSEDED = "replaced by a later one in the same aligner.period_s"
_NO_SLOT = -1
_NOWHERE = (_NO_SLOT, _NO_SLOT)


class Aligner:
    """Makes rows of tag values. Call `add` and exhaust `rows` as often as values come, and exhaust `finish` at the end.

    Rows fall on whole multiples of the period. A row holds each sensor's last value at or before its time, unless
    that is too old or of bad quality. A period in which none of an asset's tags reported gives no row, so that a
    dead source looks silent, not frozen. Values in time order give the same rows however they are batched.

    A live source's clock that leaps or is set back is followed, and rows then go on from its new time.

    Nothing here raises on bad input: `left_out` counts the values by reason, and `examples` names a tag for each.
    `on_left_out` is told the reason, the tag and the count each time, and also of values that are `SUPERSEDED`.

    A tag is passed over, as if it had never reported, if `is_ignored` is true of its own name or of its sensor's.
    """

    def __init__(
        self,
        settings: AlignerSettings,
        limits: LimitSettings,
        default_asset: str | None = None,
        default_period_s: float = 1.0,
        is_ignored: Callable[[str], bool] = lambda name: False,
        on_left_out: Callable[[str, Tag, int], None] = lambda reason, tag, count: None,
    ) -> None:
        period_s = settings.period_s or default_period_s
        self.left_out: Counter[str] = Counter()
        self.examples: dict[str, str] = {}
        self.superseded: Counter[str] = Counter()  # by asset: values that a later one in their period replaced
        self.set_back_ms: Counter[str] = Counter()  # by asset: how far its clock was followed back
        self._period_ms = max(1, round(period_s * 1000))
        self._wait_ms = round(settings.wait_s * 1000)
        self._max_age_s = settings.max_age_s or max(10 * period_s, 300)
        self._limits = limits
        self._is_ignored = is_ignored
        self._on_left_out = on_left_out
        self._tags: dict[tuple[str, int], Tag] = {}  # by asset and column: the first tag of that sensor
        self._rules = TagRules(settings.rules, default_asset)
        self._buffers: list[AssetBuffer] = []  # [slot]
        self._clocks: list[SourceClock] = []  # [slot]
        self._doubting: set[int] = set()  # the slots whose clocks hold values
        self._slots: dict[str, int] = {}  # by asset
        self._open: dict[int, AssetBuffer] = {}  # by slot: those with values that are in no row yet
        self._locate = lru_cache(REMEMBERED_TAGS)(self._register)

    def add(
        self,
        tags: Sequence[Tag],
        codes: ArrayLike,
        times_ms: ArrayLike,
        values: ArrayLike,
        good: ArrayLike | None = None,
        clock_ms: int | None = None,
    ) -> None:
        """Take values in bulk. Each array is [value], and `codes` index `tags`, which may differ between calls.

        A value that is not `good`, or is NaN, makes its sensor missing until the next one. A live source gives
        `clock_ms`, the time of arrival.
        """
        tag_codes = np.asarray(codes, dtype=np.intp)
        timed = np.empty(len(tag_codes), TIMED_VALUE)
        timed["time_ms"] = times_ms
        timed["arrived_ms"] = clock_ms or 0
        timed["value"] = values if good is None else np.where(good, values, np.nan)

        if clock_ms is not None:
            ahead = timed["time_ms"] > clock_ms + self._limits.future_s * 1000
            if ahead.any():
                for code, count in Counter(tag_codes[ahead].tolist()).items():
                    self._leave_out("further ahead of the clock than limits.future_s", tags[code], count)
                tag_codes = tag_codes[~ahead]
                timed = timed[~ahead]

        slots, columns = self._locate_values(tags, tag_codes)
        timed["column"] = columns

        by_slot = np.argsort(slots, kind="stable")
        distinct_slots, starts = np.unique(slots[by_slot], return_index=True)
        values_of_each = np.split(timed[by_slot], starts)[1:]
        for slot, own_values in zip(distinct_slots.tolist(), values_of_each, strict=True):
            if slot != _NO_SLOT:
                self._add_to_buffer(slot, own_values, clock_ms)

    def state_units(self, units: Mapping[Tag, str]) -> None:
        """Take the units of some tags. Each later window of a tag's asset states its unit, for its sensor."""
        for tag, unit in units.items():
            location = self._locate(tag)
            if not isinstance(location, str) and location != _NOWHERE:
                slot, column = location
                buffer = self._buffers[slot]
                buffer.units[buffer.sensors[column]] = unit

    def asset_of(self, tag: Tag) -> str | None:
        """The asset that a tag's values are for, or `None` if they are passed over or match no rule."""
        target = None if self.ignores(tag) or self._is_too_long_for_rules(tag) else self._rules.target(tag)
        return target.asset if target else None

    def ignores(self, tag: Tag) -> bool:
        """Whether the tag is passed over. This alone may be called from another thread."""
        if self._is_ignored(tag if isinstance(tag, str) else tag[1]):
            return True
        target = None if self._is_too_long_for_rules(tag) else self._rules.target(tag)
        return target is not None and self._is_ignored(target.sensor)

    def rows(self, clock_ms: int | None = None) -> Iterator[Readings]:
        """The rows whose wait is over, by the times of their asset's values or, if those stop, by `clock_ms`."""
        waiting = sum(len(buffer.waiting) for buffer in self._open.values())
        doubted = sum(self._clocks[slot].doubted for slot in self._doubting)
        if waiting + doubted > WAITING_VALUES:
            yield from self.finish()
        if clock_ms is not None:
            yield from self._follow_clocks(clock_ms)
        for slot, buffer in list(self._open.items()):
            waited_for_ms = buffer.source_time_ms(clock_ms) - self._wait_ms - 1
            last_row_ms = waited_for_ms // self._period_ms * self._period_ms
            if buffer.oldest_ms <= max(last_row_ms, buffer.closed_ms):
                yield from self._close_rows(slot, last_row_ms)

    def finish(self) -> Iterator[Readings]:
        """Every row that is still open, without waiting."""
        yield from self._follow_clocks(None)
        for slot, buffer in list(self._open.items()):
            yield from self._close_rows(slot, buffer.last_row_ms)

    def set_back(self, asset: str, to_ms: int) -> Iterator[Readings]:
        """Hand out an asset's open rows, since a recording's values will now go on from an earlier time."""
        if asset in self._slots:
            slot = self._slots[asset]
            yield from self._buffers[slot].set_back(to_ms)
            if not len(self._buffers[slot].waiting):
                self._open.pop(slot, None)

    def waiting_since_ms(self) -> int | None:
        """The earliest arrival of a value that is in no row yet."""
        in_buffers = (buffer.waiting["arrived_ms"] for buffer in self._open.values())
        arrivals_ms = [int(arrived_ms.min()) for arrived_ms in in_buffers if len(arrived_ms)]
        arrivals_ms += [self._clocks[slot].ahead.since_ms for slot in self._doubting if self._clocks[slot].ahead.count]
        return min(arrivals_ms, default=None)

    def _locate_values(
        self, tags: Sequence[Tag], codes: NDArray[np.intp]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each value's slot and column. A value whose tag has none gets `_NO_SLOT`, and is counted unless ignored."""
        locations = np.full((len(tags), 2), _NO_SLOT)  # [tag, slot and column]
        used_codes, first_uses, counts = np.unique(codes, return_index=True, return_counts=True)
        for index in np.argsort(first_uses):  # so that sensors are in order of appearance
            code = used_codes[index]
            location_or_reason = self._locate(tags[code])
            if isinstance(location_or_reason, str):
                self._leave_out(location_or_reason, tags[code], counts[index])
            else:
                locations[code] = location_or_reason
        slots, columns = locations[codes].T
        return slots, columns

    def _add_to_buffer(self, slot: int, values: NDArray[np.void], clock_ms: int | None) -> None:
        buffer = self._buffers[slot]
        if clock_ms is None:
            self._leave_out_values(LATE, buffer, values[values["time_ms"] <= buffer.closed_ms])
            buffer.add_values(values, clock_ms)  # the late ones too, since the next row may hold them
        else:
            self._clocks[slot].add(values, clock_ms)
        self._note_waiting(slot)

    def _follow_clocks(self, clock_ms: int | None) -> Iterator[Readings]:
        for slot in list(self._doubting):
            buffer = self._buffers[slot]
            yield from self._clocks[slot].follow(clock_ms)
            if buffer.set_back_ms:
                self.set_back_ms[buffer.asset] += buffer.set_back_ms
                buffer.set_back_ms = 0
            self._note_waiting(slot)

    def _note_waiting(self, slot: int) -> None:
        if len(self._buffers[slot].waiting):
            self._open[slot] = self._buffers[slot]
        if self._clocks[slot].doubted:
            self._doubting.add(slot)
        else:
            self._doubting.discard(slot)

    def _close_rows(self, slot: int, until_ms: int) -> Iterator[Readings]:
        buffer = self._buffers[slot]
        yield from buffer.close_rows(until_ms)
        for column, count in buffer.superseded.items():
            self.superseded[buffer.asset] += count
            self._on_left_out(SUPERSEDED, self._tags[buffer.asset, column], count)
        buffer.superseded.clear()
        if not len(buffer.waiting):
            del self._open[slot]

    def _register(self, tag: Tag) -> tuple[int, int] | str:
        """The tag's slot and column, which are made if they are new, or else the reason why it can have none."""
        if self.ignores(tag):
            return _NOWHERE
        longest = self._limits.name_length
        too_long = "named at greater length than limits.name_length"
        if self._is_too_long_for_rules(tag):
            return too_long
        target = self._rules.target(tag)
        if target is None:
            return "matched by none of aligner.rules"
        if max(len(target.asset), len(target.sensor)) > longest:
            return too_long
        if not target.asset or not target.sensor:
            return "not named as asset/sensor or asset.sensor, so in need of aligner.rules"

        if target.asset not in self._slots:
            if len(self._buffers) >= self._limits.assets:
                return "of more assets than limits.assets"
            self._slots[target.asset] = len(self._buffers)
            self._buffers.append(AssetBuffer(target.asset, self._period_ms))
            self._clocks.append(SourceClock(self._buffers[-1], self._wait_ms, self._leave_out_values))
        slot = self._slots[target.asset]

        buffer = self._buffers[slot]
        if target.sensor not in buffer.sensors:
            if len(buffer.sensors) >= self._limits.sensors:
                return "of more sensors than limits.sensors"
            self._tags[target.asset, len(buffer.sensors)] = tag
            buffer.add_sensor(target.sensor, max_age_ms=(target.max_age_s or self._max_age_s) * 1000)
        return slot, buffer.sensors.index(target.sensor)

    def _is_too_long_for_rules(self, tag: Tag) -> bool:
        """A pattern's time grows fast with the length of the name that it is tried on."""
        return len(full_name(tag)) > 4 * self._limits.name_length

    def _leave_out_values(self, reason: str, buffer: AssetBuffer, values: NDArray[np.void]) -> None:
        if not len(values):
            return
        columns = values["column"].tolist()
        self._count_left_out(reason, (buffer.asset, buffer.sensors[columns[0]]), len(columns))
        for column, count in Counter(columns).items():
            self._on_left_out(reason, self._tags[buffer.asset, column], count)

    def _leave_out(self, reason: str, tag: Tag, count: int | np.integer) -> None:
        self._count_left_out(reason, tag, count)
        self._on_left_out(reason, tag, int(count))

    def _count_left_out(self, reason: str, example: Tag, count: int | np.integer) -> None:
        self.left_out[reason] += int(count)
        self.examples[reason] = full_name(example)[: self._limits.name_length]
