"""Reads whole topics, and how far their groups have come."""

from contextlib import suppress

from stream_ad.broker import BrokerError, Partition
from tests.servers import wait_for


def unless_down(ask, *arguments):
    """The answer, or None if Kafka cannot give it now, as when a client has not heard that a broker is back."""
    with suppress(BrokerError):
        return ask(*arguments)
    return None


def records_from(broker, offsets):
    """The records of these partitions from these offsets on, by partition."""
    found = {partition: [] for partition in offsets}
    with broker.read(offsets) as reader:
        while not reader.caught_up:
            for partition, records in reader.poll(0.2).items():
                found[partition] += records
    return found


def everything(broker, topic):
    """All the records of a topic, by partition."""
    return wait_for(lambda: unless_down(lambda: records_from(broker, broker.starts(topic))))


def values(broker, topic):
    return [record.value for records in everything(broker, topic).values() for record in records]


def before(log, offsets):
    """The records of a log that come before these offsets."""
    return {partition: [each for each in log[partition] if each.offset < offsets[partition]] for partition in log}


def committed_offsets(broker, group, topics, timeout_s=60):
    """A group's committed offsets. It asks without polling, and so without joining the group."""
    with broker.consume(group, topics) as consumer:
        partitions = [Partition(topic, partition) for topic in topics for partition in range(broker.partitions)]
        return {partition: consumer.committed(partition, timeout_s) or 0 for partition in partitions}
