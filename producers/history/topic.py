"""Reads the topic of readings as a recording, and writes its rows as JSON Lines."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import TextIO

import numpy as np
from pydantic_core import to_json

from producers.log import RecurringWarnings
from stream_ad.broker.interface import Broker, Closing
from stream_ad.broker.topics import Topic
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.readings import Window, decode
from stream_ad.messages.units import usable_units
from stream_ad.settings.limits import LimitSettings
from stream_ad.texts import for_json
from stream_ad.time_span import TimeSpan

RECENT_MESSAGES = 200_000


class TopicReader(Closing):
    """Follows the topic of readings, for the rows whose own times are in `span`.

    With `past` it begins with those that the topic holds already, and otherwise with the next that arrives.
    """

    def __init__(self, broker: Broker, span: TimeSpan, limits: LimitSettings, past: bool = True) -> None:
        self._span = span
        self._limits = limits
        self._warnings = RecurringWarnings()
        self._recent: OrderedDict[int, None] = OrderedDict()  # hashes of messages
        self._units_passed: dict[str, dict[str, str]] = {}  # by asset: stated before the span, and not yet handed on
        since_ms = span.start_ms - int(limits.future_s * 1000)  # a reading may be dated that far ahead of its arrival
        offsets = broker.starts(Topic.readings, since_ms) if past else broker.ends(Topic.readings)
        self._reader = broker.read(offsets)

    @property
    def caught_up(self) -> bool:
        return self._reader.caught_up

    def poll(self) -> Iterator[Window]:
        """The windows that have come, each once and cut to the span. It waits briefly if there are none."""
        for records in self._reader.poll(0.2).values():
            for record in records:
                try:
                    window = decode(record.value, self._limits)
                except Unreadable as error:
                    self._warnings.warn("left out messages that cannot be read", str(error))
                    continue
                if not isinstance(window, Window) or self._is_copy(record.value):
                    continue
                start_ms, end_ms = self._span
                if kept := [row for row, time_ms in enumerate(window.times_ms) if start_ms <= time_ms < end_ms]:
                    values = [value for row in kept for value in _row_values(window, row)]
                    times_ms = [window.times_ms[row] for row in kept]
                    yield window._replace(times_ms=times_ms, values=values, units=self._units_for(window))
                elif window.units and window.times_ms[0] < start_ms and len(self._units_passed) < self._limits.assets:
                    self._units_passed[window.asset] = self._units_for(window) or {}

    def _units_for(self, window: Window) -> dict[str, str] | None:
        """The window's own units, and those that were stated for its sensors before the span began."""
        if not (window.units or self._units_passed):
            return None
        stated = self._units_passed.pop(window.asset, {}) | dict(window.units or {})
        return usable_units(stated, window.sensors) or None

    def _is_copy(self, message: bytes | None) -> bool:
        """Whether the same message came recently.

        Producers repeat messages after an outage, and a scorer forwards those that are on the wrong partition.
        """
        if hash(message) in self._recent:
            return True
        self._recent[hash(message)] = None
        if len(self._recent) > RECENT_MESSAGES:
            self._recent.popitem(last=False)
        return False

    def close(self) -> None:
        self._reader.close()


def write_lines(window: Window, file: TextIO) -> None:
    """Write each row as one line, which is itself a valid message. The first has the window's units."""
    times = np.datetime_as_string(np.array(window.times_ms, "datetime64[ms]"), timezone="UTC").tolist()
    for row, time in enumerate(times):
        spelt = (for_json(value, window.texts) for value in _row_values(window, row))
        values = dict(zip(window.sensors, spelt, strict=True))
        message: dict[str, object] = {"asset": window.asset, "time": time, "values": values}
        if window.units and row == 0:
            message["units"] = window.units
        file.write(to_json(message, inf_nan_mode="null").decode() + "\n")


def _row_values(window: Window, row: int) -> list[float | None]:
    return window.values[row * len(window.sensors) : (row + 1) * len(window.sensors)]
