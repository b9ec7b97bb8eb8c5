"""A calendar month on the plant's clocks."""

import calendar
import re
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Self

from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings
from stream_ad.zones.names import zone_named

_MONTH = re.compile(r"([0-9]{4})-(0?[1-9]|1[0-2])")


@dataclass(frozen=True)
class Month:
    """It runs from midnight to midnight in its zone, so a change of the clocks makes it longer or shorter."""

    year: int
    number: int  # from 1
    zone: tzinfo

    @classmethod
    def parse(cls, text: str | None, zone_name: str, now_ms: int) -> Self:
        """A month such as `2026-11`, which must have begun. Without one, it is the last that has ended."""
        zone = zone_named(zone_name)
        today = datetime.fromtimestamp(now_ms / 1000, zone)
        if text is None:
            last = today.replace(day=1) - timedelta(days=1)
            return cls(last.year, last.month, zone)
        found = _MONTH.fullmatch(text.strip())
        if not found or int(found[1]) <= 1970:
            raise StreamAdError(f"{text[:40]!r} is no month after 1970; write it as in {today:%Y-%m}")
        month = cls(int(found[1]), int(found[2]), zone)
        if (month.year, month.number) > (today.year, today.month):
            raise StreamAdError(f"{month.title} has not begun yet")
        return month

    @property
    def name(self) -> str:
        return f"{self.year}-{self.number:02}"

    @property
    def title(self) -> str:
        return f"{calendar.month_name[self.number]} {self.year}"

    @property
    def days(self) -> int:
        return calendar.monthrange(self.year, self.number)[1]

    @property
    def start_ms(self) -> int:
        return self._midnight_ms(0)

    @property
    def end_ms(self) -> int:
        """The first millisecond of the next month."""
        return self._midnight_ms(self.days)

    def wall_clock(self, time_ms: int) -> datetime:
        return datetime.fromtimestamp(time_ms / 1000, self.zone)

    def _midnight_ms(self, days_after_first: int) -> int:
        midnight = datetime(self.year, self.number, 1, tzinfo=self.zone) + timedelta(days=days_after_first)
        return round(1000 * midnight.timestamp())


def plant_zone(settings: Settings) -> str:
    """The zone of the plant's clocks, as far as the configuration says."""
    return settings.monitor.timezone or settings.recording.timezone
