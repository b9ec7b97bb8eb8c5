"""Tries Kafka, and holds the settings against the assets that its topics know."""

import time
from collections.abc import Callable

from stream_ad.cli.connections import open_log
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings

_MANIFESTS_S = 5


def check_kafka(settings: Settings, warn: Callable[[str], None]) -> str:
    """What was reached. `warn` is told how the topics differ from the settings, and what follows from that."""
    from stream_ad.broker.kafka import KafkaBroker
    from stream_ad.broker.topics import SCORING_TOPICS

    kafka = settings.kafka
    with KafkaBroker(settings, warn=warn) as broker:
        broker.require(*SCORING_TOPICS)
        for topic in SCORING_TOPICS:
            broker.ends(topic)  # asks each partition's leader, at the address that it advertises
        broker.open_transactional().abandon()
        encryption = "TLS" if kafka.tls else "no TLS"
        user = f" as {kafka.username}" if kafka.username else ""
        login = f", {kafka.sasl}{user}" if kafka.sasl else ""
        return f"{kafka.brokers} ({encryption}{login}), topics {kafka.prefix}.* with {broker.partitions} partitions"


def unmatched_patterns(settings: Settings) -> list[str]:
    """A warning for each table of `assets`, and each live change for a class, that matches no known asset."""
    from stream_ad.live.known_assets import known_assets, matches_any, unmatched_warning
    from stream_ad.live.topics import kept_class_changes, latest_manifests

    try:
        with open_log(settings, create=False) as broker:
            manifests = latest_manifests(broker, time.monotonic() + _MANIFESTS_S)
            patterns = [("the table for", pattern) for pattern in settings.assets]
            patterns += [("the live change for", change.pattern) for change in kept_class_changes(manifests)]
            assets = known_assets(broker, manifests, settings.limits) if patterns else set()
    except StreamAdError as error:
        return [f"patterns were not held against the known assets: {error}"]
    return [
        f"{where} {unmatched_warning(pattern, assets)}"
        for where, pattern in dict.fromkeys(patterns)
        if assets and not matches_any(pattern, assets)
    ]
