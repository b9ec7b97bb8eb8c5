"""What the harness asks of Kafka as its administrator."""

from contextlib import closing, suppress

from kafka import KafkaAdminClient, errors

from stream_ad.broker import BrokerError, Topic
from stream_ad.broker.kafka.python.clients import open_client
from tests.servers import wait_for


class Cluster:
    """One Kafka node or three, and an installation's topics in them."""

    def __init__(self, kafka, settings):
        self._nodes = {node.properties["node.id"]: node for node in getattr(kafka, "nodes", [kafka])}
        self._settings = settings.kafka
        self._readings = f"{settings.kafka.prefix}.{Topic.readings}"

    def _admin(self):
        return closing(open_client(KafkaAdminClient, self._settings))

    def leaders_if_whole(self):
        """The node that leads each partition of the readings; none until every node has caught up with every topic."""
        with suppress(BrokerError, errors.KafkaError), self._admin() as admin:
            topics = {topic["name"]: topic["partitions"] for topic in admin.describe_topics()}
            if all(len(each["isr_nodes"]) == len(self._nodes) for partitions in topics.values() for each in partitions):
                return [self._nodes[partition["leader_id"]] for partition in topics[self._readings]]
        return []

    def recreate_readings(self):
        """Delete the topic and create it again with as many partitions, but with none of its settings."""
        with self._admin() as admin:
            former_id = self._readings_id(admin)
            admin.delete_topics([self._readings])
            admin.create_topics({self._readings: {"num_partitions": self._settings.partitions}}, raise_errors=False)
            wait_for(lambda: self._readings_id(admin) not in (None, former_id))

    def _readings_id(self, admin):
        (topic,) = admin.describe_topics([self._readings])
        return None if topic["error_code"] else topic["topic_id"]
