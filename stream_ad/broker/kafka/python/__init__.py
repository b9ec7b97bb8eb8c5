"""Kafka through kafka-python, the default client. Only `internals` goes beyond the library's public interface."""
