"""Reads the samples of a TDMS file, as LabVIEW, FlexLogger and DIAdem write it."""

import logging
import struct
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_ad.errors import StreamAdError
from stream_ad.extras import require_extra
from stream_ad.recordings.table import BATCH_CELLS
from stream_ad.recordings.units import tidy_unit, units_in_headings
from stream_ad.recordings.waveforms.rates import measured_rate
from stream_ad.recordings.waveforms.samples import SampleFacts, Samples
from stream_ad.recordings.waveforms.tdms_channels import ChannelSet, channel_names, has_dates, sets_of_group
from stream_ad.recordings.waveforms.tdms_times import (
    Start,
    TdmsChannel,
    channel_times,
    stated_starts,
)
from stream_ad.settings import Settings
from stream_ad.wording import counted, listed

# What nptdms raises for bytes that make no sense, besides a plain `Exception`.
_DAMAGE = (ValueError, KeyError, IndexError, TypeError, ZeroDivisionError, MemoryError, RuntimeError, struct.error)


def read_tdms(path: Path, settings: Settings, facts: SampleFacts) -> Iterator[Samples]:
    """The samples of the fastest channels, and then of the others. A `.tdms_index` may be stale, and is not used."""
    require_extra("vibration", "nptdms", purpose="reading TDMS")
    from nptdms import TdmsFile
    from nptdms.log import log_manager

    log_manager.set_level(logging.ERROR)  # what matters of its warnings is in the file's notes
    with path.open("rb") as file:
        if file.read(4) != b"TDSm":
            raise StreamAdError("it does not begin as a TDMS file does; a .tdms_index holds no samples")
        try:
            file.seek(0)
            starts = stated_starts(file)
            file.seek(0)
            with TdmsFile.open(file) as tdms:
                yield from _read(tdms, starts, settings, facts)
        except Exception as error:
            if not isinstance(error, _DAMAGE) and type(error) is not Exception:
                raise
            raise StreamAdError(f"it is damaged: {str(error)[:200] or type(error).__name__}") from error


def _read(tdms: Any, starts: dict[str, list[Start]], settings: Settings, facts: SampleFacts) -> Iterator[Samples]:
    facts.notes.facts["format"] = f"TDMS, {counted(len(tdms.groups()), 'group')}"
    if tdms.file_status.incomplete_final_segment:
        facts.notes.warnings.append("it is cut short, and was read as far as it goes")
    left_out: dict[str, list[str]] = defaultdict(list)  # by reason
    sets = [each for group in tdms.groups() for each in sets_of_group(group, starts, settings, facts, left_out)]
    are_dated = [has_dates(each, settings, facts) for each in sets]
    facts.is_dated = any(are_dated)
    for each, is_dated in zip(list(sets), are_dated, strict=True):
        if facts.is_dated and not is_dated:
            left_out["it has no start time, as the others have"] += [channel.name for channel in each.channels]
            sets.remove(each)
    reasons = [f"{listed(channels)}: {reason}" for reason, channels in left_out.items()]
    if not sets:
        raise StreamAdError(f"no channel can be read; {'; '.join(reasons)}" if reasons else "it has no samples")
    facts.notes.warnings += [f"left out {reason}" for reason in reasons]

    names = channel_names(sets)
    facts.units |= units_in_headings(list(names.values()))
    for channel in (channel for each in sets for channel in each.channels):
        if unit := tidy_unit(str(channel.properties.get("unit_string") or "")):
            facts.units[names[channel.path]] = unit
    sets.sort(key=lambda each: (-each.spacing.rate_hz, each.spacing.starts[0].time_ns) if each.spacing else (0, 0))
    for each in sets:
        yield from _samples(each, tuple(names[channel.path] for channel in each.channels), settings, facts)


def _samples(together: ChannelSet, names: tuple[str, ...], settings: Settings, facts: SampleFacts) -> Iterator[Samples]:
    channels, spacing, time_channel = together
    size = max(1024, BATCH_CELLS // len(channels))
    pieces = zip_longest(*(_pieces(channel, size) for channel in channels), fillvalue=np.empty(0))
    if spacing:
        if spacing.is_dated:
            facts.notes.facts |= {"time": "from wf_start_time and wf_increment", "zone": "given by the times"}
        for number, columns in enumerate(pieces):
            values = _side_by_side(columns, max(map(len, columns)))
            yield Samples(names, spacing.times_ns(number * size, len(values)), values, spacing.rate_hz)
        return

    assert time_channel is not None
    facts.notes.facts["time"] = f"the channel {time_channel.name!r}"
    if (untimed := max(map(len, channels)) - len(time_channel)) > 0:
        facts.notes.warnings.append(f"left out {counted(untimed, 'sample')} beyond the end of {time_channel.name!r}")
    times = channel_times(time_channel, _pieces(time_channel, size), settings.recording, facts)
    rate_hz = None
    for (times_ns, _), columns in zip(times, pieces, strict=False):
        rate_hz = rate_hz or measured_rate(times_ns)
        yield Samples(names, times_ns, _side_by_side(columns, len(times_ns)), rate_hz)


def _pieces(channel: TdmsChannel, size: int) -> Iterator[NDArray[Any]]:
    """A channel's scaled values, `size` at a time, whatever the chunks in which they were written."""
    held: list[NDArray[Any]] = []
    count = 0
    for chunk in channel.data_chunks():
        values = np.asarray(chunk[:])
        while count + len(values) >= size:
            yield np.concatenate([*held, values[: size - count]])
            values = values[size - count :]
            held, count = [], 0
        held.append(values)
        count += len(values)
    if count:
        yield np.concatenate(held)


def _side_by_side(columns: tuple[NDArray[Any], ...], length: int) -> NDArray[np.float64]:
    """[sample, channel]. A channel that has ended is missing."""
    values = np.full((length, len(columns)), np.nan, order="F")
    with np.errstate(invalid="ignore"):  # some kinds of NaN warn when they are widened
        for index, column in enumerate(columns):
            values[: len(column), index] = column[:length]
    return values
