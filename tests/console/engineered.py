"""The staged console with a real Monitor behind it, which the test feeds, and which answers the console's commands."""

import io
import pickle
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import numpy as np

from consumers.thinning import Thinning
from stream_ad import Command, Monitor, Readings
from stream_ad.broker import Message, Topic
from stream_ad.broker.sending import reading_messages
from stream_ad.clock import now_ms
from stream_ad.console.engineering.child import do_task
from stream_ad.console.engineering.tasks import Progress
from stream_ad.errors import StreamAdError
from stream_ad.messages import readings
from stream_ad.messages.commands import SignedCommand
from stream_ad.messages.snapshots import Manifest, cut_into_pieces, piece_keys
from stream_ad.settings import Settings
from stream_ad.storage.store import ChosenResults
from tests.console.staged import HASH, SECRET, USERS, staged
from tests.plants import plant
from tests.servers import wait_for

ASSET = "<i>pump</i> & co/1"
SENSORS = ("flow", "<img src=x>", "current")
MINUTE_MS = 60_000
ROWS = 1500
WARMUP = 300
FAULT, UPSET = slice(700, 740), slice(1200, 1230)  # the one is confirmed, and the other marked as false
ON_THE_TOPIC = 900  # the first row that it still has
START_MS = (now_ms() // MINUTE_MS - ROWS) * MINUTE_MS
CONFIGURATION = {
    "device": "cpu",
    "monitor": {"warmup": WARMUP, "learners": ["t2"], "calendar": False, "sensors": {"cur*": {"unit": "A"}}},
    "assets": {"*pump*": {"raise_after": 2}},
    "scorer": {"command_secret": SECRET},
}
ALL_USERS = USERS | {"eve": {"role": "engineer", "password_hash": HASH}}


def time_of(row):
    return START_MS + MINUTE_MS * row


class PlayedScorer:
    """Does what a scorer and a writer do, but only when the test says so."""

    def __init__(self, stage, settings):
        self.stage, self.monitor = stage, Monitor(settings)
        self._thinning = Thinning(settings.writer, 10**7)
        self._reader = stage.broker.read(stage.broker.starts(Topic.readings))

    def feed(self, window, on_the_topic=True):
        results = self.monitor.process(window)
        self.take(window, results, on_the_topic)
        return results

    def take(self, window, results, on_the_topic):
        stage = self.stage
        if on_the_topic:
            stage.broker.send(reading_messages(window, stage.settings.limits))
        for scores in results.scores:
            for_scores, for_sensors = self._thinning.choose(scores)
            stage.store.write(ChosenResults(scores=for_scores, sensors=for_sensors))
        if results.transitions:
            stage.publish(results.transitions)
        stage.state.plant.see_scores(results.scores[-1], now_ms())

    def do(self, action, asset=ASSET, **fields):
        self.stage.publish(self.monitor.apply(Command(asset=asset, action=action, **fields), now_ms()))

    def answer(self):
        """Carry out the console's next command, and give the journal's entry for it."""
        signed = wait_for(self._next_command)
        signed.verify(self.stage.settings.scorer.command_secret)
        command = signed.claimed()
        entries = self.monitor.apply(command, now_ms(), signed.piece.data if signed.piece else None)
        self.stage.publish(entries)
        if command.action == "export":
            self._save(command)
        return entries[0]

    def _next_command(self):
        while records := [record for records in self._reader.poll(0.1, 1).values() for record in records]:
            if isinstance(message := readings.decode(records[0].value, self.stage.settings.limits), SignedCommand):
                return message
        return None

    def _save(self, command):
        part, pieces = cut_into_pieces(list(self.monitor.assets), self.monitor.snapshot(), 0)
        saved = {"generation": command.id, "parts": [part], "handled_commands": [command.id]}
        keys = piece_keys(command.id, 0, part)
        manifest = Message(Topic.manifests, b"0", Manifest.empty(1).model_copy(update=saved).encode())
        self.stage.broker.send([*(Message(Topic.state, *piece) for piece in zip(keys, pieces, strict=True)), manifest])


@contextmanager
def engineered(configuration=CONFIGURATION, store=None, **console):
    """The stage of an engineer, with no asset yet. Its `scorer` is played."""
    settings = Settings(**configuration)
    with staged(store=store, role_without_login="engineer", **console) as stage:
        stage.state.settings = settings
        stage.scorer = PlayedScorer(stage, settings)
        yield stage


def pump_values():
    values = plant(ROWS, sensors=len(SENSORS))
    values[FAULT, 0] += 9
    values[UPSET, 2] += 9
    return values


@cache
def _life_of_the_pump():
    values = pump_values()
    times_ms = time_of(np.arange(ROWS))
    parts = slice(0, ON_THE_TOPIC), slice(ON_THE_TOPIC, ROWS)
    windows = [Readings.of_asset(ASSET, SENSORS, times_ms[rows], values[rows]) for rows in parts]
    windows[1] = replace(windows[1], units={0: {"flow": "m³/h"}})
    monitor = Monitor(Settings(**CONFIGURATION))
    return [(window, monitor.process(window)) for window in windows], monitor.snapshot()


def with_the_pump(stage):
    """Give a stage a pump that has lived for a day, and whose two alarms have been judged."""
    steps, snapshot = _life_of_the_pump()
    for (window, results), on_the_topic in zip(steps, (False, True), strict=True):
        stage.scorer.take(window, results, on_the_topic)
    stage.scorer.monitor.restore(snapshot)
    raised = [entry.alarm for _, results in steps for entry in results.transitions if entry.event == "raised"]
    fault, upset = (alarm.id for alarm in raised if alarm.kind == "anomaly")
    stage.scorer.do("confirm", alarm_id=fault)
    stage.scorer.do("dismiss", alarm_id=upset)
    return stage


def in_this_process(task, rows, tell, _cancelled):
    """Stands for `run_in_child`, and does the child's work without the seconds that it takes to start one."""
    orders = io.BytesIO(b"".join(map(pickle.dumps, [task, *rows, None])))
    answers = []
    do_task(
        orders, lambda answer: tell(answer) if isinstance(answer, Progress) else answers.append(answer), lambda: None
    )
    [result] = answers
    if isinstance(result, StreamAdError):
        raise result
    return result
