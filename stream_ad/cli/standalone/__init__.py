"""The single-machine mode: its `folder`, the `services` that run on it, and `moving` it to Kafka."""
