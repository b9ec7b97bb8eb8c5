"""Gives the samples of a TDMS file's channels their times: from a channel of times, or from waveform properties."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.errors import StreamAdError
from stream_ad.recordings.times.numeric import EXCEL_1970, UNIT_MS, UNIT_RANGES
from stream_ad.recordings.waveforms.samples import LABVIEW_1970_S, SECOND_NS, SampleFacts, Times, as_ns, evenly_spaced
from stream_ad.recordings.waveforms.starts import find_time, instant_ns
from stream_ad.recordings.waveforms.time_channels import may_be_time, stated_time_unit
from stream_ad.settings.recording import RecordingSettings

TdmsChannel = Any  # nptdms has no type annotations
_FROM_1904_S = (3e9, 6e9)  # the years 1999 to 2094; counted from 1970, they would begin in 2065


class Start(NamedTuple):
    """When a channel's sample was taken."""

    sample: int
    time_ns: int


class Spacing(NamedTuple):
    """Evenly spaced samples, which begin anew at each of `starts`."""

    starts: tuple[Start, ...]
    rate_hz: float
    is_dated: bool

    def times_ns(self, first: int, count: int) -> Times:
        samples = np.arange(first, first + count)
        if len(self.starts) == 1:
            return evenly_spaced(self.starts[0].time_ns, first, count, self.rate_hz)
        start_samples, starts_ns = np.array(self.starts).T
        own = np.searchsorted(start_samples, samples, side="right") - 1
        return np.asarray(starts_ns[own] + as_ns((samples - start_samples[own]) / self.rate_hz))


def stated_starts(file: IO[bytes]) -> dict[str, list[Start]]:
    """By channel's path: each `wf_start_time` that was written, with the sample at which it was.

    A logger that appends bursts to a channel states a start for each, and nptdms keeps only the last.
    """
    from nptdms.reader import TdmsReader

    starts: dict[str, list[Start]] = defaultdict(list)

    class NotingReader(TdmsReader):  # type: ignore[misc]
        def _update_object_metadata(self, *arguments: Any) -> None:
            self.samples_before = {path: known.num_values for path, known in self.object_metadata.items()}
            super()._update_object_metadata(*arguments)

        def _update_object_properties(self, by_path: dict[str, list[tuple[str, Any]]] | None, *_: Any) -> None:
            for path, properties in (by_path or {}).items():
                stamp = dict(properties).get("wf_start_time")
                if stamp is not None and hasattr(stamp, "as_datetime64"):
                    start = Start(self.samples_before.get(path, 0), _stamp_ns(stamp.as_datetime64("us")))
                    if not starts[path] or starts[path][-1].time_ns != start.time_ns:
                        starts[path].append(start)

    NotingReader(file).read_metadata()
    return starts


def waveform_spacing(channel: TdmsChannel, starts: list[Start]) -> Spacing | None:
    """What a channel's waveform properties say, if it has them. A signal without a clock is dated 1904."""
    properties = channel.properties
    unit = stated_time_unit("", str(properties.get("wf_xunit_string", ""))) or "s"
    step_s = float(properties.get("wf_increment", 0)) * UNIT_MS[unit] / 1000
    if not 0 < step_s < np.inf:
        return None
    last_stated = properties.get("wf_start_time")
    if not starts:
        starts = [Start(0, _stamp_ns(last_stated) if isinstance(last_stated, np.datetime64) else 0)]
    is_dated = starts[0].time_ns > 0
    offset_ns = round(float(properties.get("wf_start_offset", 0)) * UNIT_MS[unit] * 1e6)
    offset_ns -= 0 if is_dated else starts[0].time_ns
    # The first start holds from the first sample, even if it was written only when the file was closed.
    with_samples = [
        start for start, later in pairwise([*starts, Start(len(channel), 0)]) if start.sample < later.sample
    ]
    first, *others = with_samples or starts[:1]
    placed = [Start(sample, time_ns + offset_ns) for sample, time_ns in (Start(0, first.time_ns), *others)]
    return Spacing(tuple(placed), float(f"{1 / step_s:.10g}"), is_dated)


def find_time_channel(channels: list[TdmsChannel], settings: RecordingSettings) -> TdmsChannel | None:
    """The one of a group's channels that gives the others their times."""
    named = [channel for channel in channels if channel.name == settings.time_column]
    stamps = [channel for channel in channels if channel.dtype.kind == "M"]
    likely = [channel for channel in channels if may_be_time(channel.name.rstrip("*"))]
    return next(iter(named or stamps or likely), None)


def channel_times(
    channel: TdmsChannel, pieces: Iterator[NDArray[Any]], settings: RecordingSettings, facts: SampleFacts
) -> Iterator[tuple[Times, bool]]:
    """The times in each piece of a channel of times, and whether they are dates. If not, they count from a start."""
    unit = settings.time_unit or stated_time_unit(channel.name, str(channel.properties.get("unit_string", "")))
    for piece in pieces:
        if piece.dtype.kind == "M":
            times_ns = piece.astype("datetime64[ns]").astype(np.int64)
            is_dated = bool(times_ns[0] > 0)
            yield times_ns + (0 if is_dated else LABVIEW_1970_S * SECOND_NS), is_dated
        elif piece.dtype.kind in "OU":
            yield np.array([_text_ns(text, channel.name, settings, facts) for text in piece]), True
        else:
            numbers = piece.astype(np.float64)
            unit = unit or next((name for name, (low, high) in UNIT_RANGES.items() if low < numbers[0] < high), "s")
            seconds = (numbers - EXCEL_1970 * (unit == "excel")) * UNIT_MS[unit] / 1000
            if _FROM_1904_S[0] < seconds[0] < _FROM_1904_S[1]:
                seconds -= LABVIEW_1970_S
            yield as_ns(seconds), bool(seconds[0] > UNIT_RANGES["s"][0])


def _text_ns(text: str, channel: str, settings: RecordingSettings, facts: SampleFacts) -> int:
    written = find_time(text)
    if written is None or not written.has_time_of_day:
        raise StreamAdError(f"{text[:40]!r} in the channel {channel!r} is no date and time")
    return instant_ns(written.moment(settings.date_order), settings.timezone, facts.notes)


def _stamp_ns(stamp: np.datetime64) -> int:
    return int(stamp.astype("datetime64[us]").astype(np.int64)) * 1000
