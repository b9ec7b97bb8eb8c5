"""Runs a producer and sends what it yields to Kafka. `runner.ProducerRunner` is the way in.

in the producer's `thread`, by `collecting`      in the `runner`
Row, Readings ─► Readings ─────────────────────────────────────────┬─► messages ─► `delivery`
TagValue ──────► TagValueColumns ──────────────► Aligner ─► Readings ┘

`collecting` fills a `batch`. It reads times by `item_times` and arrays by `array_intake`, and reports its `losses`.
"""
