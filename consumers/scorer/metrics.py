"""The scorer's Prometheus metrics. Results are counted once, when they are committed."""

from prometheus_client import Counter, Gauge, Histogram

ROWS = Counter("stream_ad_rows", "Rows by their status, those that were set aside included", ["status"])
TRANSITIONS = Counter("stream_ad_transitions", "Alarm transitions", ["event"])
LEARNER_FAILURES = Counter("stream_ad_learner_failures", "Notices that a learner fails on an asset", ["learner"])
DEAD_LETTERS = Counter("stream_ad_dead_letters", "Messages that were refused", ["rule"])
TEXT_VALUES = Counter("stream_ad_text_values", "Values that were no numbers, and counted as missing")
FORWARDED = Counter("stream_ad_forwarded", "Messages that arrived on another partition than their asset's")
LOST_OFFSETS = Counter("stream_ad_lost_offsets", "Offsets of readings that retention deleted while still needed")
RECREATED_TOPICS = Counter("stream_ad_recreated_topics", "Partitions whose topic was found to be a new one", ["topic"])
SNAPSHOTS = Counter("stream_ad_snapshots", "Snapshots of a partition that were completed")
SNAPSHOT_DAMAGE = Counter("stream_ad_snapshot_damage", "Manifests and parts of snapshots that were damaged")
SESSIONS = Counter("stream_ad_scorer_sessions", "Times that the scorer joined its group and restored its state")

ASSETS = Gauge("stream_ad_assets", "Assets by their status", ["status"])
WAITING_ASSETS = Gauge("stream_ad_waiting_assets", "Assets whose readings wait for long work, such as a fit")
LAG = Gauge("stream_ad_lag", "Offsets of readings that wait", ["partition"])
SNAPSHOT_AGE = Gauge("stream_ad_snapshot_age_seconds", "Time since the last snapshot", ["partition"])
LATENCY = Histogram(
    "stream_ad_latency_seconds",
    "From the broker's append of the oldest record of a partition's batch to the commit of its results",
    buckets=(0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 300, 3600),
)
