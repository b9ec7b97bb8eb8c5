"""The MQTT producer, which subscribes to a broker and decodes its messages.

`connection` reaches the broker. A session that the broker has kept may bring a `backlog`, and `subscriptions` that are
no longer wanted. `sparkplug` joins the reader of that format.
"""

import time
from collections import deque
from collections.abc import Iterator
from typing import Self

from pydantic import Field, PrivateAttr

from producers.extras import require
from producers.log import RecurringWarnings
from producers.runtime.dating import dated
from producers.sparkplug import SparkplugReader
from producers.sparkplug.options import REORDER_S, REPEAT_S, SparkplugOptions
from stream_ad.clock import now_ms
from stream_ad.producer import Produced, Row, TagValue

require("paho", "mqtt")

from paho.mqtt import client as paho  # noqa: E402

from producers.mqtt.backlog import Backlog, QueueProbe  # noqa: E402
from producers.mqtt.connection import KEEPALIVE_S, MqttConnection  # noqa: E402
from producers.mqtt.sparkplug import SparkplugLink  # noqa: E402
from producers.mqtt.subscriptions import FormerSubscriptions  # noqa: E402


class Mqtt(MqttConnection):
    """Subscribes to the topics of an MQTT broker."""

    trust_retained: bool = False
    """Take a retained value without a time for a present one, however old it may be."""
    rebirth: bool = True
    """Ask a Sparkplug node for its births when they, or a message, were missed. A dry run asks only if this is set."""
    reorder_s: float = Field(REORDER_S, ge=0, le=60)
    """How long a Sparkplug node's messages wait for an earlier one, before that counts as lost."""
    repeat_s: float = Field(REPEAT_S, ge=1)
    """A Sparkplug value that has not changed for this long is repeated, as long as its node and device live."""

    _heard_ms: int | None = PrivateAttr(None)  # when the last message came, also in an earlier connection
    _sparkplug: SparkplugLink | None = PrivateAttr(None)

    def for_dry_run(self) -> Self:
        """With its `client_id` it would take over the live run's session, and a rebirth would reach every host."""
        return self.model_copy(update={"client_id": "", "rebirth": self.rebirth and "rebirth" in self.model_fields_set})

    def read(self) -> Iterator[Produced]:
        messages: deque[paho.MQTTMessage] = deque()  # emptied after each read of the socket
        client = self._new_client()
        client.on_message = lambda _client, _data, message: messages.append(message)
        try:
            self._connect(client)
            deadline_s = time.monotonic() + KEEPALIVE_S
            while not client.is_connected() and time.monotonic() < deadline_s and _read_socket(client):
                yield None
            if client.is_connected():
                with self._sparkplug_link().connected(client) as sparkplug:
                    yield from self._follow(client, messages, sparkplug)
                    yield from sparkplug.flush()
            raise ConnectionError(f"lost the connection to the MQTT broker at {self._address}")
        finally:
            client.disconnect()

    def _follow(
        self, client: paho.Client, messages: deque[paho.MQTTMessage], sparkplug: SparkplugReader
    ) -> Iterator[Produced]:
        """Yield what the broker has queued and then what is published, until the connection is lost."""
        warnings = self.run_warnings()
        former = FormerSubscriptions(client, self.topics, warnings) if self._is_resumed else None

        def received() -> Iterator[list[Row | TagValue]]:
            """The items of each waiting message, which is acknowledged when the next is asked for."""
            while messages:
                message = messages.popleft()
                is_wanted = former is None or former.admits(message.topic)
                yield self._items(message, sparkplug, warnings) if is_wanted else []
                client.ack(message.mid, message.qos)

        if self._is_resumed:
            backlog = Backlog(self._aligner.period_s, self._heard_ms)
            probe = QueueProbe(client)
            while not backlog.is_full and not probe.finds_end() and _read_socket(client):
                for items in received():
                    probe.note_message()
                    yield from backlog.pass_on(items)
            yield from backlog.release()
            del backlog  # and all that it held
            self._heard_ms = now_ms()
        while _read_socket(client):
            for items in received():
                self._heard_ms = now_ms()
                yield from items
            yield from sparkplug.tick()
            yield None

    def _sparkplug_link(self) -> SparkplugLink:
        if self._sparkplug is None:
            options = SparkplugOptions(self.good_quality, self._aligner, self.repeat_s, self.reorder_s)
            self._sparkplug = SparkplugLink(options, self.topics, self.rebirth, self.run_warnings())
        return self._sparkplug

    def _items(
        self, message: paho.MQTTMessage, sparkplug: SparkplugReader, warnings: RecurringWarnings
    ) -> list[Row | TagValue]:
        """What a message holds. A retained value may be years old, so its arrival cannot stand for its time."""
        payload = bytes(message.payload)
        if (values := sparkplug.read(message.topic, payload, message.retain)) is not None:
            return list(values)
        items = self.decode(message.topic, payload, warnings)
        if self._aligner.use_arrival_time:
            items = [dated(item, None) for item in items]
        if not message.retain or self.trust_retained:
            return items
        timed = [item for item in items if item.time is not None]
        if undatable := len(items) - len(timed):
            warnings.drop(message.topic, "left out retained values of unknown age; see trust_retained", count=undatable)
        return timed


def _read_socket(client: paho.Client) -> bool:
    """Wait a moment for a packet, and say whether the connection still stands."""
    return client.loop(0.2) == paho.MQTT_ERR_SUCCESS
