"""Warns of series that are merged although every name in their messages has been used."""

from collections.abc import Sequence
from typing import Any

from producers.payloads.message import MessageContext
from stream_ad.aligning.tags import full_name
from stream_ad.producer import Row, TagValue

REPEATED = (
    "left out all but one of the values that a message gives a sensor for one time; "
    "if they are of several devices, set asset_key to the key that names them"
)
TWO_ORIGINS = "a device's name comes from two topics or keys; if those are two devices, set origin_in_names"


def warn_of_repeats(items: Sequence[Row | TagValue], message: MessageContext) -> None:
    """Report each item that has the name and time of an earlier one, but not its values."""
    first: dict[tuple[Any, Any], Any] = {}  # the values, by name and time
    for item in items:
        owner, values, time = item[:3]
        if isinstance(time, list | dict):  # which is no time, and reported as such
            continue
        earlier = first.setdefault((owner, time), values)
        if earlier is not values and earlier != values:
            message.drop(REPEATED, full_name(owner))


def warn_of_other_origin(items: Sequence[Row | TagValue], message: MessageContext) -> None:
    if found := message.shared_origins.other_origin(message.origin, items):
        owner, former = found
        name = full_name(owner)
        message.warnings.advise(message.topic, TWO_ORIGINS, name, f"{name} of {former} and {message.origin}")
