"""A real console on the in-process broker and SQLite, with the test playing the scorer's part."""

import ssl
import threading
from contextlib import closing, contextmanager

import httpx
import numpy as np

from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.broker import Message, Topic
from stream_ad.broker.memory import MemoryBroker
from stream_ad.clock import now_ms
from stream_ad.console.server import listen, serving
from stream_ad.messages import alarms, readings, scores
from stream_ad.messages.heartbeats import Heartbeat
from stream_ad.results import Scores, Status
from stream_ad.settings import Settings
from stream_ad.storage.sqlite import SqliteStore
from tests.servers import wait_for
from tests.storage import results

SECRET = "a secret for tests only"
PASSWORD = "correct horse"
# Made by the first release, whose hashes must keep working.
HASH = "scrypt1$54b2ac99424be6d46d020e0c1c5b1b93$a43e7a040305f4c22c0d6fa60ec25e18b6a0ac91c07ed6710e67fa1588c0720a"
USERS = {"ana": {"role": "operator", "password_hash": HASH}, "vic": {"password_hash": HASH}}


def console_client(url):
    """For a console on plain HTTP. It spares the loading of the system's certificates, which outlasts many tests."""
    return httpx.Client(base_url=url, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), trust_env=False, timeout=60)


class Stage:
    def __init__(self, broker, store, settings, port):
        self.broker, self.store, self.settings = broker, store, settings
        self.url = f"http://127.0.0.1:{port}"
        self.client = console_client(self.url)
        self.heartbeat = {"behind_s": 0, "takes_commands": True}  # None stops them
        self._alarms = {}
        self._commands = broker.read(broker.starts(Topic.readings))

    def close(self):
        self.client.close()
        self._commands.close()

    def get(self, path, **query):
        return self.client.get(f"/api/{path}", params=query).raise_for_status().json()

    def alarms_of(self, asset):
        return self._alarms.setdefault(asset, AssetAlarms(asset=asset))

    def publish(self, transitions):
        self.store.write_transitions(transitions)
        expected = self.state.history.version + len(transitions), self.state.plant.version
        self.broker.send(
            [
                Message(topic, alarms.current_key(entry.alarm), alarms.encode(entry))
                for entry in transitions
                for topic in (Topic.alarms, Topic.current_alarms)
            ]
        )
        wait_for(lambda: self.state.history.version >= expected[0] and self.state.plant.version > expected[1])

    def raised(self, asset, time_ms=None, kind="anomaly", priority="medium", sensor="flow"):
        time_ms = time_ms or now_ms()
        why = Explanation(
            message="no readings" if kind == "no_data" else f"{sensor} is 4.0 below the expected 32.0",
            onset_ms=time_ms - 5000,
            sensors=() if kind == "no_data" else (Deviation(sensor=sensor, actual=28, expected=32),),
        )
        return self.alarms_of(asset).note(Finding(kind, "raised", priority, why), time_ms)

    def cleared(self, asset, time_ms=None, kind="anomaly"):
        return self.alarms_of(asset).note(Finding(kind, "cleared"), time_ms or now_ms())

    def risen(self, asset, priority):
        its_alarms = self.alarms_of(asset)
        return its_alarms.note(
            Finding("anomaly", "updated", priority, its_alarms.alarm("anomaly").explanation), now_ms()
        )

    def applied(self, command):
        its_alarms = self.alarms_of(command.asset)
        if verdict := its_alarms.judge_earlier(command, now_ms()):
            return [verdict]
        return [its_alarms.record(alarm, "applied", now_ms(), command) for alarm in its_alarms.after(command, now_ms())]

    def commands(self):
        """Those that the console has sent since the last call, with their signatures checked."""
        records = [record for records in wait_for(lambda: self._commands.poll(1)).values() for record in records]
        signed = [readings.decode(record.value, self.settings.limits) for record in records]
        for command in signed:
            command.verify(self.settings.scorer.command_secret)
        return [command.claimed() for command in signed if not command.of_case]

    def answer(self):
        self.publish([entry for command in self.commands() for entry in self.applied(command)])

    def past(self, asset, end_ms, period_ms, rows, sensors=("flow", "current")):
        """Rows that wander, up to a last one at `end_ms`."""
        times_ms = end_ms - period_ms * np.arange(rows - 1, 0, -1)
        wave = np.sin(np.arange(rows - 1) / 20)
        stored = results.scores(
            (times_ms - results.T0) / 1000, 10**wave, assets=[asset], sensors=sensors, actual=30 + 5 * wave[:, None]
        )
        self.store.write_scores([stored])
        self.store.write_sensors([stored])
        self.score([asset], sensors=sensors, time_ms=end_ms)

    def score(
        self,
        assets,
        score=0.3,
        status=Status.watching,
        progress=1.0,
        sensors=("flow", "current"),
        time_ms=None,
        mode=1,
        actual=28.0,
        expected=32.0,
    ):
        """One row for each asset."""
        rows = len(assets)
        batch = Scores(
            assets,
            [sensors] * rows,
            ("t2", "rcae", "vmf", "relations"),
            owner=np.arange(rows),
            source=np.arange(rows),
            times_ms=np.full(rows, time_ms or now_ms()),
            status=np.full(rows, status, np.uint8),
            progress=np.full(rows, progress, np.float32),
            mode=np.full(rows, mode * (status == Status.watching), np.int8),
            learners=np.full((4, rows), score, np.float32).T,
            score=np.full(rows, score, np.float32),
            alarm=np.full(rows, score) > 1,
            change=np.zeros(rows, bool),
            shares=np.full((rows, len(sensors)), 1 / len(sensors), np.float32),
            ranking=np.zeros((rows, 1), np.int16),
            actual=np.full((rows, len(sensors)), actual, float),
            expected=np.full((rows, len(sensors)), expected, float),
        )
        self.store.write_scores([batch])
        self.store.write_sensors([batch])
        self.broker.send([Message(Topic.scores, None, value) for value in scores.encode(batch)])
        wait_for(lambda: (last := self.state.plant.asset(assets[-1])) and last.time_ms == batch.times_ms[0])

    def beat(self):
        if wanted := self.heartbeat:
            heartbeat = Heartbeat(
                scorer="test",
                partition=0,
                partitions=1,
                interval_s=0.2,
                state="scoring",
                clock_ms=now_ms() - 1000 * wanted["behind_s"],
                lag=0,
                assets=1,
                recreations=wanted.get("recreations", ()),
                takes_commands=wanted["takes_commands"],
            )
            self.broker.send([Message(Topic.heartbeats, None, heartbeat.encode())])


@contextmanager
def staged(secret=SECRET, broker=None, store=None, plant=None, **console):
    settings = Settings(console={"port": 0, **console}, scorer={"command_secret": secret}, plant=plant or {})
    broker, store, over = broker or MemoryBroker(), store or SqliteStore(":memory:"), threading.Event()

    def keep_beating():
        while not over.wait(0.2):
            stage.beat()

    with listen(settings.console) as listener, serving(listener, broker, store, settings) as state:
        stage = Stage(broker, store, settings, listener.getsockname()[1])
        stage.state = state
        stage.beat()
        threading.Thread(target=keep_beating, daemon=True).start()
        wait_for(lambda: not state.heartbeats.silent)
        try:
            with closing(stage):
                yield stage
        finally:
            over.set()
