"""Follows the values of an OPC UA server's variables."""

import asyncio
import time
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any

from asyncua import ua
from asyncua.common.subscription import DataChangeEvent

from producers.log import log
from producers.opcua.browsing import MOST_NODES, TagsByNode, find_variables
from producers.opcua.units import read_units
from producers.runtime.arrays import LONGEST_ARRAY
from producers.waveforms.packets import may_be_waveform
from stream_ad.aligning.tags import Tag
from stream_ad.producer import TagValue

PUBLISH_MS = 250
CLOCK_SKEW = timedelta(seconds=2)  # a device that is further from the server's clock is dated by the server
NODES_PER_REQUEST = 500  # servers limit it


class ValueSubscription:
    """One subscription of a connected client.

    The server reports changes only, so silence from a live server means "still the same". A value is therefore
    repeated when it has not changed for `repeat_s`.
    """

    def __init__(self, client: Any, repeat_s: float) -> None:
        self._client = client
        self._repeat_s = repeat_s
        self._subscription: Any = None
        self._tags: TagsByNode = {}
        self._members = True
        self._units: dict[Any, str] = {}  # by node id
        # Each tag's last value, after the monotonic time at which it was given out. The oldest comes first.
        self._last: dict[Tag, tuple[float, TagValue]] = {}

    async def start(self, roots: tuple[str, ...], sampling_s: float, members: bool) -> None:
        """Subscribe to every variable beneath `roots`, and read its unit."""
        self._members = members
        self._tags = await find_variables(self._client, roots, members)
        queue_size = 100_000 + len(self._tags)
        self._subscription = await self._client.create_subscription(PUBLISH_MS, queue_maxsize=queue_size)
        nodes = [self._client.get_node(node_id) for node_id in self._tags]
        refused = []
        for start in range(0, len(nodes), NODES_PER_REQUEST):
            requested = nodes[start : start + NODES_PER_REQUEST]
            self._units |= await read_units(self._client, [node.nodeid for node in requested])
            results = await self._subscription.subscribe_data_change(
                requested, queuesize=10, sampling_interval=sampling_s * 1000
            )
            for node, result in zip(requested, results, strict=True):
                if isinstance(result, ua.StatusCode):
                    refused.append(f"{node}: {result.name}")
        if refused:
            log.warning("the OPC UA server refused %d variables, such as %s", len(refused), refused[0])
        log.info("subscribed to %d variables", len(nodes) - len(refused))

    async def next_values(self) -> list[TagValue]:
        """Wait for one publishing interval, and return the changes and then the repeats that are due."""
        await asyncio.sleep(PUBLISH_MS / 1000)
        # Asking for the server's time also shows that it is alive.
        server_time: datetime = await self._client.get_node(ua.ObjectIds.Server_ServerStatus_CurrentTime).read_value()
        now_s = time.monotonic()
        values: list[TagValue] = []
        while len(values) < MOST_NODES and (event := await self._subscription.next_event(0.005)) is not None:
            if not isinstance(event, DataChangeEvent):
                raise ConnectionError(f"the subscription ended with {event.notification.Status.name}")
            values.append(self._remember(self._changed_value(event, server_time), now_s))

        overdue = list(takewhile(lambda last: now_s - last[0] >= self._repeat_s, self._last.values()))
        for _, value in overdue:
            values.append(self._remember(value._replace(time=server_time), now_s))
        return values

    def _changed_value(self, event: Any, server_time: datetime) -> TagValue:
        tag = self._tags[event.node.nodeid]
        data = event.data.monitored_item.Value
        changed = data.ServerTimestamp or server_time
        if data.SourceTimestamp and abs(data.SourceTimestamp - changed) <= CLOCK_SKEW:
            changed = data.SourceTimestamp
        # A first value may date from long ago, but holds now. A change must not seem older than a repeat.
        earliest: Any = self._last[tag][1].time if tag in self._last else server_time
        if earliest > server_time + 2 * CLOCK_SKEW:  # the server's clock was set back
            earliest = server_time
        good = data.StatusCode is None or data.StatusCode.is_good()
        value = (
            event.value.Text if isinstance(event.value, ua.LocalizedText) else event.value
        )  # as a state machine's is
        if not self._members and isinstance(value, list) and len(value) <= LONGEST_ARRAY:
            value = str(value)  # which is left out and named, since its elements are members too
        return TagValue(tag, value, max(changed, earliest), good).with_unit(self._units.get(event.node.nodeid))

    def _remember(self, value: TagValue, now_s: float) -> TagValue:
        self._last.pop(value.tag, None)  # so that it moves to the end
        if not may_be_waveform(value.value):  # whose samples were measured once, and do not hold
            self._last[value.tag] = (now_s, value)
        return value
