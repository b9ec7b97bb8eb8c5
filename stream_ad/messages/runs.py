"""Decodes the topic of readings a run at a time, as a scorer must. A run is readings that follow each other."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_ad.messages.commands import SignedCommand
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.readings import FURTHEST_MS, Tick, Window, decode, milliseconds, to_readings
from stream_ad.readings import Readings
from stream_ad.settings.limits import LimitSettings
from stream_ad.texts import Texts, coded

RUN_MESSAGES = 256  # what is parsed of so many stays in the processor's cache

_RUN_VALUES = 20_000
_FEW_ROWS = 16  # fewer are not worth a run of their own


class _OneRowJson(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """The JSON of the usual message, which has one row. Whatever does not fit it is left to `decode`."""

    asset: Annotated[str, msgspec.Meta(min_length=1)]
    time: Annotated[int, msgspec.Meta(gt=-FURTHEST_MS, lt=FURTHEST_MS)] | str
    values: dict[str, float | bool | str | None]
    version: Literal[1] = 1


_parse_row = msgspec.json.Decoder(_OneRowJson).decode


def decode_run(
    messages: Sequence[bytes | None], limits: LimitSettings, arrived_ms: Sequence[int] | None = None
) -> Readings | SignedCommand | Tick | Unreadable:
    """Decode the run of readings with which `messages` begin, or a first part of it, as one window for each.

    If the first message is not a reading, the result is what that message is, or why it cannot be read.
    `arrived_ms` is each message's time in the log.
    """
    with suppress(Unreadable):
        if readings := _decode_one_row_messages(messages, limits, arrived_ms):
            return readings
    windows = _decode_one_by_one(messages, limits)
    if not isinstance(windows, list):
        return windows
    return to_readings(windows, None if arrived_ms is None else arrived_ms[: len(windows)])


def _decode_one_row_messages(
    messages: Sequence[bytes | None], limits: LimitSettings, arrived_ms: Sequence[int] | None
) -> Readings | None:
    """The leading messages of one row each, or None if they are few or one of them breaks a limit.

    Each step runs over all the messages inside the interpreter, in less than half the time of `decode`.
    """
    rows: list[_OneRowJson] = []
    with suppress(msgspec.DecodeError, UnicodeDecodeError, TypeError):  # the rows before the error are kept
        rows.extend(map(_parse_row, messages))  # type: ignore[arg-type]
    count = len(rows)
    if count < min(len(messages), _FEW_ROWS):
        return None
    assets = list(map(attrgetter("asset"), rows))
    values_by_sensor = list(map(attrgetter("values"), rows))
    if (
        max(map(len, messages[:count])) > limits.message_bytes  # type: ignore[arg-type]
        or max(map(len, assets)) > limits.name_length
        or max(map(len, values_by_sensor)) > limits.sensors
    ):
        return None
    layouts: dict[tuple[str, ...], tuple[str, ...]] = {}  # rows with the same sensors share one tuple of their names
    times_ms = [row.time if isinstance(row.time, int) else milliseconds(row.time) for row in rows]
    values, texts = _flat_values(values_by_sensor)
    return Readings(
        assets=assets,
        sensors=[layouts.setdefault(names, names) for names in map(tuple, values_by_sensor)],
        counts=np.ones(count, np.int64),
        times_ms=np.array(times_ms, np.int64),
        values=values,
        arrived_ms=None if arrived_ms is None else np.array(arrived_ms[:count], np.int64),
        texts=texts,
    )


def _flat_values(rows: list[dict[str, Any]]) -> tuple[NDArray[np.float64], Texts | None]:
    """The rows' values one after another, and what the codes among them stand for."""
    with suppress(ValueError):  # there is text
        return np.fromiter(chain.from_iterable(map(dict.values, rows)), np.float64), None
    texts: dict[float, str] = {}
    given = chain.from_iterable(map(dict.values, rows))
    values = np.array([coded(value, texts) if type(value) is str else value for value in given], np.float64)
    return values, texts or None


def _decode_one_by_one(
    messages: Sequence[bytes | None], limits: LimitSettings
) -> list[Window] | SignedCommand | Tick | Unreadable:
    """The leading windows, up to about `_RUN_VALUES` values. If there are none, what the first message is instead."""
    windows: list[Window] = []
    size = 0
    for message in messages:
        try:
            decoded = decode(message, limits)
        except Unreadable as refusal:
            return windows or Unreadable(refusal.rule, str(refusal))  # a copy, which keeps no frames alive
        if not isinstance(decoded, Window):
            return windows or decoded
        windows.append(decoded)
        size += len(decoded.values) + len(decoded.times_ms)
        if size >= _RUN_VALUES:
            break
    return windows
