"""Parses the JSON of a message, and reports the values that a repeated key overwrites."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from producers.payloads.message import MessageContext

REPEATED_KEYS = "left out all but the last value of keys that stand twice in one object"


class _RepeatedKey(Exception):
    pass


def documents_in(text: str, message: MessageContext) -> Iterator[Any]:
    """Each document of the text, since Telegraf writes one after another. Raises `ValueError` if it is not JSON."""
    position = 0
    while position < len(text):
        try:
            document, position = _STRICT.raw_decode(text, position)
        except _RepeatedKey:  # which is too rare to make a decoder for each message
            reporting = json.JSONDecoder(object_pairs_hook=partial(_with_last_values, message))
            document, position = reporting.raw_decode(text, position)
        yield document
        while text[position : position + 1].isspace():
            position += 1


def _with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = dict(pairs)
    if len(document) < len(pairs):
        raise _RepeatedKey
    return document


def _with_last_values(message: MessageContext, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = dict(pairs)
    for key, value in pairs:
        if value is not document[key] and value != document[key]:
            message.drop(REPEATED_KEYS, key)
    return document


_STRICT = json.JSONDecoder(object_pairs_hook=_with_unique_keys)
