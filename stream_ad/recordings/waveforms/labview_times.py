"""Gives the samples of a LabVIEW measurement file their times."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal, InvalidOperation
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from stream_ad.errors import StreamAdError
from stream_ad.recordings.times.numeric import UNIT_MS
from stream_ad.recordings.waveforms.labview_segments import Segment
from stream_ad.recordings.waveforms.rates import rate_of_rounded_step
from stream_ad.recordings.waveforms.samples import LABVIEW_1970_S, SECOND_NS, SampleFacts, Times, as_ns
from stream_ad.recordings.waveforms.starts import find_time, instant_ns
from stream_ad.settings.recording import RecordingSettings

_YEAR_FIRST = re.compile(r"(\d{4})\W(\d\d?)\W(\d\d?) (\d\d?):(\d\d):(\d\d(?:\.\d*)?)")
_RESTART_WARNING = "its X values start again without a new time, so each such stretch was put after the one before"


class ChannelClock:
    """The times of one channel, segment after segment.

    An X value counts seconds from its segment's date and time, or from 1904 if it is that large. `Time_Pref` should
    tell which, but LabVIEW writes `Absolute` above both kinds.
    """

    def __init__(self, settings: RecordingSettings, facts: SampleFacts) -> None:
        self._settings = settings
        self._facts = facts
        self._segment: Segment | None = None
        self._stamp: datetime | None = None  # of that segment
        self._first_stamp: datetime | None = None
        self._first_x = 0.0  # of the first segment
        self._origin_ns = 0  # from which the present X values count
        self._restart_x = 0.0  # the first that counted from there
        self._last_x = -np.inf
        self._added_s = 0.0  # to the present X values, since they have started again
        self._next_x = 0.0  # in a file without X values
        self._last_ns: int | None = None

    def times_ns(self, segment: Segment, column: int, written_xs: NDArray[np.float64] | None, count: int) -> Times:
        """The times of the segment's next `count` samples, of which there is at least one."""
        unit_s = UNIT_MS.get(segment.of_channel("x_unit_label", column), 1000) / 1000
        step_s = _step_s(segment.of_channel("delta_x", column), unit_s)
        if written_xs is not None:
            xs = written_xs * unit_s
        elif step_s is None:
            raise StreamAdError(f"line {segment.line}: the segment has neither X values nor a Delta_X above 0")
        else:
            if segment is not self._segment:
                self._next_x = float(_decimal(segment.of_channel("x0", column)) or 0) * unit_s
            xs = self._next_x + np.arange(count) * step_s
            self._next_x += count * step_s

        if xs[0] > LABVIEW_1970_S:
            self._segment = segment
            self._facts.notes.facts |= {"time": "its X values, in seconds since 1904", "zone": "given by the times"}
            return as_ns(xs - LABVIEW_1970_S)
        if segment is not self._segment:
            self._begin(segment, column, float(xs[0]))
        times_ns = self._origin_ns + as_ns(self._without_restarts(xs, step_s or 0))
        self._last_ns = int(times_ns[-1])
        return times_ns

    def _begin(self, segment: Segment, column: int, x: float) -> None:
        stamp = self._read_stamp(segment.of_channel("date", column), segment.of_channel("time", column))
        is_first = self._segment is None
        self._segment = segment
        if is_first:
            self._first_stamp, self._first_x = stamp, x
        elif stamp == self._stamp:
            return
        self._stamp, self._restart_x, self._last_x, self._added_s = stamp, x, -np.inf, 0.0
        # Where both the stamps and the X values advance from segment to segment, they tell of the same time.
        self._origin_ns = self._start_ns(segment) - round((x - self._first_x) * 1e9)

    def _start_ns(self, segment: Segment) -> int:
        """A signal that has no clock is dated 1904. It then starts when the file did."""
        stamp, first = self._stamp, self._first_stamp
        since_first = timedelta(0)
        if stamp is None or stamp.year < 1970:
            if stamp and first and first.year < 1970:
                since_first = stamp - first
            stamp = self._read_stamp(segment.of_file("date"), segment.of_file("time"))
        if stamp is None or stamp.year < 1970:
            self._facts.is_dated = False
            return round(since_first.total_seconds() * 1e9)
        self._facts.notes.facts["time"] = "from the date and time in its header"
        # A minute is allowed for, since a stamp may be a little before the end of the last segment.
        not_before_ns = None if self._last_ns is None else self._last_ns - 60 * SECOND_NS
        return instant_ns(stamp + since_first, self._settings.timezone, self._facts.notes, not_before_ns)

    def _without_restarts(self, xs: NDArray[np.float64], step_s: float) -> NDArray[np.float64]:
        """Under one header, LabVIEW may count each packet's X values from the start again."""
        previous_xs = np.concatenate([[self._last_x], xs[:-1]])
        is_restart = (xs == self._restart_x) & (previous_xs >= xs)
        self._last_x = float(xs[-1])
        if not is_restart.any():
            return xs + self._added_s
        if _RESTART_WARNING not in self._facts.notes.warnings:
            self._facts.notes.warnings.append(_RESTART_WARNING)
        added_s = self._added_s + np.cumsum(np.where(is_restart, previous_xs + step_s - xs, 0))
        self._added_s = float(added_s[-1])
        return np.asarray(xs + added_s)

    def _read_stamp(self, date: str, time_of_day: str) -> datetime | None:
        if not date:
            return None
        text = f"{date} {time_of_day.replace(',', '.') or '00:00:00'}"
        if fields := _YEAR_FIRST.fullmatch(text):
            year, month, day, hour, minute = map(int, fields.groups()[:5])
            with suppress(ValueError, OverflowError):
                return datetime(year, month, day, hour, minute) + timedelta(seconds=float(fields[6]))
        elif (written := find_time(text)) and written.has_time_of_day:  # as a spreadsheet saves it
            return written.moment(self._settings.date_order)
        raise StreamAdError(f"{text[:60]!r} in its header is no date and time such as 2026/03/14 08:00:00")


@lru_cache(64)
def _step_s(delta_x: str, unit_s: float) -> float | None:
    step = _decimal(delta_x)
    return 1 / rate_of_rounded_step(step * Decimal(str(unit_s)).normalize()) if step and 1e-12 < step < 1e9 else None


def _decimal(cell: str) -> Decimal | None:
    try:
        number = Decimal(cell.replace(",", "."))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
