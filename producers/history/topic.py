"""Reads the topic of readings as a recording, and writes its rows as JSON Lines."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import TextIO

import numpy as np
from pydantic_core import to_json

from producers.history.span import TimeSpan
from producers.log import RecurringWarnings
from stream_ad.broker.interface import Broker, Closing
from stream_ad.broker.topics import Topic
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.readings import Window, decode
from stream_ad.settings.limits import LimitSettings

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
                    yield window._replace(times_ms=[window.times_ms[row] for row in kept], values=values)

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
    """Write each row as one line, which is itself a valid message."""
    times = np.datetime_as_string(np.array(window.times_ms, "datetime64[ms]"), timezone="UTC").tolist()
    for row, time in enumerate(times):
        values = dict(zip(window.sensors, _row_values(window, row), strict=True))
        message = {"asset": window.asset, "time": time, "values": values}
        file.write(to_json(message, inf_nan_mode="null").decode() + "\n")


def _row_values(window: Window, row: int) -> list[float | None]:
    return window.values[row * len(window.sensors) : (row + 1) * len(window.sensors)]
