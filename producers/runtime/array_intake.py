"""Takes every array, of any format or producer, either as a waveform or as a sensor for each element."""

from typing import Any

from producers.runtime.arrays import elements_by_suffix, is_array, with_suffix
from producers.runtime.batch import ProducedBatch
from producers.runtime.losses import EMPTY_ARRAYS, LONG_ARRAYS, TEXT_FOR_NUMBER, TagLosses
from producers.values import as_number
from producers.waveforms.intake import WaveformIntake
from stream_ad.aligning.tags import Tag
from stream_ad.producer import TagValue

REMEMBERED_ARRAYS = 1 << 15


class ArrayIntake:
    """Waveforms go into the batch, and elements back to the caller. What is neither is reported for `topic`."""

    def __init__(self, waveforms: WaveformIntake, losses: TagLosses) -> None:
        self._waveforms = waveforms
        self._losses = losses
        self._suffixes: dict[Tag, list[str]] = {}  # of the numbers in each tag's last array

    def has_given_arrays(self, tag: Tag) -> bool:
        return tag in self._suffixes

    def elements(self, array: TagValue, topic: str, batch: ProducedBatch, clock_ms: int) -> dict[str, Any]:
        """The elements that are sensors, by the ends of their names."""
        if self._losses.is_ignored(array.tag):
            return {}
        if (pieces := self._waveforms.of_array(array, clock_ms)) is not None:
            batch.add_waveforms(pieces)
            return {}
        elements = elements_by_suffix(array.value)
        if not elements:
            self._losses.report(array.tag, LONG_ARRAYS if elements is None else EMPTY_ARRAYS, topic=topic)
        return elements or {}

    def tag_values(self, item: TagValue, topic: str, batch: ProducedBatch, clock_ms: int) -> list[TagValue]:
        """A value for each element. Those that the tag's last array had, and that this item lacks, are missing."""
        given = self.elements(item, topic, batch, clock_ms) if is_array(item.value) else {}
        if isinstance(item.value, str):
            self._losses.report(item.tag, TEXT_FOR_NUMBER, item.value, topic)
        by_suffix = dict.fromkeys(self._suffixes.get(item.tag, ())) | given
        if given:
            if len(self._suffixes) >= REMEMBERED_ARRAYS:
                self._suffixes.clear()
            self._suffixes[item.tag] = [suffix for suffix, element in given.items() if as_number(element) is not None]
        return [
            TagValue(with_suffix(item.tag, suffix), element, item.time, item.good).with_unit(item.unit)
            for suffix, element in by_suffix.items()
        ]
