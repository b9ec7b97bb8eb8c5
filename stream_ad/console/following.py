"""Reads the log into the console's state. Alarms have a thread of their own, so no flood of scores delays one."""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from stream_ad.alarms.records import Transition
from stream_ad.broker import Partition, Reader, Record, Topic
from stream_ad.clock import now_ms
from stream_ad.console.state import ConsoleState
from stream_ad.errors import StreamAdError
from stream_ad.messages import alarms, scores
from stream_ad.messages.dead_letters import DeadLetter
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.heartbeats import Heartbeat
from stream_ad.results import Status
from stream_ad.retrying import Backoff, RepeatFilter, keep_running

log = logging.getLogger(__name__)

POLL_S = 0.25
RETRY_S = 3
CHECK_EVERY_S = 3  # for actions that got no answer, and for a broker that is down
RECENT_ALARMS_MS = 3_600_000  # how much of the journal is read at the start, since the writer may not have stored it
RECENT_SCORES_MS = 10_000  # how far back reading the scores starts
LONGEST_SCORE_LAG_MS = 30_000  # past this, reading skips ahead, since only each asset's newest row is shown
KNOWN_FOR_MS = 7 * 86_400_000  # a stored asset with a reading this recent is listed before its next one

Decoded = TypeVar("Decoded")


class LogFollower:
    """Runs the threads that keep a `ConsoleState` up to date. Each outlasts an outage of the broker or the store."""

    def __init__(self, state: ConsoleState) -> None:
        self._state = state
        self._stop = threading.Event()
        self._topics_warned_of: set[Topic] = set()

    @contextmanager
    def following(self) -> Iterator[None]:
        """Follow the log until the block is left.

        The block is entered once the current alarms are known, so that no page shows an empty list in their place.
        """
        broker = self._state.broker
        offsets = (
            broker.starts(Topic.current_alarms)
            | broker.starts(Topic.alarms, now_ms() - RECENT_ALARMS_MS)
            | broker.ends(Topic.heartbeats)
        )
        with broker.read(offsets) as reader:
            while not reader.caught_up:
                self._poll_alarms(reader)
            alarms_thread = self._keep_trying(lambda: self._poll_alarms(reader))
            scores_thread = self._keep_trying(self._follow_scores)
            cases_thread = self._keep_trying(lambda: self._state.cases.follow(self._stop))
            self._state.cases.tried.wait(RETRY_S)
            self._keep_trying(self._list_stored_assets, once=True)
            self._keep_trying(self._check_for_silence)
            self._keep_trying(lambda: self._state.degradation.refresh_when_due(self._stop))
            try:
                yield
            finally:
                self._stop.set()
                alarms_thread.join(RETRY_S)
                scores_thread.join(RETRY_S)
                cases_thread.join(RETRY_S)

    def _keep_trying(self, job: Callable[[], None], *, once: bool = False) -> threading.Thread:
        """Start a thread that repeats `job` through any outage until following ends, or until it succeeds `once`."""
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

    def _poll_alarms(self, reader: Reader) -> None:
        self._apply(reader.poll(POLL_S))

    def _follow_scores(self) -> None:
        """Read scores and dead letters from nearly their end. On falling behind, return, to be started there again."""
        broker = self._state.broker
        since_ms = now_ms() - RECENT_SCORES_MS
        with broker.read(broker.starts(Topic.scores, since_ms) | broker.starts(Topic.dead_letters, since_ms)) as reader:
            least_lag_ms = math.inf  # includes the difference between the broker's clock and ours
            while not self._stop.is_set():
                polled = reader.poll(POLL_S, max_records=200)
                self._apply(polled)
                newest_ms = [records[-1].time_ms for (topic, _), records in polled.items() if topic == Topic.scores]
                if newest_ms:
                    lag_ms = now_ms() - max(newest_ms)
                    least_lag_ms = min(least_lag_ms, lag_ms)
                    if lag_ms - least_lag_ms > LONGEST_SCORE_LAG_MS:
                        return

    def _list_stored_assets(self) -> None:
        self._state.plant.see_names(self._state.store.latest_scores(start_ms=now_ms() - KNOWN_FOR_MS))

    def _check_for_silence(self) -> None:
        """After a pause, deal with what no record announces: answers that never came, and heartbeats that stopped."""
        if self._stop.wait(CHECK_EVERY_S):
            return
        heartbeats = self._state.heartbeats
        scorers_live = heartbeats.health().state == "live"
        self._state.commands.expire_unanswered(scorers_live)
        self._state.case_changes.expire_unanswered(scorers_live)
        if heartbeats.silent:  # a dead broker is as silent as a dead scorer, but calls for different people
            try:
                self._state.broker.ends(Topic.heartbeats)
                heartbeats.broker_problem = None
            except StreamAdError as error:
                heartbeats.broker_problem = str(error)

    def _apply(self, polled: dict[Partition, list[Record]]) -> None:
        """Give each topic's records to the part of the state that they are for."""
        state = self._state
        for (topic, _), records in polled.items():
            if topic == Topic.current_alarms:
                state.plant.see_transitions(self._decoded(topic, records, alarms.decode))
            elif topic == Topic.alarms:
                transitions = [transition for transition, _ in self._decoded(topic, records, alarms.decode)]
                state.fault_search.index.see(transitions)
                state.history.see(transitions)
                state.commands.see_answers(_answers_in(transitions))
            elif topic == Topic.heartbeats:
                for heartbeat, appended_ms in self._decoded(topic, records, Heartbeat.decode):
                    state.heartbeats.see(heartbeat, appended_ms)
            elif topic == Topic.scores:
                for batch, appended_ms in self._decoded(topic, records, scores.decode):
                    if batch.status[0] == Status.late:
                        state.plant.count_late(batch)
                    else:
                        state.plant.see_scores(batch, appended_ms)
            elif topic == Topic.dead_letters:
                letters = [letter for letter, _ in self._decoded(topic, records, DeadLetter.decode)]
                refusals = [(letter.command_id, letter.reason) for letter in letters if letter.command_id]
                state.commands.see_answers(refusals)
                state.case_changes.see_refusals(refusals)

    def _decoded(
        self, topic: Topic, records: list[Record], decode: Callable[[bytes | None], Decoded]
    ) -> Iterator[tuple[Decoded, int]]:
        """Each readable record, with the time at which it was appended. Of the others, one a topic is logged."""
        for record in records:
            try:
                yield decode(record.value), record.time_ms
            except Unreadable as error:
                if topic not in self._topics_warned_of:
                    self._topics_warned_of.add(topic)
                    log.warning("skipping what cannot be read on the topic %s: %s", topic, error)


def _answers_in(transitions: list[Transition]) -> Iterator[tuple[str, str | None]]:
    """For each transition that answers a command, the command's id, and why it was refused if it was."""
    for transition in transitions:
        if transition.command:
            refusal = transition.note if transition.event == "refused" else None
            yield transition.command.id, refusal
