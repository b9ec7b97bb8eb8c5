"""What the reader of any format of samples gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.recordings import SourceNotes
from stream_ad.recordings.waveforms.starts import WrittenTime

SECOND_NS = 1_000_000_000
MILLISECOND_NS = 1_000_000
LABVIEW_1970_S = 2_082_844_800  # LabVIEW counts seconds from 1904, in UTC
_FURTHEST_S = 9e9  # from 1970: nanoseconds fit in 64 bits from the year 1685 to 2255

Times = NDArray[np.int64]  # [sample], in nanoseconds


class Samples(NamedTuple):
    """The next samples of some channels that are taken at the same times."""

    channels: tuple[str, ...]
    times_ns: Times
    values: NDArray[np.float64]  # [sample, channel], NaN where missing
    rate_hz: float | None  # `None` if they have no rate, or are known to be no waveform
    asset: str | None = None  # if the file names it


@dataclass
class SampleFacts:
    """What a reader learns of its file, which is complete once all its `Samples` have been taken."""

    notes: SourceNotes
    asset: str  # unless the file names others
    units: dict[str, str] = field(default_factory=dict)  # by channel
    is_dated: bool = True  # if not, its times count from its own start
    stated_start: WrittenTime | None = None  # that start, if a header tells it
    waveforms: Sequence[str] = ()  # the channels that are such whatever their rate


def as_ns(seconds: NDArray[np.float64]) -> Times:
    """Seconds as whole nanoseconds. Raises `OverflowError` for what can be no time."""
    if len(seconds) and not np.abs(seconds).max() < _FURTHEST_S:
        raise OverflowError("a time lies outside the years 1685 to 2255")
    return np.rint(seconds * SECOND_NS).astype(np.int64)


def evenly_spaced(start_ns: int, first: int, count: int, rate_hz: float) -> Times:
    """The times of `count` samples from the one at the index `first`."""
    return start_ns + as_ns(np.arange(first, first + count) / rate_hz)
