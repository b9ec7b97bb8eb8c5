"""What a producer has yielded since the last send, as times and numbers."""

import math
import reprlib
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from threading import Event

from producers.tally import Tally
from stream_ad.aligning.aligner import REMEMBERED_TAGS
from stream_ad.aligning.tags import Tag, full_name
from stream_ad.errors import StreamAdError
from stream_ad.producer import Produced, Row, TagValue, Time, Value
from stream_ad.readings import Readings

_WORDS = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0}


@dataclass
class Batch:
    windows: list[Readings] = field(default_factory=list)
    tags: dict[Tag, int] = field(default_factory=dict)  # each one's code
    values: list[tuple[int, int, float]] = field(default_factory=list)  # code, time in ms, value
    receipts: list[Event] = field(default_factory=list)
    size: int = 0  # in numbers


class Intake:
    """Puts what is yielded into a batch. What cannot be understood is logged and left out."""

    def __init__(self, zone: tzinfo, use_arrival_time: bool) -> None:
        self._zone = zone
        self._use_arrival_time = use_arrival_time
        self._numeric: set[Tag] = set()  # text from these is a state such as "Bad Input"; other text is no sensor
        self._tally = Tally()

    def put(self, item: Produced, batch: Batch, clock_ms: int) -> None:
        batch.size += 1
        if isinstance(item, TagValue):
            self._put_value(item, batch, clock_ms)
        elif isinstance(item, Row):
            if (time_ms := self._time_ms(item.time, clock_ms, item.asset)) is not None:
                numbers = [math.nan if (n := number(value)) is None else n for value in item.values.values()]
                row = Readings.of_asset(str(item.asset), [str(name) for name in item.values], [time_ms], [numbers])
                self.put(row, batch, clock_ms)
        elif isinstance(item, Readings):
            batch.windows.append(item)
            batch.size += len(item.values)
        elif isinstance(item, Event):
            batch.receipts.append(item)
        else:
            raise StreamAdError(f"a producer yields Row, TagValue or Readings, not {reprlib.repr(item)}")

    def _put_value(self, item: TagValue, batch: Batch, clock_ms: int) -> None:
        value = number(item.value)
        if value is None and item.tag not in self._numeric:
            self._tally.note("left out values that are not numbers", f"{full_name(item.tag)} = {item.value}")
            return
        if len(self._numeric) >= REMEMBERED_TAGS:
            self._numeric.clear()
        self._numeric.add(item.tag)
        if not item.good:
            self._tally.note("values of bad quality count as missing", full_name(item.tag))
        if (time_ms := self._time_ms(item.time, clock_ms, item.tag)) is not None:
            code = batch.tags.setdefault(item.tag, len(batch.tags))
            batch.values.append((code, time_ms, value if item.good and value is not None else math.nan))

    def _time_ms(self, time: Time, clock_ms: int, owner: Tag) -> int | None:
        try:
            return clock_ms if time is None or self._use_arrival_time else epoch_ms(time, self._zone, clock_ms)
        except (ValueError, TypeError, OverflowError):
            reason = "left out values whose time is neither ISO 8601 nor a count since 1970"
            self._tally.note(f"{reason}; see aligner.use_arrival_time", f"{full_name(owner)} at {time}")
            return None


def number(value: Value) -> float | None:
    """NaN if it is missing, and `None` if it is no number at all."""
    try:
        parsed = math.nan if value is None else float(value)
    except (ValueError, TypeError, OverflowError):
        return _WORDS.get(value.strip().lower()) if isinstance(value, str) else None
    return parsed if math.isfinite(parsed) else math.nan


def epoch_ms(time: datetime | str | float, zone: tzinfo, clock_ms: int) -> int:
    """In the hour that autumn repeats, a time without a zone is the instant nearer to the clock."""
    if isinstance(time, str):
        time = float(time) if time.replace(".", "", 1).isdecimal() else datetime.fromisoformat(time.strip().upper())
    if isinstance(time, datetime):
        moments = [time] if time.tzinfo else [time.replace(tzinfo=zone, fold=fold) for fold in (0, 1)]
        return min((round(moment.timestamp() * 1000) for moment in moments), key=lambda ms: abs(ms - clock_ms))
    for below, ms in ((1e11, 1000), (1e14, 1), (1e17, 1e-3), (1e20, 1e-6)):  # 1e11 is 5138 in s and 1973 in ms
        if 0 <= time < below:
            return round(float(time) * ms)
    raise ValueError(f"{time} is no time")
