"""Dates the messages without a time that a broker queued while the producer was away.

They all arrive at once, so by their arrival they would be one row. What is known is their order.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from paho.mqtt import client as paho

from producers.log import log
from producers.runtime.dating import dated
from producers.waveforms.packets import value_count
from stream_ad.clock import now_ms
from stream_ad.producer import Row, TagValue
from stream_ad.wording import counted, duration

MOST_VALUES = 500_000
LONGEST_S = 30  # by when a busy broker's queue is taken to be empty, if it has never fallen silent
DEFAULT_STEP_MS = 1000  # the aligner's default period
_PROBE_FILTER = "stream-ad/never-subscribed"
_SILENT_PROBES = 2


class QueueProbe:
    """Finds the end of the broker's queue, which MQTT does not mark.

    A broker sends more of its queue for each acknowledgement. So the queue is empty once a request, sent after the
    acknowledgements, is answered with no message in between. The request is to end a subscription that never was.
    """

    def __init__(self, client: paho.Client) -> None:
        self._client = client
        self._deadline_s = time.monotonic() + LONGEST_S
        self._request_id: int | None = None  # until it is answered
        self._has_heard = False  # of a message, since the request
        self._silent_answers = 0
        client.on_unsubscribe = self._on_answer

    def note_message(self) -> None:
        self._has_heard = True

    def finds_end(self) -> bool:
        """Call this after each read of the socket, once its messages are acknowledged."""
        if self._silent_answers >= _SILENT_PROBES or time.monotonic() > self._deadline_s:
            return True
        if self._request_id is None:
            self._has_heard = False
            _, self._request_id = self._client.unsubscribe(_PROBE_FILTER)
        return False

    def _on_answer(self, _client: Any, _data: Any, request_id: int, _reasons: Any, _properties: Any) -> None:
        if request_id == self._request_id:
            self._request_id = None
            self._silent_answers = 0 if self._has_heard else self._silent_answers + 1


class Backlog:
    """Holds what comes from the first value without a time until the queue's end, and then dates it.

    The values fall into rounds, and a round ends where a tag comes again. The last round is dated now, and each other
    one a step before the next.
    """

    def __init__(self, period_s: float | None, away_since_ms: int | None) -> None:
        """`period_s` is the aligner's, if it is set. `away_since_ms` is known after a reconnection, not at a start."""
        self._period_s = period_s
        self._away_since_ms = away_since_ms
        self._held: list[tuple[int, Row | TagValue]] = []  # each with its round
        self._values = 0
        self._round = 0
        self._in_round: set[object] = set()  # tags, and the assets of rows

    @property
    def is_full(self) -> bool:
        return self._values >= MOST_VALUES

    def pass_on(self, items: Sequence[Row | TagValue]) -> Iterator[Row | TagValue]:
        """Yield those of a message's items that need not wait, and hold the others."""
        for item in items:
            if item.time is None:
                self._enter_round(item.asset if isinstance(item, Row) else item.tag)
            elif not self._held:
                yield item
                continue
            self._held.append((self._round, item))
            self._values += value_count(item)

    def release(self) -> Iterator[Row | TagValue]:
        """All that is held, in its order and with times."""
        end_ms = now_ms()
        step_ms = self._step_ms(end_ms)
        if self._round:
            log.warning(
                "the broker had queued %s of values without a time, which are dated %s apart, up to now; "
                "publish times, or match aligner.period_s to the tags' rate",
                counted(self._round + 1, "round"),
                duration(step_ms),
            )
        for own_round, item in self._held:
            yield dated(item, end_ms - (self._round - own_round) * step_ms) if item.time is None else item

    def _enter_round(self, source: object) -> None:
        if source in self._in_round:
            self._round += 1
            self._in_round.clear()
        self._in_round.add(source)

    def _step_ms(self, end_ms: int) -> int:
        """The aligner's period, or else what fills the absence. No round is dated before the absence began."""
        steps_ms = []
        if self._period_s is not None:
            steps_ms.append(round(self._period_s * 1000))
        if self._away_since_ms is not None:
            steps_ms.append((end_ms - self._away_since_ms) // (self._round + 1))
        return max(1, min(steps_ms, default=DEFAULT_STEP_MS))
