"""Notices that a topic has been deleted or created again, and sets it up as it was.

Neither client library tells of it: each would go on reading the new topic at the offset that it had in the old one.
"""

import logging
import threading
from collections.abc import Collection

from stream_ad.broker.interface import BrokerError
from stream_ad.broker.kafka.cluster import KafkaCluster
from stream_ad.broker.kafka.python.admin import KafkaAdmin
from stream_ad.broker.kafka.python.topics import FoundTopics
from stream_ad.broker.kafka.topic_configs import describe_shortfalls
from stream_ad.broker.topics import Topic
from stream_ad.errors import StreamAdError
from stream_ad.retrying import RepeatFilter

log = logging.getLogger(__name__)

LOOK_EVERY_S = 1.0


class TopicWatch:
    """Keeps the topics' ids. Once started, a thread asks for them, so that no idle poll waits for a dead broker."""

    def __init__(self, cluster: KafkaCluster, prepared: FoundTopics, *, create: bool) -> None:
        self.prepared = prepared  # as the topics were when they were last set up
        self.ids = prepared.ids  # as last seen; replaced whole, for the threads that read it
        self._cluster = cluster
        self._create = create
        self._reported = prepared.ids
        self._seeing = threading.Lock()
        self._mending = threading.Lock()
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._keep_looking, name="topics", daemon=True)

    def start(self) -> None:
        """Start the thread, unless it is running."""
        with self._seeing:
            if self._thread.ident is None:
                self._thread.start()

    def finish(self) -> None:
        self._finished.set()

    def look(self, admin: KafkaAdmin, topics: Collection[Topic] = tuple(Topic)) -> dict[Topic, str]:
        """Ask Kafka for the ids of these topics, and log each that is new."""
        found = admin.topic_ids(topics)
        with self._seeing:
            self.ids = {topic: known for topic, known in self.ids.items() if topic not in topics} | found
            for topic, topic_id in found.items():
                if self._reported.get(topic, topic_id) != topic_id:
                    log.error(
                        "TOPIC RECREATED: %s was deleted and created again. Whatever had not been read of it is lost, "
                        "and the new topic is read from its start",
                        self._cluster.name(topic),
                    )
            self._reported = self._reported | found
        return found

    def mend(self, admin: KafkaAdmin) -> dict[Topic, str]:
        """Look at all topics, set up those that are gone or new, and return the ids."""
        ids = self.look(admin)
        if ids == self.prepared.ids:
            return ids
        with self._mending:
            before = self.prepared
            if ids != before.ids:  # or another thread has just seen to it
                found = admin.prepare_topics(create=self._create, partitions=before.partitions)
                if gone := [self._cluster.name(topic) for topic in before.ids if topic not in found.ids]:
                    raise BrokerError(f"the topic {', '.join(gone)} is gone, and must be created again")
                self.prepared = found
                new_shortfalls = [each for each in found.shortfalls if each not in before.shortfalls]
                for warning in describe_shortfalls(new_shortfalls, self._cluster):
                    log.warning("%s", warning)
        return self.look(admin)

    def _keep_looking(self) -> None:
        admin = KafkaAdmin(self._cluster)  # its own, so that nobody waits for it in an outage
        repeats = RepeatFilter()
        while not self._finished.wait(LOOK_EVERY_S):
            try:
                self.mend(admin)
            except StreamAdError as error:
                if self.ids != self.prepared.ids and repeats.is_new(error):  # others report a plain outage
                    log.error("%s", error)
        admin.close()
