"""The single-machine mode: its `folder`, and the `services` that run on it."""
