"""Joins the reader of Sparkplug B, which outlasts a connection, to the MQTT client of the moment."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from paho.mqtt import client as paho

from producers.log import RecurringWarnings
from producers.mqtt.subscriptions import without_share
from producers.sparkplug import SparkplugReader
from producers.sparkplug.options import SparkplugOptions
from producers.sparkplug.topics import NAMESPACE

AT_MOST_ONCE = 0  # the quality of service that Sparkplug prescribes for commands


class SparkplugLink:
    """Tells the reader what `filters` show of a node, and publishes its requests if `may_publish`."""

    def __init__(
        self, options: SparkplugOptions, filters: Sequence[str], may_publish: bool, warnings: RecurringWarnings
    ) -> None:
        self._filters = filters
        self._client: paho.Client | None = None
        options = replace(options, is_subscribed=self._is_subscribed, publish=self._publish if may_publish else None)
        self._reader = SparkplugReader(options, warnings)
        if any(NAMESPACE in each for each in filters):
            self._reader.check_extra()

    @contextmanager
    def connected(self, client: paho.Client) -> Iterator[SparkplugReader]:
        """The reader, for the time of one connection."""
        self._client = client
        self._reader.note_reconnection()
        try:
            yield self._reader
        finally:
            self._client = None
            self._reader.drop_waiting()

    def _is_subscribed(self, topic: str) -> bool:
        return any(paho.topic_matches_sub(without_share(each), topic) for each in self._filters)

    def _publish(self, topic: str, payload: bytes) -> None:
        if self._client:
            self._client.publish(topic, payload, AT_MOST_ONCE)
