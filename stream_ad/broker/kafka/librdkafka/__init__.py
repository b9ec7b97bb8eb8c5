"""Kafka through librdkafka, the optional and faster client. Nothing here is imported unless it is chosen."""
