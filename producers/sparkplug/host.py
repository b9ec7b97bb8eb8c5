"""All the edge nodes that have been heard from, within a bound on their memory."""

from collections import OrderedDict

from producers.log import RecurringWarnings, log
from producers.payloads import UNREADABLE
from producers.sparkplug.message import Arrival, SparkplugMessage
from producers.sparkplug.node import EdgeNode
from producers.sparkplug.options import SparkplugOptions
from producers.sparkplug.payload import read_payload, rebirth_request
from producers.sparkplug.topics import CERTIFICATES, SparkplugTopic
from stream_ad.producer import TagValue

REMEMBERED_BYTES = 1_000_000_000  # beyond them, the nodes that have been silent for longest are forgotten


class Host:
    """Hands each message to its node, and sends the nodes' requests for rebirth."""

    def __init__(self, options: SparkplugOptions, warnings: RecurringWarnings) -> None:
        self._options = options
        self._warnings = warnings
        self._nodes: OrderedDict[str, EdgeNode] = OrderedDict()  # by the topic of its commands; the latest heard last

    def receive(self, topic: SparkplugTopic, encoded: bytes, is_retained: bool, now: Arrival) -> list[TagValue]:
        try:
            payload = read_payload(encoded)
        except ValueError as error:
            self._warnings.drop(str(topic), UNREADABLE, example=f"{topic}: {error}")
            return []
        is_certificate = topic.prefix == CERTIFICATES
        topic = topic._replace(prefix="") if is_certificate else topic
        message = SparkplugMessage(topic, payload, now, hash((topic, encoded)))
        node = self._node(topic)
        values = list(node.receive_retained(message) if is_retained or is_certificate else node.receive(message))
        return [] if is_certificate else values  # the birth itself has the values

    def tick(self, now: Arrival) -> list[TagValue]:
        """The values that are due to be repeated, or have waited long enough for a lost message."""
        values: list[TagValue] = []
        for command_topic, node in self._nodes.items():
            values += node.tick(now)
            if cause := node.rebirth.take_due(now.listened_ms):
                self._request_rebirth(command_topic, cause, now)
        self._make_room()
        return values

    def flush(self) -> list[TagValue]:
        """The values of the messages that wait for earlier ones."""
        return [value for node in self._nodes.values() for value in node.flush()]

    def waiting_since_ms(self) -> int | None:
        """The earliest arrival of a message that waits for an earlier one."""
        arrivals_ms = (node.waiting_since_ms for node in self._nodes.values())
        return min((arrived_ms for arrived_ms in arrivals_ms if arrived_ms is not None), default=None)

    def note_reconnection(self) -> None:
        for node in self._nodes.values():
            node.note_reconnection()

    def _node(self, topic: SparkplugTopic) -> EdgeNode:
        key = topic.sibling("NCMD")
        if key not in self._nodes:
            self._nodes[key] = EdgeNode(topic, self._options, self._warnings)
        self._nodes.move_to_end(key)
        return self._nodes[key]

    def _make_room(self) -> None:
        size_bytes = sum(node.size_bytes for node in self._nodes.values())
        while size_bytes > REMEMBERED_BYTES:
            command_topic, node = self._nodes.popitem(last=False)
            size_bytes -= node.size_bytes
            self._warnings.warn("forgot Sparkplug nodes to save memory; share them among producers", command_topic)

    def _request_rebirth(self, command_topic: str, cause: str, now: Arrival) -> None:
        if self._options.publish is None:
            reason = f"Sparkplug nodes are in need of a rebirth, but {self._options.why_no_requests}"
            self._warnings.warn(reason, f"{command_topic}: {cause}")
        else:
            self._options.publish(command_topic, rebirth_request(now.clock_ms))
            log.info("requested a rebirth on %s, since %s", command_topic, cause)
