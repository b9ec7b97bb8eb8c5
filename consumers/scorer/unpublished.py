"""Keeps results exactly once for the assets that trail their partition, since their work is done in a lane."""

import logging
from collections.abc import Mapping

from stream_ad.broker import Message, Record, Topic
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.unpublished import KEY_PREFIX, UnpublishedFrom, is_unpublished_key

log = logging.getLogger(__name__)


class UnpublishedOffsets:
    """For each asset of a partition that trails the committed offset, the offset from which its results are still due.

    They are committed with every batch of results. A snapshot is complete only once each asset has passed its
    beginning, so all that still hold were written after that, where a new owner reads the topic of state. Those
    of a topic of readings that has been deleted go with the first commit in the new one.
    """

    def __init__(self) -> None:
        self.inherited: dict[str, int] = {}  # from the former owner, until the asset's reread has ended
        self._committed: dict[str, int] = {}

    def recall(self, record: Record) -> bool:
        """Take note of a record of the topic of state. False if it is of another kind."""
        if record.key is None or not is_unpublished_key(record.key):
            return False
        asset = record.key.removeprefix(KEY_PREFIX).decode(errors="replace")
        if record.value is None:
            self.inherited.pop(asset, None)
            self._committed.pop(asset, None)
            return True
        try:
            self.inherited[asset] = self._committed[asset] = UnpublishedFrom.decode(record.value).offset
        except Unreadable as error:
            log.error("DAMAGED SNAPSHOT: results of %r may be repeated or missing: %s", asset, error)
        return True

    def changes(self, partition: int, offsets: Mapping[str, int]) -> list[Message]:
        """The messages that put these offsets in place of the former. They must be in the next transaction."""
        values: dict[str, bytes | None] = dict.fromkeys(self._committed.keys() - offsets.keys())
        for asset, offset in offsets.items():
            if self._committed.get(asset) != offset:
                values[asset] = UnpublishedFrom(offset=offset).encode()
        self._committed = dict(offsets)
        return [Message(Topic.state, KEY_PREFIX + asset.encode(), value, partition) for asset, value in values.items()]
