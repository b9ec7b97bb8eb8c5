"""A range of time, as a user types it."""

import time
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_ad.errors import StreamAdError
from stream_ad.wording import instant, parse_duration
from stream_ad.zones.abbreviations import UnsettledZone
from stream_ad.zones.moments import read_moment
from stream_ad.zones.names import zone_named


class TimeSpan(NamedTuple):
    """The times from `start_ms` to just before `end_ms`."""

    start_ms: int = 0
    end_ms: int = 9_000_000_000_000  # the year 2255; InfluxDB's times end soon after

    @classmethod
    def parse(cls, start: str | None, end: str | None, timezone: str) -> Self:
        """Read the flags `--from` and `--to`, of which either may be absent."""
        whole = cls()
        span = cls(
            whole.start_ms if start is None else max(whole.start_ms, _moment_ms("--from", start, timezone)),
            whole.end_ms if end is None else min(whole.end_ms, _moment_ms("--to", end, timezone)),
        )
        if span.start_ms >= span.end_ms:
            raise StreamAdError("--from must be before --to")
        return span

    @property
    def in_words(self) -> str:
        """Such as `at or after 2026-03-01T00:00:00Z and before 2026-04-01T00:00:00Z`."""
        whole = TimeSpan()
        bounds = []
        if self.start_ms != whole.start_ms:
            bounds.append(f"at or after {instant(self.start_ms)}")
        if self.end_ms != whole.end_ms:
            bounds.append(f"before {instant(self.end_ms)}")
        return " and ".join(bounds) or "at any time"

    def holds(self, times_ms: NDArray[np.int64]) -> NDArray[np.bool_]:
        """[row]: whether its time is within the span. An end that was not given is open, also to times before 1970."""
        whole = TimeSpan()
        is_early = (times_ms < self.start_ms) & (self.start_ms != whole.start_ms)
        is_late = (times_ms >= self.end_ms) & (self.end_ms != whole.end_ms)
        return ~(is_early | is_late)


def _moment_ms(flag: str, text: str, timezone: str) -> int:
    """The instant of an age such as 6h, or else of an ISO 8601 time."""
    spelt = text.strip().lower()
    with suppress(StreamAdError, OverflowError):
        age_ms = 0 if spelt == "now" else parse_duration(spelt.removeprefix("-").removesuffix("ago"))
        return int(time.time() * 1000) - age_ms
    try:
        moment = read_moment(text, zone_named(timezone))
        return round(moment.replace(tzinfo=moment.tzinfo or zone_named(timezone)).timestamp() * 1000)
    except UnsettledZone as error:
        raise StreamAdError(f"{flag}: {error}") from error
    except (ValueError, OverflowError) as error:
        forms = "2026-03-01, 2026-03-01T08:00, now, or an age such as 90m, 6h or 7d"
        raise StreamAdError(f"{flag} {text!r} is not a time; write {forms}") from error
