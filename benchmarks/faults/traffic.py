"""A simulated plant with its operators, and an observer of how late the results come."""

import math
import random
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress

import numpy as np

from benchmarks.faults.scripts import MODEL_PIECES
from stream_ad import Command, Readings
from stream_ad.broker import BrokerError, Message, Topic
from stream_ad.broker.sending import command_messages, reading_messages
from stream_ad.messages import scores
from stream_ad.messages.heartbeats import Heartbeat

_QUIET_STEPS = 20  # the last asset reports for this long, and is then silent for as long
_ACTIONS = {
    "acknowledge": 30,
    "shelve": 20,
    "unshelve": 5,
    "confirm": 5,
    "dismiss": 5,
    "accept": 3,
    "undo_accept": 1,
    "relearn": 1,
    "comment": 5,
}


class Feeder(threading.Thread):
    """Sends `first_rows` at once, and then `step_rows` each second. What falls due in an outage is sent after it.

    Scripts are played beside the plant.
    """

    def __init__(self, broker, settings, plant, first_rows, step_rows, seed):
        super().__init__(daemon=True)
        self.finished = threading.Event()
        self.rows = first_rows
        self.steps = 0  # seconds whose messages Kafka has
        self._sending = threading.Lock()
        self._transfers = []  # the steps during which each model is half sent
        self._scripted = []  # for each script, the messages that are still to be sent, with the step of each
        self._broker = broker
        self._settings = settings
        self.plant = plant
        self._first_rows = first_rows
        self._step_rows = step_rows
        self._random = random.Random(seed)
        self._began = float("inf")
        broker.send(reading_messages(plant.readings(0, first_rows), settings.limits), 60)

    def due_at(self, times_ms):
        """When the plant produced these rows, by the monotonic clock."""
        rows = (times_ms - self.plant.start_ms) // self.plant.period_ms
        return self._began + (rows - self._first_rows) // self._step_rows

    def rows_due(self):
        """How many rows the plant has produced by now. After an outage or a pause, fewer have been sent."""
        return self._first_rows + int(max(time.monotonic() - self._began, 0)) * self._step_rows

    def play(self, write_script):
        """Have a script written for a start in the next second, and send it. Returns it, and its first step."""
        first_step = math.ceil(time.monotonic() - self._began)
        start_s = time.time() + self._began + first_step - time.monotonic()
        script = write_script(round(1000 * start_s))
        # Training a model can take long. The script then starts late, where it would else be sent all at once.
        first_step = max(first_step, int(time.monotonic() - self._began))
        self._scripted.append(deque(enumerate(script.messages(self._settings), first_step)))
        first_pieces = [first_step + order.second for order in script.orders if order.model_bytes]
        self._transfers += [range(step + 1, step + MODEL_PIECES) for step in first_pieces]
        return script, first_step

    @contextmanager
    def paused(self):
        """Nothing is sent meanwhile. It begins between two steps, at which no model is half sent."""
        while True:
            with self._sending:
                if not any(self.steps in transfer for transfer in self._transfers):
                    yield
                    return
            time.sleep(0.1)

    @property
    def playing(self):
        """Whether a script has not been sent to its end."""
        return any(self._scripted)

    def run(self):
        self._began = time.monotonic()
        while not self.finished.wait(self._began + self.steps - time.monotonic()):
            messages = self._messages(self.steps)
            for script in self._scripted:
                while script and script[0][0] <= self.steps:
                    messages += script.popleft()[1]
            with self._sending:
                self._send(messages)
                self.rows += self._step_rows
                self.steps += 1

    def _send(self, messages):
        while True:
            with suppress(BrokerError):  # part of it may have arrived, so the log gets repeats too
                self._broker.send(messages)
                return

    def _messages(self, step):
        """One second's readings, with a command among them that may come twice, and now and then a broken message."""
        plant = self.plant
        chance = self._random
        times_ms = plant.times_ms(self.rows, self.rows + self._step_rows)
        values = plant.values(self.rows, self.rows + self._step_rows)
        silent_assets = step // _QUIET_STEPS % 2
        windows = [
            Readings.of_asset(plant.assets[index], plant.sensors[index], times_ms, values[index])
            for index in range(plant.size - silent_assets)
        ]
        readings = Readings.join(windows)
        messages = reading_messages(readings, self._settings.limits)
        command = Command(
            id=f"command-{step}",
            issued_ms=int(time.time() * 1000),
            asset=chance.choice(plant.assets),
            action=chance.choices(list(_ACTIONS), list(_ACTIONS.values()))[0],
            duration_s=chance.uniform(2, 30),
        )
        signed = command_messages([command] * chance.choice([1, 1, 2]), self._settings.scorer.command_secret)
        position = chance.randrange(len(messages))
        messages[position:position] = signed
        if step % 10 == 0:
            messages.append(Message(Topic.readings, command.asset.encode(), b"not JSON"))
        return messages


class Observer(threading.Thread):
    """Follows the scores and heartbeats, and notes how late results come and who owns each partition.

    An alarm is committed with its row's score, so each row shows how late an alarm on it would have been.
    """

    def __init__(self, broker, feeder):
        super().__init__(daemon=True)
        self.finished = threading.Event()
        self.newest_ms = dict.fromkeys(range(broker.partitions), 0)
        self.idle_ms = dict.fromkeys(range(broker.partitions), 0)  # when its scorer last had nothing left to do
        self.owners = {}  # partition: process id
        self.delays = []  # (when it was seen, seconds)
        self._feeder = feeder
        self._reader = broker.read(broker.starts(Topic.scores) | broker.starts(Topic.heartbeats))

    def run(self):
        with self._reader:
            while not self.finished.is_set():
                for (topic, partition), records in self._reader.poll(0.2).items():
                    if topic == Topic.heartbeats:
                        self._note_heartbeat(partition, records[-1])
                        continue
                    times_ms = np.concatenate([self._plants_times(scores.decode(record.value)) for record in records])
                    if not len(times_ms):
                        continue
                    self.newest_ms[partition] = max(self.newest_ms[partition], times_ms.max())
                    self.delays.append((time.monotonic(), time.monotonic() - self._feeder.due_at(times_ms.min())))

    def _note_heartbeat(self, partition, record):
        heartbeat = Heartbeat.decode(record.value)
        _, _, pid = heartbeat.scorer.rpartition(":")
        self.owners[partition] = int(pid)
        if heartbeat.state == "scoring" and not heartbeat.lag:
            self.idle_ms[partition] = record.time_ms

    def _plants_times(self, batch):
        """The times of the rows that are the plant's, since a victim's may be anything."""
        of_the_plant = np.isin(batch.assets, self._feeder.plant.assets)
        return batch.times_ms[of_the_plant[batch.owner]]

    def has_seen(self, time_ms):
        """Whether every partition has had a score of a row from this time or later."""
        assert self.is_alive()
        return min(self.newest_ms.values()) >= time_ms

    def worst_since(self, moment):
        return max(delay for seen, delay in self.delays if seen >= moment)
