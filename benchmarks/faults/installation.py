"""Scorers, a writer and their servers, and the faults that befall them."""

import itertools
import random
import time
from contextlib import contextmanager, suppress

from benchmarks.faults import recreation
from benchmarks.faults.cluster import Cluster
from benchmarks.faults.logs import committed_offsets, unless_down
from benchmarks.faults.processes import ForkedServiceProcess, suspended
from benchmarks.faults.scripts import EARLY_ONSET_S, MODEL_PIECES, Victim
from benchmarks.faults.troubles import TROUBLES
from stream_ad import Command
from stream_ad.broker import BrokerError, Partition, Topic
from stream_ad.broker.sending import command_messages
from stream_ad.clock import now_ms
from tests.servers import wait_for

FAULTS = {  # how many of each are among thirty
    "kill_scorer": 4,
    "kill_scorer_in_snapshot": 3,
    "kill_scorer_in_deployment": 2,
    "freeze_scorer": 3,
    "scorer_joins_or_leaves": 4,
    "kill_writer": 3,
    "restart_broker": 2,
    "kill_broker": 3,
    "freeze_broker": 2,
    "kill_influxdb": 2,
    "recreate_topic": 1,
    "recreate_topic_unattended": 1,
}
NEVER_OVERLAPPED = ("recreate_topic",)  # until they are saved again, only the scorers' memory has the models
PATIENCE_S = 600


class Installation:
    """The running services, and the faults that can be applied to them.

    Each method named in `FAULTS` applies one, and restarts what it stopped. It may return a more exact name for it.
    """

    def __init__(self, *, folder, kafka, influx, broker, settings, feeder, observer, seed, scorer_module):
        self._folder = folder
        self._cluster = Cluster(kafka, settings)
        self._influx = influx
        self._broker = broker
        self._settings = settings
        self._feeder = feeder
        self._observer = observer
        self._scorer_module = scorer_module
        self._random = random.Random(seed)
        self._log_index = itertools.count()
        self.scripts = []  # of the troubles that have begun
        self.deleted_topics = []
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

        return self._random.choice(wait_for(owners, PATIENCE_S))

    def _owner_of(self, partition):
        pid = self._observer.owners.get(partition)
        return next((scorer for scorer in self.scorers if scorer.process.pid == pid), None)

    def _replace(self, scorer):
        scorer.kill()
        self.scorers[self.scorers.index(scorer)] = self._start("scorer")

    def begin_trouble(self, name, onset_s):
        """Bring one of `TROUBLES` on a new asset, and return at once with the feeder's step at which it starts."""
        asset = f"victim-{len(self.scripts) + 1}-{name}"
        seed = self._random.randrange(2**31)
        script, first_step = self._feeder.play(
            lambda start_ms: TROUBLES[name](Victim(asset, seed, start_ms, onset_s), random.Random(seed))
        )
        self.scripts.append(script)
        return first_step

    def kill_scorer(self):
        self._replace(self._random_owner())

    def kill_scorer_in_snapshot(self):
        """Kill the owner of the first partition to which a piece is written. If too late, it is a plain kill."""
        deadline = time.monotonic() + 3 * self._settings.scorer.snapshot_s
        with suppress(BrokerError):
            manifest_ends = self._broker.ends(Topic.manifests)
            state_ends = self._broker.ends(Topic.state)
            export = Command(asset=self._random.choice(self._feeder.plant.assets), action="export")  # brings one on
            self._broker.send(command_messages([export], self._settings.scorer.command_secret))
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

    def kill_scorer_in_deployment(self):
        """Kill an asset's scorer when half the pieces of its new model have been sent."""
        halfway = self.begin_trouble("deployment", EARLY_ONSET_S) + EARLY_ONSET_S + MODEL_PIECES // 2
        partition = self._broker.partition_of(self.scripts[-1].asset.encode())
        self._replace(wait_for(lambda: self._feeder.steps >= halfway and self._owner_of(partition), PATIENCE_S))

    def freeze_scorer(self):
        """Suspend a scorer until the group has dropped it, and then let it go on as if it still had its partitions."""
        with suspended(self._random_owner().process.pid):
            time.sleep(self._settings.kafka.session_timeout_s * self._random.uniform(1.1, 1.5))

    def scorer_joins_or_leaves(self):
        if len(self.scorers) == 2:
            self.scorers.append(self._start("scorer"))
            return "scorer_joins"
        leaving = self._random.choice(self.scorers)
        wait_for(leaving.ready, PATIENCE_S)
        leaving.stop()
        self.scorers.remove(leaving)
        return "scorer_leaves"

    def kill_writer(self):
        self.writer.kill()
        self.writer = self._start("writer")

    def _random_node(self):
        wait_for(self.ready, PATIENCE_S)  # a process that cannot reach Kafka when it starts exits, as it should
        return self._random.choice(wait_for(self._cluster.leaders_if_whole, PATIENCE_S))

    def restart_broker(self, kill=False):
        node = self._random_node()
        node.stop(kill=kill)
        node.start()

    def kill_broker(self):
        self.restart_broker(kill=True)

    def freeze_broker(self):
        """Suspend a node until the others have taken its partitions, and then let it go on as if it still led them."""
        node = self._random_node()
        with suspended(node.pid):
            time.sleep(node.properties["broker.session.timeout.ms"] / 1000 * self._random.uniform(2, 3))

    def kill_influxdb(self):
        self._influx.stop(kill=True)
        time.sleep(self._random.uniform(1, 4))
        self._influx.start()

    @contextmanager
    def _all_scored(self):
        """The plant is paused, and all its readings are scored. What a deleted topic held unread is lost for good."""
        wait_for(lambda: self._cluster.leaders_if_whole() and self.ready(), PATIENCE_S)
        with self._feeder.paused():
            self.await_scorers()
            yield

    def await_scorers(self):
        """Wait until the results of all that has been sent are published, which may be later than its offsets."""
        ends = wait_for(lambda: unless_down(self._broker.ends, Topic.readings), PATIENCE_S)

        def are_committed():
            committed = unless_down(committed_offsets, self._broker, "scorer", [Topic.readings])
            return committed and all(committed[partition] >= end for partition, end in ends.items())

        wait_for(are_committed, PATIENCE_S)
        committed_ms = now_ms()
        wait_for(lambda: min(self._observer.idle_ms.values()) > committed_ms and self.ready(), PATIENCE_S)

    def recreate_topic(self):
        """Delete the topic of readings under running scorers, and create it again."""
        with self._all_scored():
            self.deleted_topics.append(recreation.recreate_under(self.scorers, self._broker, self._cluster))

    def recreate_topic_unattended(self):
        """Do so while the scorers are shut down. They come back to a topic that is longer than the old one was."""
        with self._all_scored():
            deleted = recreation.recreate_after(self.scorers, self._broker, self._cluster)
        self.deleted_topics.append(deleted)
        resumed_at = self._feeder.steps
        wait_for(lambda: self._feeder.steps > resumed_at + 1, PATIENCE_S)  # rows that the old offsets would skip
        recreation.outgrow(deleted, self._broker, self._settings.limits)
        self.scorers = [self._start("scorer") for _ in self.scorers]

    def close(self):
        for service in [*self.scorers, self.writer]:
            service.kill()
