"""Ends the subscriptions that a persistent session has kept from earlier settings.

MQTT cannot list a session's subscriptions, and to start a clean session would lose the queued messages. So a former
subscription is known by a message that no present one asks for, and ended by naming every filter that could match it.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, islice

from paho.mqtt import client as paho

from producers.log import RecurringWarnings

FILTERS_PER_TOPIC = 400  # all that match a topic of up to seven levels; of a deeper one, those with the fewest `+`
MOST_FILTERS = 20_000  # in one connection
FILTERS_PER_PACKET = 8  # some brokers take no more
DEEPEST_TOPIC = 32  # levels
REMEMBERED_TOPICS = 1 << 16


class FormerSubscriptions:
    """Tells the messages that `filters` ask for from the others, during one connection."""

    def __init__(self, client: paho.Client, filters: Sequence[str], warnings: RecurringWarnings) -> None:
        self._client = client
        self._wanted = [without_share(each) for each in filters]
        self._settled = set(filters)  # the filters that are wanted, or have been ended
        self._warnings = warnings
        self._is_wanted = lru_cache(REMEMBERED_TOPICS)(self._judge)

    def admits(self, topic: str) -> bool:
        """Whether a message of this topic is wanted. If not, the subscription that brought it is ended."""
        if self._is_wanted(topic):
            return True
        self._warnings.drop(topic, "left out messages of a former subscription, and asked the broker to end it")
        return False

    def _judge(self, topic: str) -> bool:
        if any(paho.topic_matches_sub(wanted, topic) for wanted in self._wanted):
            return True
        if len(self._settled) < MOST_FILTERS:
            self._unsubscribe_from(topic)
        return False

    def _unsubscribe_from(self, topic: str) -> None:
        suspects = [each for each in islice(_filters_matching(topic), FILTERS_PER_TOPIC) if each not in self._settled]
        self._settled.update(suspects)
        for start in range(0, len(suspects), FILTERS_PER_PACKET):
            self._client.unsubscribe(suspects[start : start + FILTERS_PER_PACKET])


def _filters_matching(topic: str) -> Iterator[str]:
    """Every filter that matches the topic, those with the fewest `+` first."""
    levels = topic.split("/")
    if len(levels) > DEEPEST_TOPIC:
        return
    shapes = [(levels, []), *((levels[:length], ["#"]) for length in range(len(levels) + 1))]
    for wildcards in range(len(levels) + 1):
        for named, ending in shapes:
            for places in combinations(range(len(named)), wildcards):
                yield "/".join(["+" if place in places else level for place, level in enumerate(named)] + ending)


def without_share(topic_filter: str) -> str:
    """The part of a shared subscription, such as `$share/group/plant/#`, that topics must match."""
    if topic_filter.startswith("$share/"):
        return topic_filter.split("/", 2)[-1]
    return topic_filter.removeprefix("$queue/")
