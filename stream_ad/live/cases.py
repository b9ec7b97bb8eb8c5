"""Reads the cases from the log, for a command line that has no console to ask."""

from contextlib import suppress

from stream_ad.broker import Broker, Topic
from stream_ad.cases.book import CaseBook
from stream_ad.live.topics import read_to_end
from stream_ad.messages import cases
from stream_ad.messages.envelope import Unreadable


def read_cases(broker: Broker, deadline: float) -> CaseBook:
    """Every case that the log has. `deadline` is on the monotonic clock."""
    latest = {record.key: record.value for _, record in read_to_end(broker, broker.starts(Topic.cases), deadline)}
    changes = []
    for value in filter(None, latest.values()):
        with suppress(Unreadable):
            changes.append(cases.decode(value))
    return CaseBook(changes)
