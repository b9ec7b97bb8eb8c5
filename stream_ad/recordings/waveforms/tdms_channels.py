"""Sorts the channels of a TDMS file into sets that share their times, and names them."""

from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from stream_ad.recordings.waveforms.samples import SampleFacts
from stream_ad.recordings.waveforms.tdms_times import (
    Spacing,
    Start,
    TdmsChannel,
    channel_times,
    find_time_channel,
    waveform_spacing,
)
from stream_ad.settings import Settings


class ChannelSet(NamedTuple):
    """Channels of one group that are sampled at the same times."""

    channels: list[TdmsChannel]
    spacing: Spacing | None
    time_channel: TdmsChannel | None


def sets_of_group(
    group: Any, starts: dict[str, list[Start]], settings: Settings, facts: SampleFacts, left_out: dict[str, list[str]]
) -> list[ChannelSet]:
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
    return [ChannelSet(own, spacing, None if spacing else time_channel) for spacing, own in by_spacing.items()]


def has_dates(together: ChannelSet, settings: Settings, facts: SampleFacts) -> bool:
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


def channel_names(sets: list[ChannelSet]) -> dict[str, str]:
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
