"""Reads the samples of a LabVIEW measurement file, which usually ends in `.lvm`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.separators import SEPARATORS
from stream_ad.recordings.formats.text import open_text
from stream_ad.recordings.layouts.numbers import BLANK_WORDS, count_text
from stream_ad.recordings.table import names_from_header
from stream_ad.recordings.times.numeric import as_floats
from stream_ad.recordings.units import tidy_unit, units_in_headings
from stream_ad.recordings.waveforms import labview_segments
from stream_ad.recordings.waveforms.labview_segments import X_HEADING, Segment, ValueLines, value_lines
from stream_ad.recordings.waveforms.labview_times import ChannelClock
from stream_ad.recordings.waveforms.rates import measured_rate
from stream_ad.recordings.waveforms.samples import SampleFacts, Samples
from stream_ad.settings.recording import RecordingSettings
from stream_ad.wording import counted, listed

MOST_RUNS = 10_000  # of lines in a batch, each of which keeps its segment's header
MOST_LAYOUTS = 1000  # different lists of channels in one file

_Layout = tuple[tuple[str, ...], tuple[str, ...]]  # a segment's headings and its line of Delta_X


@dataclass
class _Group:
    """Channels that are sampled together."""

    clock: ChannelClock
    x_column: int | None
    columns: dict[str, int] = field(default_factory=dict)  # by channel
    rate_hz: float | None = None


def read_labview(path: Path, settings: RecordingSettings, facts: SampleFacts) -> Iterator[Samples]:
    """The file's samples, a batch at a time. Its comments are not read."""
    reader = _BatchReader(settings, facts)
    with open_text(path, settings.encoding) as text:
        for batch in _batches(value_lines(text, facts.notes.warnings)):
            yield from reader.read(batch)
    reader.report()


def _batches(runs: Iterator[ValueLines]) -> Iterator[list[ValueLines]]:
    """Runs with the same channels are parsed together, since a slow log may have a header above every line."""
    batch: list[ValueLines] = []
    characters = 0
    for run in runs:
        is_full = characters > labview_segments.BATCH_CHARACTERS or len(batch) == MOST_RUNS
        if batch and (is_full or _layout(run.segment) != _layout(batch[0].segment)):
            yield batch
            batch, characters = [], 0
        batch.append(run)
        characters += len(run.text)
    if batch:
        yield batch


def _layout(segment: Segment) -> _Layout:
    return tuple(segment.headings), tuple(segment.tags.get("delta_x", ()))


class _BatchReader:
    def __init__(self, settings: RecordingSettings, facts: SampleFacts) -> None:
        self._settings = settings
        self._facts = facts
        self._groups: dict[_Layout, list[_Group]] = {}
        self._texts: Counter[str] = Counter()  # of the cells that hold no number
        self._lines_without_x = 0
        self._not_over_time: dict[str, str] = {}  # by channel: its X dimension
        self._segment: Segment | None = None  # the latest
        self._segment_lines = 0
        self._segments = 0

    def read(self, batch: list[ValueLines]) -> Iterator[Samples]:
        segment = batch[0].segment
        numbers = self._parse(batch)
        for run in batch:
            if run.segment is not self._segment:
                self._segment, self._segment_lines = run.segment, 0
                self._segments += 1
            self._segment_lines += run.lines
        if _layout(segment) not in self._groups:
            if len(self._groups) == MOST_LAYOUTS:
                raise StreamAdError(f"its segments have more than {MOST_LAYOUTS:,} different sets of channels")
            self._groups[_layout(segment)] = self._find_groups(segment, numbers[: batch[0].lines])
        for group in self._groups[_layout(segment)]:
            if samples := self._samples(group, batch, numbers):
                yield samples

    def report(self) -> None:
        """Complete the file's notes, once all is read."""
        notes, last = self._facts.notes, self._segment
        if last is None:
            raise StreamAdError("it has a header but no samples")
        segments = f", {counted(self._segments, 'segment')}" if self._segments > 1 else ""
        notes.facts["format"] = f"LabVIEW text with {SEPARATORS[last.separator]}{segments}"
        stated = max((int(cell) for cell in last.tags.get("samples", ()) if cell.isdecimal()), default=0)
        if self._segment_lines < stated:
            notes.warnings.append(
                f"it is cut short: its last segment has {self._segment_lines:,} of {stated:,} samples"
            )
        if self._texts:
            commonest = listed(f"{text!r} ({count:,})" for text, count in self._texts.most_common())
            notes.warnings.append(f"text counts as missing in {counted(self._texts.total(), 'cell')}: {commonest}")
        if self._lines_without_x:
            notes.warnings.append(f"left out {counted(self._lines_without_x, 'line')} with no X value")
        for channel, dimension in self._not_over_time.items():
            notes.warnings.append(f"left out {channel}: its X values are of {dimension}, not of time")

    def _parse(self, batch: list[ValueLines]) -> NDArray[np.float64]:
        """[line, column], without the column of comments."""
        segment = batch[0].segment
        if segment.separator == segment.of_file("decimal_separator"):
            raise StreamAdError("commas mark both its columns and its decimals; save it with tabs")
        cells = pl.read_csv(
            "".join(run.text for run in batch)[1:].replace('"', "").encode() + b"\n",
            has_header=False,
            separator=segment.separator,
            quote_char=None,
            schema={str(column): pl.String for column in range(len(_names(tuple(segment.headings))))},
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        )
        numbers = [as_floats(column) for column in cells]
        for column, parsed in zip(cells, numbers, strict=True):
            if parsed.null_count() > column.null_count():
                unread = column.filter(parsed.is_null()).str.strip_chars().str.head(40)
                for text, count in unread.filter(~unread.str.to_lowercase().is_in(BLANK_WORDS)).value_counts().rows():
                    count_text(self._texts, text, count)
        return pl.DataFrame(numbers).to_numpy()

    def _find_groups(self, segment: Segment, numbers: NDArray[np.float64]) -> list[_Group]:
        """A single column of X values belongs to the longest channel, and to those that have its Delta_X."""
        names = _names(tuple(segment.headings))
        x_columns = [column for column, name in enumerate(names) if name is None]
        counts = np.isfinite(numbers).sum(axis=0)
        channels = {name: column for column, name in enumerate(names) if name}
        longest = max(channels.values(), key=counts.__getitem__, default=0)
        self._facts.units |= units_in_headings(list(channels))

        groups: dict[object, _Group] = defaultdict(lambda: _Group(ChannelClock(self._settings, self._facts), None))
        for name, column in channels.items():
            dimension = segment.of_channel("x_dimension", column)
            if dimension.lower() not in ("", "time"):
                self._not_over_time[name] = dimension
                continue
            if unit := tidy_unit(segment.of_channel("y_unit_label", column)):
                self._facts.units[name] = unit
            x_column = max(x for x in x_columns if x < column)
            step = segment.of_channel("delta_x", column)
            has_x = counts[x_column] and (len(x_columns) > 1 or step == segment.of_channel("delta_x", longest))
            # A converter takes its channels some microseconds apart, so starts are compared to the second.
            start = segment.of_channel("date", column), segment.of_channel("time", column)[:8]
            xs = numbers[:, x_column].tobytes() if has_x else segment.of_channel("x0", column)
            group = groups[start, step, xs]
            group.x_column = x_column if has_x else None
            group.columns[name] = column
        return list(groups.values())

    def _samples(self, group: _Group, batch: list[ValueLines], numbers: NDArray[np.float64]) -> Samples | None:
        columns = list(group.columns.values())
        has_value = ~np.isnan(numbers[:, columns]).all(axis=1)
        is_sample = has_value if group.x_column is None else np.isfinite(numbers[:, group.x_column])
        self._lines_without_x += int((has_value & ~is_sample).sum())
        lines = np.flatnonzero(is_sample)
        if not len(lines):
            return None
        run_ends = np.searchsorted(lines, np.cumsum([run.lines for run in batch]))
        parts_ns = []
        for run, own_lines in zip(batch, np.split(lines, run_ends[:-1]), strict=True):
            if len(own_lines):
                xs = None if group.x_column is None else numbers[own_lines, group.x_column]
                parts_ns.append(group.clock.times_ns(run.segment, columns[0], xs, len(own_lines)))
        times_ns = np.concatenate(parts_ns)
        # Delta_X is rounded, and is 1 for values that a loop wrote at any pace, so the times say what the rate is.
        group.rate_hz = group.rate_hz or measured_rate(times_ns)
        return Samples(tuple(group.columns), times_ns, numbers[:, columns][lines], group.rate_hz)


@lru_cache(16)
def _names(headings: tuple[str, ...]) -> list[str | None]:
    """[column]: its channel's name, or `None` for X values. The comments' column and those after it are left off."""
    lower = [heading.lower() for heading in headings]
    width = lower.index("comment") if "comment" in lower else len(headings)
    names = names_from_header(headings[:width])
    return [None if heading == X_HEADING else name for heading, name in zip(lower, names, strict=False)]
