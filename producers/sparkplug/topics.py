"""Sparkplug's topics, `spBv1.0/GROUP/TYPE/NODE[/DEVICE]`, and what a subscription shows of them."""

import re
from collections.abc import Callable
from typing import NamedTuple

NAMESPACE = "spBv1.0"
CERTIFICATES = "$sparkplug/certificates/"  # where a broker that knows Sparkplug keeps copies of the births

_TOPIC = re.compile(
    r"(?P<prefix>(?:[^/]*/)*?)spBv1\.0/(?P<group>[^/]+)/"
    r"(?P<kind>[ND](?:BIRTH|DATA|DEATH|CMD))/(?P<node>[^/]+)(?:/(?P<device>.*))?"
)
_STATE = re.compile(r"(?:^|/)spBv1\.0/STATE/[^/]+$")
_ANY_DEVICE = "\0"  # no topic may hold it, so only a wildcard matches it
# What a payload may begin with: the key of one of its five fields, or nothing.
_FIRST_BYTES = (b"\x08", b"\x12", b"\x18", b"\x22", b"\x2a", b"")

IsSubscribed = Callable[[str], bool]  # of a topic


class SparkplugTopic(NamedTuple):
    """The topic of a message from or to an edge node."""

    prefix: str  # what stands before the namespace, as when one broker's topics are bridged into another's
    group: str
    kind: str  # the message's type, such as `DDATA`
    node: str
    device: str  # empty for the node's own messages

    def __str__(self) -> str:
        levels = [self.prefix + NAMESPACE, self.group, self.kind, self.node, self.device]
        return "/".join(filter(None, levels))

    @property
    def asset(self) -> str:
        return "/".join(filter(None, [self.group, self.node, self.device]))

    @property
    def is_birth(self) -> bool:
        return self.kind.endswith("BIRTH")

    @property
    def is_data(self) -> bool:
        return self.kind.endswith("DATA")

    def sibling(self, kind: str, device: str = "") -> str:
        """The same node's topic for another type of message."""
        return str(self._replace(kind=kind, device=device))

    def shows_every_message(self, is_subscribed: IsSubscribed) -> bool:
        """Whether all that the node numbers is subscribed to. Only then is a gap in the numbers a loss."""
        of_node = [self.sibling(kind) for kind in ("NBIRTH", "NDATA")]
        of_devices = [self.sibling(kind, _ANY_DEVICE) for kind in ("DBIRTH", "DDATA", "DDEATH")]
        return all(map(is_subscribed, of_node + of_devices))

    def shows_birth(self, is_subscribed: IsSubscribed) -> bool:
        return is_subscribed(self.sibling("DBIRTH" if self.device else "NBIRTH", self.device))

    def shows_death(self, is_subscribed: IsSubscribed) -> bool:
        """Whether its death would be heard of. Only then does silence mean that nothing has changed."""
        own_death = self.sibling("DDEATH" if self.device else "NDEATH", self.device)
        return is_subscribed(own_death) and is_subscribed(self.sibling("NDEATH"))


def sparkplug_topic(topic: str, payload: bytes) -> SparkplugTopic | None:
    """The topic's parts, if the message is Sparkplug B. Some gateways publish JSON under such topics, which is not."""
    match = _TOPIC.fullmatch(topic) if NAMESPACE in topic else None
    if match is None or payload[:1] not in _FIRST_BYTES:
        return None
    return SparkplugTopic(**match.groupdict(default=""))


def is_host_state(topic: str, payload: bytes) -> bool:
    """Whether the message says that a host application is online or offline, as version 3.0 or 2.2 does."""
    if "STATE/" not in topic:
        return False
    return bool(_STATE.search(topic)) or (topic.startswith("STATE/") and payload in (b"ONLINE", b"OFFLINE"))
