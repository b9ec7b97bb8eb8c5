"""Reads the samples of a TDMS file, as LabVIEW, FlexLogger and DIAdem write it."""

import logging
import struct
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.errors import StreamAdError
from stream_ad.extras import require_extra
from stream_ad.recordings.table import BATCH_CELLS
from stream_ad.recordings.units import tidy_unit, units_in_headings
from stream_ad.recordings.waveforms.rates import measured_rate
from stream_ad.recordings.waveforms.samples import SampleFacts, Samples
from stream_ad.recordings.waveforms.tdms_times import (
    Spacing,
    Start,
    TdmsChannel,
    channel_times,
    find_time_channel,
    stated_starts,
    waveform_spacing,
)
from stream_ad.settings import Settings
from stream_ad.wording import counted, listed

# What nptdms raises for bytes that make no sense.
_DAMAGE = (ValueError, KeyError, IndexError, TypeError, ZeroDivisionError, MemoryError, RuntimeError, struct.error)


class _Together(NamedTuple):
    """Channels of one group that are sampled at the same times."""

    channels: list[TdmsChannel]
    spacing: Spacing | None
    time_channel: TdmsChannel | None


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
        except _DAMAGE as error:
            raise StreamAdError(f"it is damaged: {str(error)[:200] or type(error).__name__}") from error


def _read(tdms: Any, starts: dict[str, list[Start]], settings: Settings, facts: SampleFacts) -> Iterator[Samples]:
    facts.notes.facts["format"] = f"TDMS, {counted(len(tdms.groups()), 'group')}"
    if tdms.file_status.incomplete_final_segment:
        facts.notes.warnings.append("it is cut short, and was read as far as it goes")
    left_out: dict[str, list[str]] = defaultdict(list)  # by reason
    sets = [each for group in tdms.groups() for each in _sets_of_group(group, starts, settings, facts, left_out)]
    are_dated = [_is_dated(each, settings, facts) for each in sets]
    facts.is_dated = any(are_dated)
    for each, is_dated in zip(list(sets), are_dated, strict=True):
        if facts.is_dated and not is_dated:
            left_out["it has no start time, as the others have"] += [channel.name for channel in each.channels]
            sets.remove(each)
    reasons = [f"{listed(channels)}: {reason}" for reason, channels in left_out.items()]
    if not sets:
        raise StreamAdError(f"no channel can be read; {'; '.join(reasons)}" if reasons else "it has no samples")
    facts.notes.warnings += [f"left out {reason}" for reason in reasons]

    names = _channel_names(sets)
    facts.units |= units_in_headings(list(names.values()))
    for channel in (channel for each in sets for channel in each.channels):
        if unit := tidy_unit(str(channel.properties.get("unit_string") or "")):
            facts.units[names[channel.path]] = unit
    sets.sort(key=lambda each: (-each.spacing.rate_hz, each.spacing.starts[0].time_ns) if each.spacing else (0, 0))
    for each in sets:
        yield from _samples(each, tuple(names[channel.path] for channel in each.channels), settings, facts)


def _sets_of_group(
    group: Any, starts: dict[str, list[Start]], settings: Settings, facts: SampleFacts, left_out: dict[str, list[str]]
) -> list[_Together]:
    filled = [channel for channel in group.channels() if len(channel)]
    time_channel = find_time_channel(filled, settings.recording)
    by_spacing: dict[Spacing | None, list[TdmsChannel]] = defaultdict(list)  # `None` for those with the time channel
    for channel in (channel for channel in filled if channel is not time_channel):
        spacing = waveform_spacing(channel, starts.get(channel.path, []))
        # LabVIEW gives plain numbers an increment of 1, so a channel of times that fits them is believed first.
        fits_time_channel = time_channel is not None and abs(len(channel) - len(time_channel)) <= len(channel) / 100
        if channel.dtype.kind not in "biuf":
            left_out["it holds no numbers"].append(channel.name)
        elif str(channel.properties.get("wf_xunit_string", "")).lower() == "hz":
            left_out["it is a spectrum"].append(channel.name)
        elif time_channel is not None and (spacing is None or (fits_time_channel and not _is_exact(spacing))):
            by_spacing[None].append(channel)
        elif spacing := spacing or _spacing_by_settings(channel, settings, facts):
            by_spacing[spacing].append(channel)
        else:
            reason = "it has no times; set vibration.rate_hz, or recording.period_s or time_column"
            left_out[reason].append(channel.name)
    return [_Together(own, spacing, None if spacing else time_channel) for spacing, own in by_spacing.items()]


def _is_dated(together: _Together, settings: Settings, facts: SampleFacts) -> bool:
    if together.spacing:
        return together.spacing.is_dated
    assert together.time_channel is not None
    first = np.asarray(together.time_channel[:1])
    _, is_dated = next(channel_times(together.time_channel, iter([first]), settings.recording, facts))
    return is_dated


def _is_exact(spacing: Spacing) -> bool:
    return spacing.is_dated and spacing.rate_hz != 1


def _spacing_by_settings(channel: TdmsChannel, settings: Settings, facts: SampleFacts) -> Spacing | None:
    period_s = settings.recording.period_s
    rate_hz = settings.vibration.for_channel(facts.asset, channel.name).rate_hz or (period_s and 1 / period_s)
    return Spacing((Start(0, 0),), rate_hz, is_dated=False) if rate_hz else None


def _channel_names(sets: list[_Together]) -> dict[str, str]:
    """By path: a channel's own name, or `group/channel` if several groups have that name at the same time.

    Groups that follow each other are bursts or runs of the same channels.
    """
    spans_ns: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for channels, spacing, time_channel in sets:
        for channel in channels:
            spans_ns[channel.name].append(_span_ns(channel, spacing, time_channel))
    # Sorted spans overlap only if two neighbours do.
    shared = {name for name, spans in spans_ns.items() if any(b[0] <= a[1] for a, b in pairwise(sorted(spans)))}
    return {
        channel.path: f"{channel.group_name}/{channel.name}" if channel.name in shared else channel.name
        for each in sets
        for channel in each.channels
    }


def _span_ns(channel: TdmsChannel, spacing: Spacing | None, time_channel: TdmsChannel) -> tuple[float, float]:
    """Its first and its last time, or all time if only reading it would tell."""
    if spacing:
        return spacing.starts[0].time_ns, int(spacing.times_ns(len(channel) - 1, 1)[0])
    if time_channel.dtype.kind == "M":
        first, last = (int(time_channel[index].astype("datetime64[ns]").astype(np.int64)) for index in (0, -1))
        return first, last
    return -np.inf, np.inf


def _samples(together: _Together, names: tuple[str, ...], settings: Settings, facts: SampleFacts) -> Iterator[Samples]:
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
    for index, column in enumerate(columns):
        values[: len(column), index] = column[:length]
    return values
