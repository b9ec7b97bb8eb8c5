"""Makes pieces of waveforms from what a producer yields: each with its sensor, its rate and its start."""

import math
from collections.abc import Iterator
from datetime import tzinfo
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from producers.log import RecurringWarnings
from producers.runtime.arrays import LONGEST_ARRAY
from producers.runtime.dating import dated
from producers.values import exact_epoch_ms
from producers.waveforms.axes import channel_name, split_axes
from producers.waveforms.packets import FEWEST_PACKET_SAMPLES, Packet, may_be_waveform, stated_of
from producers.waveforms.stated import Stated, folded
from producers.waveforms.timed_samples import TimedSamples
from stream_ad.aligning.aligner import REMEMBERED_TAGS
from stream_ad.aligning.tags import PlacedTag, Tag, TagRules, TagTarget, full_name
from stream_ad.arrays import Floats
from stream_ad.producer import Row, TagValue, Time, Waveform
from stream_ad.recordings.exclusions import Exclusions
from stream_ad.settings import Settings
from stream_ad.settings.vibration import HIGHEST_RATE_HZ

NO_RATE = "left out waveforms without a known rate; set vibration.rate_hz"
BAD_WAVEFORM = f"left out waveforms that are not lists of numbers, at a rate of up to {HIGHEST_RATE_HZ:,} Hz"
NO_START = "left out waveforms whose time is neither ISO 8601 nor a count since 1970; see aligner.use_arrival_time"
NO_SENSOR = "left out waveforms whose tag names no asset and sensor; see aligner.rules"
BAD_SAMPLES = "waveforms of bad quality count as missing"
LONG_PIECE_MS = 2000  # from this length, its arrival tells whether a piece is dated by its start or by its end


class WaveformPiece(NamedTuple):
    """Some samples of one channel."""

    target: TagTarget  # whose sensor is the channel
    samples: Floats
    rate_hz: float
    start_ms: float
    unit: str | None
    topic: str
    is_dated: bool  # by its source, and not by its arrival

    @property
    def end_ms(self) -> float:
        return self.start_ms + 1000 * len(self.samples) / self.rate_hz


class WaveformIntake:
    """Decides which arrays are waveforms. What is one and cannot be read is counted and left out."""

    def __init__(self, settings: Settings, zone: tzinfo, use_arrival_time: bool, warnings: RecurringWarnings) -> None:
        self.assets: set[str] = set()  # those that have had a waveform
        self._settings = settings
        self._zone = zone
        self._use_arrival_time = use_arrival_time
        self._warnings = warnings
        self._is_ignored = Exclusions(settings.recording).ignores
        self._rules = TagRules(settings.aligner.rules)
        self._set_rate = lru_cache(REMEMBERED_TAGS)(self._rate_in_settings)

    def of_waveform(self, waveform: Waveform, clock_ms: int) -> list[WaveformPiece]:
        axes = split_axes(waveform.samples)
        rate_hz = self._set_rate(waveform.tag) if waveform.rate_hz is None else waveform.rate_hz
        if rate_hz is None:
            self._warnings.drop_tag(waveform.tag, NO_RATE)
            return []
        if axes is None or not isinstance(rate_hz, int | float | np.number) or not 0 < rate_hz <= HIGHEST_RATE_HZ:
            self._warnings.drop_tag(waveform.tag, BAD_WAVEFORM)
            return []
        item = TagValue(waveform.tag, None, waveform.time).with_unit(waveform.unit)
        return self._pieces(item, axes, float(rate_hz), Stated(), clock_ms, is_start=True)

    def of_array(self, array: TagValue, clock_ms: int) -> list[WaveformPiece] | None:
        """An array that is a variable's value, and so is dated by its end. `None` if it is no waveform."""
        if not may_be_waveform(array.value):
            return None
        return self._read(array, stated_of(array.tag, array.value), clock_ms, is_start=False)

    def of_packet(self, packet: Packet, time: Time, clock_ms: int) -> tuple[list[WaveformPiece], list[Row | TagValue]]:
        """A message's pieces, and its other values. These are dated by the pieces' end, to be in the same row."""
        pieces: list[WaveformPiece] = []
        describing_keys: set[str] = set()
        others: list[Row | TagValue] = []
        trusts_source = not self._settings.aligner.use_arrival_time  # also if the producer has applied that itself

        def is_taken(item: TagValue) -> bool:
            value: Any = item.value
            if not may_be_waveform(value):
                return False
            stated = Stated() if isinstance(value, TimedSamples) else stated_of(item.tag, value)
            own_time = stated.start if trusts_source and stated.start is not None else time
            array = item._replace(time=own_time).with_unit(item.unit)
            is_start = trusts_source and (packet.is_dated or stated.start is not None)
            own_pieces = self._read(array, stated, clock_ms, is_start)
            if own_pieces is not None:
                pieces.extend(own_pieces)
                describing_keys.update(stated.keys)
            return own_pieces is not None

        for item in packet.items:
            if isinstance(item, Row):
                values = {value.tag[1]: value.value for value in _tag_values_of(item) if not is_taken(value)}
                others.append(item._replace(values=values).with_units(item.units))
            elif not is_taken(item):
                others.append(item)
        if pieces:
            time = math.ceil(round(max(piece.end_ms for piece in pieces), 2)) / 1000
        return pieces, [dated(item, time) for item in _without(describing_keys, others)]

    def _read(self, array: TagValue, stated: Stated, clock_ms: int, is_start: bool) -> list[WaveformPiece] | None:
        value: Any = array.value
        if isinstance(value, TimedSamples):
            rate_hz = self._set_rate(array.tag) or value.rate_hz  # which is surer than one measured from uneven times
            if not math.isclose(rate_hz, value.rate_hz, rel_tol=0.1):
                rate_hz = value.rate_hz
            return self._pieces(array, {"": np.array(value.samples)}, rate_hz, stated, clock_ms, is_start)
        axes = split_axes(value) if stated.is_waveform else None
        length = len(next(iter(axes.values()))) if axes else 0
        may_be_packet = stated.is_rate_plain and folded(full_name(array.tag)) not in ("channels", "ch")
        if axes is None or length < (FEWEST_PACKET_SAMPLES if may_be_packet else LONGEST_ARRAY + 1):
            return None
        known_hz = stated.rate_hz or self._set_rate(array.tag)
        if known_hz is None:
            return None
        return self._pieces(array, axes, known_hz, stated, clock_ms, is_start)

    def _rate_in_settings(self, tag: Tag) -> float | None:
        target = self._target(tag)
        return self._settings.vibration.for_channel(*target[:2]).rate_hz if target else self._settings.vibration.rate_hz

    def _target(self, tag: Tag) -> TagTarget | None:
        target = self._rules.target(tag) if len(full_name(tag)) <= 4 * self._settings.limits.name_length else None
        return target if target and target.asset and target.sensor else None

    def _pieces(
        self, item: TagValue, axes: dict[str, Floats], rate_hz: float, stated: Stated, clock_ms: int, is_start: bool
    ) -> list[WaveformPiece]:
        target = self._target(item.tag)
        if self._is_ignored(item.tag if isinstance(item.tag, str) else item.tag[1]):
            return []
        if target is None:
            self._warnings.drop_tag(item.tag, NO_SENSOR)
            return []
        if self._is_ignored(target.sensor):
            return []
        if not item.good:
            self._warnings.drop_tag(item.tag, BAD_SAMPLES)
            axes = {suffix: np.full(len(samples), np.nan) for suffix, samples in axes.items()}
        for samples in axes.values():
            self._blank_missing_values(samples)

        time = None if self._use_arrival_time else item.time
        length_ms = 1000 * len(next(iter(axes.values()))) / rate_hz
        try:
            time_ms = clock_ms if time is None else exact_epoch_ms(time, self._zone, clock_ms)
        except (ValueError, TypeError, OverflowError):
            self._warnings.drop_tag(item.tag, NO_START)
            return []
        came_too_soon = length_ms > LONG_PIECE_MS and abs(clock_ms - time_ms) < min(length_ms / 2, LONG_PIECE_MS)
        start_ms = time_ms if is_start and time is not None and not came_too_soon else time_ms - length_ms

        if len(self.assets) < self._settings.limits.assets:
            self.assets.add(target.asset)
        channel = channel_name(target, stated.source)
        topic = self._warnings.topic_of(item.tag)
        unit = item.unit if isinstance(item.unit, str) else stated.unit
        return [
            WaveformPiece(
                target._replace(sensor=channel + suffix), samples, rate_hz, start_ms, unit, topic, time is not None
            )
            for suffix, samples in axes.items()
            if not (suffix and self._is_ignored(channel + suffix))
        ]

    def _blank_missing_values(self, samples: Floats) -> None:
        recording = self._settings.recording
        if recording.missing_values:
            samples[np.isin(samples, recording.missing_values)] = np.nan
        if recording.largest_value:
            samples[np.abs(samples) > recording.largest_value] = np.nan


def _tag_values_of(row: Row) -> Iterator[TagValue]:
    """A row's values for the aligner. Rules do not apply to rows."""
    units = row.units if isinstance(row.units, dict) else {}
    for sensor, value in row.values.items():
        yield TagValue(PlacedTag.of(TagTarget(str(row.asset), str(sensor), None)), value, row.time).with_unit(
            units.get(sensor)
        )


def _without(keys: set[str], items: list[Row | TagValue]) -> Iterator[Row | TagValue]:
    for item in items:
        if not isinstance(item, Row):
            if folded(full_name(item.tag)) not in keys:
                yield item
        elif values := {name: value for name, value in item.values.items() if folded(name) not in keys}:
            yield item._replace(values=values).with_units(item.units)
