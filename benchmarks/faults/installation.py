"""Scorers, a writer and their servers, and the faults that befall them."""

import itertools
import os
import random
import signal
import time
from contextlib import suppress

from benchmarks.faults.processes import ForkedServiceProcess
from stream_ad.broker import BrokerError, Partition, Topic
from tests.servers import wait_for

FAULTS = {  # how many of each are among twenty
    "kill_scorer": 3,
    "kill_scorer_in_snapshot": 3,
    "freeze_scorer": 3,
    "scorer_joins_or_leaves": 3,
    "kill_writer": 3,
    "restart_broker": 1,
    "kill_broker": 1,
    "kill_influxdb": 3,
}


class Installation:
    """The running services, and the faults that can be applied to them.

    Each method named in `FAULTS` applies one, and restarts what it stopped. It may return a more exact name for it.
    """

    def __init__(self, *, folder, kafka, influx, broker, settings, observer, seed, scorer_module):
        self._folder = folder
        self._kafka = kafka
        self._influx = influx
        self._broker = broker
        self._settings = settings
        self._observer = observer
        self._scorer_module = scorer_module
        self._random = random.Random(seed)
        self._log_index = itertools.count()
        self.scorers = [self._start("scorer"), self._start("scorer")]
        self.writer = self._start("writer")

    def _start(self, service):
        secret = self._settings.scorer.command_secret.get_secret_value()
        return ForkedServiceProcess(
            self._folder / f"{next(self._log_index):03}-{service}.log",
            *("--only", service, "--config", self._folder / "stream-ad.toml"),
            environment={"STREAM_AD_SCORER__COMMAND_SECRET": secret},
            module=self._scorer_module if service == "scorer" else "stream_ad",
        )

    def ready(self):
        return all(service.ready() for service in [*self.scorers, self.writer])

    def _random_owner(self):
        """A scorer that has partitions, rather than one that is still starting."""

        def owners():
            return [scorer for scorer in self.scorers if scorer.process.pid in self._observer.owners.values()]

        return self._random.choice(wait_for(owners, 600))

    def _owner_of(self, partition):
        pid = self._observer.owners.get(partition)
        return next((scorer for scorer in self.scorers if scorer.process.pid == pid), None)

    def _replace(self, scorer):
        scorer.kill()
        self.scorers[self.scorers.index(scorer)] = self._start("scorer")

    def kill_scorer(self):
        self._replace(self._random_owner())

    def kill_scorer_in_snapshot(self):
        """Kill the owner of the first partition to which a piece is written. If too late, it is a plain kill."""
        deadline = time.monotonic() + 3 * self._settings.scorer.snapshot_s
        with suppress(BrokerError):
            manifest_ends = self._broker.ends(Topic.manifests)
            state_ends = self._broker.ends(Topic.state)
            while time.monotonic() < deadline:
                grown = self._broker.ends(Topic.state).items() - state_ends.items()
                for (_, partition), _ in grown:
                    if owner := self._owner_of(partition):
                        self._replace(owner)
                        manifests = Partition(Topic.manifests, partition)
                        completed = self._broker.ends(Topic.manifests)[manifests] != manifest_ends[manifests]
                        return "kill_scorer" if completed else None
                time.sleep(0.01)
        self.kill_scorer()
        return "kill_scorer"

    def freeze_scorer(self):
        """Suspend a scorer until the group has dropped it, and then let it go on as if it still had its partitions."""
        pid = self._random_owner().process.pid
        os.kill(pid, signal.SIGSTOP)
        time.sleep(self._settings.kafka.session_timeout_s * self._random.uniform(1.1, 1.5))
        os.kill(pid, signal.SIGCONT)

    def scorer_joins_or_leaves(self):
        if len(self.scorers) == 2:
            self.scorers.append(self._start("scorer"))
            return "scorer_joins"
        leaving = self._random.choice(self.scorers)
        wait_for(leaving.ready, 600)
        leaving.stop()
        self.scorers.remove(leaving)
        return "scorer_leaves"

    def kill_writer(self):
        self.writer.kill()
        self.writer = self._start("writer")

    def restart_broker(self, kill=False):
        wait_for(self.ready, 600)  # a process that cannot reach Kafka when it starts exits, as it should
        self._kafka.stop(kill=kill)
        self._kafka.start()

    def kill_broker(self):
        self.restart_broker(kill=True)

    def kill_influxdb(self):
        self._influx.stop(kill=True)
        time.sleep(self._random.uniform(1, 4))
        self._influx.start()

    def close(self):
        for service in [*self.scorers, self.writer]:
            service.kill()
