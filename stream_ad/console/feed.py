"""Reads the log into the control room. Alarms have a thread of their own, so no flood of scores delays one."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from stream_ad.broker import Partition, Reader, Record, Topic
from stream_ad.console.assets import trend_rows
from stream_ad.console.room import Room
from stream_ad.errors import StreamAdError
from stream_ad.messages import alarms, scores
from stream_ad.messages.dead_letters import DeadLetter
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.heartbeats import Heartbeat
from stream_ad.retrying import Backoff, RepeatFilter, keep_running

log = logging.getLogger(__name__)

POLL_S = 0.25
RETRY_S = 3
RECENT_ALARMS_MS = 3_600_000  # of the journal, which the writer may not have stored yet
RECENT_SCORES_MS = 10_000
LONGEST_SCORE_LAG_MS = 30_000  # past this the feed skips ahead, since only each asset's newest row is shown
KNOWN_FOR_MS = 7 * 86_400_000  # a stored asset with a reading this recent is listed before its next one

Decoded = TypeVar("Decoded")


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Feed:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._stop = threading.Event()
        self._complained: set[Topic] = set()

    @contextmanager
    def following(self) -> Iterator[None]:
        """Entered once the current alarms are known, so that the console never shows an empty list in their place."""
        broker = self._room.broker
        offsets = broker.starts(Topic.current_alarms) | broker.starts(Topic.alarms, now_ms() - RECENT_ALARMS_MS)
        with broker.read(offsets | broker.ends(Topic.heartbeats)) as reader:
            while not reader.caught_up:
                self._take(reader.poll(POLL_S))
            readers = [self._keep_trying(lambda: self._follow_alarms(reader)), self._keep_trying(self._follow_scores)]
            self._keep_trying(self._list_stored_assets, once=True)
            self._keep_trying(self._make_rounds)
            try:
                yield
            finally:
                self._stop.set()
                for thread in readers:
                    thread.join(RETRY_S)

    def _keep_trying(self, job: Callable[[], None], *, once: bool = False) -> threading.Thread:
        """Start a thread that repeats `job` through any outage until the feed stops, or until it succeeds `once`."""
        repeats = RepeatFilter()

        def report(error: StreamAdError) -> None:
            if repeats.is_new(error) and not self._stop.is_set():
                log.warning("%s", error)

        def repeat() -> None:
            while not self._stop.is_set():
                job()

        def run() -> None:
            work = job if once else repeat
            keep_running(work, on=StreamAdError, backoff=Backoff(RETRY_S), stop=self._stop, report=report)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _follow_alarms(self, reader: Reader) -> None:
        self._take(reader.poll(POLL_S))

    def _follow_scores(self) -> None:
        broker = self._room.broker
        since_ms = now_ms() - RECENT_SCORES_MS
        with broker.read(broker.starts(Topic.scores, since_ms) | broker.starts(Topic.dead_letters, since_ms)) as reader:
            least_lag_ms = math.inf  # includes the difference between the broker's clock and ours
            while not self._stop.is_set():
                polled = reader.poll(POLL_S, max_records=200)
                self._take(polled)
                if times := [records[-1].time_ms for at, records in polled.items() if at.topic == Topic.scores]:
                    lag_ms = now_ms() - max(times)
                    least_lag_ms = min(least_lag_ms, lag_ms)
                    if lag_ms - least_lag_ms > LONGEST_SCORE_LAG_MS:
                        return

    def _list_stored_assets(self) -> None:
        stored = self._room.store.latest_scores()
        self._room.board.see_names(name for name, row in stored.items() if now_ms() - row.time_ms < KNOWN_FOR_MS)

    def _make_rounds(self) -> None:
        if self._stop.wait(RETRY_S):
            return
        pulse = self._room.pulse
        self._room.desk.review(pulse.health().state == "live")
        if pulse.silent:  # a dead broker and a dead scorer are equally so, but call for different people
            try:
                self._room.broker.ends(Topic.heartbeats)
                pulse.broker_problem = None
            except StreamAdError as error:
                pulse.broker_problem = str(error)

    def _take(self, polled: dict[Partition, list[Record]]) -> None:
        room = self._room
        for (topic, _), records in polled.items():
            if topic == Topic.current_alarms:
                current = self._decoded(topic, records, alarms.decode)
                room.board.see_transitions((entry, record.time_ms) for entry, record in current)
            elif topic == Topic.alarms:
                entries = [entry for entry, _ in self._decoded(topic, records, alarms.decode)]
                room.journal.see(entries)
                room.desk.see_answers(
                    (entry.command.id, entry.note if entry.event == "refused" else None)
                    for entry in entries
                    if entry.command
                )
            elif topic == Topic.heartbeats:
                for heartbeat, record in self._decoded(topic, records, Heartbeat.decode):
                    room.pulse.see(heartbeat, record.time_ms)
            elif topic == Topic.scores:
                for batch, record in self._decoded(topic, records, scores.decode):
                    room.board.see_rows(trend_rows(batch), record.time_ms)
            else:
                letters = [letter for letter, _ in self._decoded(topic, records, DeadLetter.decode)]
                room.desk.see_answers((letter.command_id, letter.reason) for letter in letters if letter.command_id)

    def _decoded(
        self, topic: Topic, records: list[Record], decode: Callable[[bytes | None], Decoded]
    ) -> Iterator[tuple[Decoded, Record]]:
        for record in records:
            try:
                yield decode(record.value), record
            except Unreadable as error:
                if topic not in self._complained:
                    self._complained.add(topic)
                    log.warning("skipping what cannot be read on the topic %s: %s", topic, error)
