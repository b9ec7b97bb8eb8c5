"""The log in Apache Kafka.

`broker` assembles it. The files beside it hold what does not depend on the client library, and the
folders `python` and `librdkafka` complete them for kafka-python and for the optional librdkafka.
"""

from stream_ad.broker.kafka.broker import KafkaBroker

__all__ = ["KafkaBroker"]
