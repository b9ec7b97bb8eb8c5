"""What the Kafka bridge needs to open kafka-python clients of its own, on a plant's cluster."""

from stream_ad.broker.kafka.cluster import REQUEST_S
from stream_ad.broker.kafka.python.clients import explained, open_client

__all__ = ["REQUEST_S", "explained", "open_client"]
