"""A simulated plant with its operators, and an observer of how late the results come."""

import random
import threading
import time
from contextlib import suppress

import numpy as np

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
    """Sends `first_rows` at once, and then `step_rows` each second. What falls due in an outage is sent after it."""

    def __init__(self, broker, settings, plant, first_rows, step_rows, seed):
        super().__init__(daemon=True)
        self.finished = threading.Event()
        self.rows = first_rows
        self._broker = broker
        self._settings = settings
        self._plant = plant
        self._first_rows = first_rows
        self._step_rows = step_rows
        self._random = random.Random(seed)
        self._began = float("inf")
        broker.send(reading_messages(plant.readings(0, first_rows), settings.limits), 60)

    def due_at(self, times_ms):
        """When the plant produced these rows, by the monotonic clock."""
        rows = (times_ms - self._plant.start_ms) // self._plant.period_ms
        return self._began + (rows - self._first_rows) // self._step_rows

    def run(self):
        self._began = time.monotonic()
        step = 0
        while not self.finished.wait(self._began + step - time.monotonic()):
            messages = self._messages(step)
            while True:
                with suppress(BrokerError):  # part of it may have arrived, so the log gets repeats too
                    self._broker.send(messages)
                    break
            self.rows += self._step_rows
            step += 1

    def _messages(self, step):
        """One second's readings, with a command among them that may come twice, and now and then a broken message."""
        plant = self._plant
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
        self.owners = {}  # partition: process id
        self.delays = []  # (when it was seen, seconds)
        self._feeder = feeder
        self._reader = broker.read(broker.starts(Topic.scores) | broker.starts(Topic.heartbeats))

    def run(self):
        with self._reader:
            while not self.finished.is_set():
                for (topic, partition), records in self._reader.poll(0.2).items():
                    if topic == Topic.heartbeats:
                        _, _, pid = Heartbeat.decode(records[-1].value).scorer.rpartition(":")
                        self.owners[partition] = int(pid)
                        continue
                    times_ms = np.concatenate([scores.decode(record.value).times_ms for record in records])
                    self.newest_ms[partition] = max(self.newest_ms[partition], times_ms.max())
                    self.delays.append((time.monotonic(), time.monotonic() - self._feeder.due_at(times_ms.min())))

    def has_seen(self, time_ms):
        """Whether every partition has had a score of a row from this time or later."""
        assert self.is_alive()
        return min(self.newest_ms.values()) >= time_ms

    def worst_since(self, moment):
        return max(delay for seen, delay in self.delays if seen >= moment)
