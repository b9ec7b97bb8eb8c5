"""The real scorer on the in-process log, a step at a time, with a clock that the test moves."""

import json
import threading
import time
from collections import Counter
from contextlib import contextmanager

from prometheus_client import REGISTRY

from benchmarks.faults import verdict
from consumers.scorer.session import ScorerSession
from producers.simulator import Plant
from stream_ad import Command, Readings, Settings
from stream_ad.broker import Message, Topic
from stream_ad.broker.memory import MemoryBroker
from stream_ad.broker.sending import class_change_messages, command_messages, reading_messages
from stream_ad.messages import alarms, scores
from stream_ad.messages.dead_letters import DeadLetter
from stream_ad.messages.readings import Tick
from tests.servers import wait_for

SECRET = "a secret of the tests"
WARMUP = 100
FAULT = 300  # the row at which `Rig.feed` starts to offset a faulty asset's first sensor


def metric(name, **labels):
    return REGISTRY.get_sample_value(f"stream_ad_{name}", labels) or 0


@contextmanager
def scoring(scorer):
    """Runs it in a thread, and stops it in good order."""
    stop = threading.Event()
    thread = threading.Thread(target=scorer.run, args=[stop], daemon=True)
    thread.start()
    try:
        yield scorer
    finally:
        stop.set()
        thread.join()


class Member:
    def __init__(self, rig):
        self._rig = rig
        self.partitions = {}
        self.consumer = rig.broker.consume("scorer", [Topic.readings], paused=True)
        self.session = ScorerSession(rig.broker, self.consumer, rig.settings, self.partitions)

    def catch_up(self):
        self._rig.tick()

        def done():
            self.session.step()
            return self.session.ready and not any(owned.lag for owned in self.partitions.values())

        wait_for(done)
        return self

    def save(self):
        self.session.finish(time.monotonic() + 600)
        return self

    def crash(self):
        self.consumer.close()

    def stop(self):
        self.save().crash()


class Rig:
    def __init__(self):
        self.broker = MemoryBroker(partitions=2)
        self.clock_ms = int(time.time() * 1000)
        self.plant = Plant(size=50, healthy_rows=None)
        self.configure()

    def configure(self, **tables):
        defaults = {"monitor": {"warmup": WARMUP}, "scorer": {"command_secret": SECRET, "snapshot_s": 86_400}}
        self.settings = Settings(**defaults | tables)

    def start(self):
        return Member(self)

    def feed(self, start, stop, assets=range(4), faulty=()):
        """Rows of the plant's assets with these numbers."""
        values = self.plant.values(start, stop)
        for number in assets:
            if number in faulty:
                values[number, max(FAULT - start, 0) :, 0] += 1000
            plant = self.plant
            self.send(
                Readings.of_asset(
                    plant.assets[number], plant.sensors[number], plant.times_ms(start, stop), values[number]
                )
            )

    def send(self, readings):
        self.broker.send(reading_messages(readings, self.settings.limits))

    def row(self, asset, time, /, partition=None, **values):
        value = json.dumps({"asset": asset, "time": time, "values": values or {"flow": 1}}).encode()
        self.broker.send([Message(Topic.readings, asset.encode(), value, partition)])

    def command(self, asset, action, **details):
        command = Command(asset=asset, action=action, issued_ms=self.clock_ms, **details)
        self.broker.send(command_messages([command], self.settings.scorer.command_secret))
        return command

    def change_class(self, pattern, **changes):
        command = Command(asset=pattern, pattern=pattern, action="configure", settings=changes, issued_ms=self.clock_ms)
        self.broker.send(class_change_messages(command, self.settings.scorer.command_secret, self.broker.partitions))
        return command

    def tick(self, after_s=0):
        self.clock_ms += after_s * 1000
        self.broker.send([Message(Topic.readings, None, Tick().encode(), n) for n in range(self.broker.partitions)])

    def points(self):
        batches = map(scores.decode, verdict.values(self.broker, Topic.scores))
        return [point for batch in batches for point in verdict.points_of(batch)]

    def journal(self, topic=Topic.alarms):
        return [alarms.decode(value) for value in verdict.values(self.broker, topic)]

    def events(self, asset, kind="anomaly"):
        return [
            t.event for t in self.journal() if (t.alarm.asset, t.alarm.kind) == (asset, kind) and t.event != "updated"
        ]

    def answers(self, command):
        """The asset, event and note of each entry that carries this command."""
        return [(t.alarm.asset, t.event, t.note) for t in self.journal() if t.command and t.command.id == command.id]

    def commissioning(self, asset):
        return [t.commissioning for t in self.journal() if t.alarm.asset == asset][-1]

    def dead_letters(self):
        return [DeadLetter.decode(value) for value in verdict.values(self.broker, Topic.dead_letters)]

    def assert_as_one_scorer(self):
        """What was published is what a scorer that never stopped, and never saved, makes of the same log."""
        twin = Rig()
        twin.settings = self.settings
        now_ms = self.clock_ms
        for partition, records in verdict.everything(self.broker, Topic.readings).items():
            for record in records:
                self.clock_ms = record.time_ms  # which both brokers go by
                twin.broker.send([Message(Topic.readings, record.key, record.value, partition.number)])
        self.clock_ms = now_ms
        twin.start().catch_up()

        expected, published = dict(twin.points()), self.points()
        assert Counter(key for key, _ in published) == Counter(expected.keys())
        assert max(verdict.difference(expected[key], point) for key, point in published) <= verdict.TOLERANCE
        ours, twins = (
            [(verdict.identity(t), t.note, t.commissioning) for t in sorted(rig.journal(), key=verdict.identity)]
            for rig in (self, twin)
        )
        assert ours == twins

    def assert_undisturbed(self):
        """What was published is what one Monitor that never stopped makes of the same log."""
        log = verdict.everything(self.broker, Topic.readings)
        points, transitions, _ = verdict.undisturbed(log, self.broker.ends(Topic.readings), self.settings)
        published = self.points()
        assert Counter(key for key, _ in published) == Counter(points.keys())
        assert max(verdict.difference(points[key], point) for key, point in published) <= verdict.TOLERANCE
        assert sorted(map(verdict.identity, self.journal())) == sorted(map(verdict.identity, transitions))
