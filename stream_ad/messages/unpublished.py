"""The records in the topic of state that tell which assets are behind their partition's committed offset."""

from stream_ad.messages.envelope import Versioned

KEY_PREFIX = b"unpublished/"  # the asset's name follows


class UnpublishedFrom(Versioned):
    """The asset's results are published up to this offset only. The record is deleted once it has caught up."""

    offset: int


def is_unpublished_key(key: bytes | None) -> bool:
    return key is not None and key.startswith(KEY_PREFIX)
