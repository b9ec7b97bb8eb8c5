"""The topic of readings: one row or a window of rows as JSON, with commands and ticks among them."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, StrictBool, StrictFloat, StrictInt, TypeAdapter, ValidationError
from pydantic_core import to_json
from typing_extensions import TypedDict

from stream_ad.errors import StreamAdError
from stream_ad.messages.commands import SignedCommand
from stream_ad.messages.envelope import Unreadable, Versioned
from stream_ad.messages.units import usable_units
from stream_ad.readings import Readings
from stream_ad.settings.limits import LimitSettings
from stream_ad.texts import Texts, are_codes, coded, for_json, joined_texts

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
FURTHEST_MS = 2**62  # no time may be this far from 1970, so that differences fit in 64 bits


class _Unusual(NamedTuple):
    """A sensor's value that is neither a number nor a list of numbers."""

    given: object


_NO_NUMBERS = frozenset([list, _Unusual])
_Time = Annotated[StrictInt | str | StrictFloat, Field(union_mode="left_to_right")]
_Column = Annotated[list[float | None], Field(fail_fast=True)]
_Value = Annotated[float | _Column | Annotated[object, AfterValidator(_Unusual)], Field(union_mode="left_to_right")]


class _MessageJson(TypedDict, total=False):
    """The JSON of any message on the topic. It has the fields of every kind, so that a reading is parsed only once.

    A dict is several times cheaper than a model.
    """

    version: Literal[1]
    asset: str
    time: _Time
    times: Annotated[list[_Time], Field(fail_fast=True)]
    values: dict[str, _Value | None]
    history: StrictBool
    units: object  # checked later, so that a bad one does not cost the reading
    command: object
    tick: object


_parse = TypeAdapter(_MessageJson).validator.validate_json


class Window(NamedTuple):
    """One message's rows, checked and with their times in milliseconds."""

    asset: str
    sensors: tuple[str, ...]
    times_ms: list[int]  # [row]
    values: list[float | None]  # [row, sensor], flattened
    history: bool
    units: Mapping[str, str] | None = None  # by sensor, if the message states any
    texts: Texts | None = None  # what the codes among the values stand for


class Tick(Versioned):
    """Moves the clock of a partition that has no readings. Its time is when the broker appended it."""

    tick: Literal[True] = True


def decode(value: bytes | None, limits: LimitSettings) -> Window | SignedCommand | Tick:
    """What one message holds. Whatever its bytes are, nothing but `Unreadable` is raised."""
    if not value:
        raise Unreadable("empty", "the message has no value")
    if len(value) > limits.message_bytes:
        reason = f"the message has {len(value):,} bytes, and limits.message_bytes is {limits.message_bytes:,}"
        raise Unreadable("limits.message_bytes", reason)
    try:
        fields: _MessageJson = _parse(value)
    except ValidationError as error:
        raise Unreadable("format", _first_problem(error)) from error
    if "values" in fields:
        return _to_window(fields, limits)
    if "command" in fields:
        return SignedCommand.decode(value)
    if "tick" in fields:
        return Tick.decode(value)
    raise Unreadable("format", 'a reading needs "values", an object of sensors')


def _first_problem(error: ValidationError) -> str:
    """The first thing that is wrong with a message, in words for whoever sent it."""
    problem = error.errors(include_url=False, include_input=False, include_context=False)[0]
    match problem["loc"]:
        case ("time" | "times" as field, *_):
            return f'"{field}" must hold RFC 3339 text or epoch milliseconds: "time" one, and "times" a list'
        case (field, *_):
            return f'"{field}": {problem["msg"]}'
    return problem["msg"]


def _to_window(fields: _MessageJson, limits: LimitSettings) -> Window:
    asset = fields.get("asset")
    columns = fields["values"]
    if not asset:
        raise Unreadable("format", 'a reading needs an "asset"')
    check_name(asset, limits)
    if len(columns) > limits.sensors:
        raise Unreadable("limits.sensors", f"{len(columns):,} sensors, and limits.sensors is {limits.sensors:,}")
    if ("time" in fields) == ("times" in fields):
        raise Unreadable("format", 'a reading needs either "time" or "times"')
    texts: dict[float, str] = {}
    if "time" in fields:
        times = [milliseconds(fields["time"])]
        values = _row(list(columns.values()), texts)
    else:
        times = [milliseconds(time) for time in fields["times"]]
        if not times:
            raise Unreadable("format", '"times" is empty')
        lists = [_column(sensor, column, len(times), texts) for sensor, column in columns.items()]
        values = list(chain.from_iterable(zip(*lists, strict=True)))
    units = usable_units(fields["units"], columns) if "units" in fields else None
    return Window(asset, tuple(columns), times, values, fields.get("history", False), units or None, texts or None)


def check_name(asset: str, limits: LimitSettings) -> None:
    """Raise `Unreadable` if the asset's name is too long."""
    if len(asset) > limits.name_length:
        reason = f"the asset's name has {len(asset):,} characters, and limits.name_length is {limits.name_length:,}"
        raise Unreadable("limits.name_length", reason)


def _row(given: list[Any], texts: dict[float, str]) -> list[float | None]:
    """The values of a message with one time. Those that are no numbers become codes, which are added to `texts`."""
    if _NO_NUMBERS.isdisjoint(map(type, given)):
        return given
    if all(type(value) is list for value in given):
        raise Unreadable("format", 'lists of values go with "times", not with "time"')
    return [coded(value.given if type(value) is _Unusual else value, texts) for value in given]


def _column(sensor: str, column: Any, rows: int, texts: dict[float, str]) -> list[float | None]:
    """Likewise, one sensor's values in a message with several times. A lone text holds for all of them."""
    if isinstance(column, _Unusual) and isinstance(column.given, list):
        column = [coded(value, texts) for value in column.given]
    elif isinstance(column, _Unusual):
        column = [coded(column.given, texts)] * rows
    if not isinstance(column, list) or len(column) != rows:
        raise Unreadable("format", f"{sensor!r:.200} needs a list of {rows} values, one for each time")
    return column


def milliseconds(time: int | float | str) -> int:
    """A message's time, which is a number or RFC 3339 text, in whole milliseconds since 1970."""
    if isinstance(time, str):
        try:
            return (datetime.fromisoformat(time.upper()) - _EPOCH) // _MILLISECOND
        except (ValueError, TypeError):
            reason = f"the time {time!r:.60} is not RFC 3339 text with a zone, such as 2026-03-01T08:00:00Z"
            raise Unreadable("format", reason) from None
    if not -FURTHEST_MS < time < FURTHEST_MS:
        raise Unreadable("format", "a time is not a number of milliseconds since 1970")
    return int(time // 1)


def to_readings(windows: Sequence[Window], arrived_ms: Sequence[int] | None = None) -> Readings:
    """One or more `windows` in the form that the Monitor takes; `arrived_ms` is each one's time in the log."""
    assets, sensors, times, values, history, units, texts = zip(*windows, strict=True)
    return Readings(
        assets=assets,
        sensors=sensors,
        counts=np.fromiter(map(len, times), np.int64, len(times)),
        times_ms=np.fromiter(chain.from_iterable(times), np.int64),
        values=np.fromiter(chain.from_iterable(values), np.float64),  # None becomes NaN
        arrived_ms=None if arrived_ms is None else np.array(arrived_ms, np.int64),
        history=np.array(history, np.bool_),
        units={window: stated for window, stated in enumerate(units) if stated} if any(units) else None,
        texts=joined_texts(texts),
    )


def encode(readings: Readings, limits: LimitSettings) -> Iterator[tuple[bytes, bytes]]:
    """The key and value of each message. A window too large for one message is split."""
    first_row = first_value = 0
    for window, (asset, sensors) in enumerate(zip(readings.assets, readings.sensors, strict=True)):
        rows = int(readings.counts[window])
        times_ms = readings.times_ms[first_row : first_row + rows]
        block = readings.values[first_value : first_value + rows * len(sensors)].reshape(rows, len(sensors))
        head: dict[str, object] = {"asset": asset}
        if readings.history is not None and readings.history[window]:
            head["history"] = True
        if readings.units and (units := usable_units(readings.units.get(window), sensors)):
            head["units"] = units
        for value in _encode_window(head, sensors, times_ms, _spelt(block, readings.texts), limits.message_bytes):
            yield asset.encode(), value
        first_row += rows
        first_value += block.size


def _spelt(block: NDArray[np.float64], texts: Texts | None) -> NDArray[Any]:
    """`[row, sensor]`, with each code as its text."""
    if not texts or not (is_code := are_codes(block)).any():
        return block
    cells = block.astype(object)
    cells[is_code] = [for_json(code, texts) for code in block[is_code].tolist()]
    return cells


def _encode_window(
    head: dict[str, object],
    sensors: Sequence[str],
    times_ms: NDArray[np.int64],  # [row]
    block: NDArray[Any],  # [row, sensor]
    max_bytes: int,
) -> Iterator[bytes]:
    """The rows in as many messages as it takes. Each has the fields in `head`, but only the first has `units`."""
    rows = len(times_ms)
    if rows == 0:
        return
    if rows == 1:
        body = {"time": times_ms.item(), "values": dict(zip(sensors, block[0].tolist(), strict=True))}
    else:
        body = {"times": times_ms.tolist(), "values": dict(zip(sensors, block.T.tolist(), strict=True))}
    value = to_json(head | body, inf_nan_mode="null")
    if len(value) <= max_bytes:
        yield value
        return
    plain_head = {field: content for field, content in head.items() if field != "units"}
    if rows == 1 and "units" in head:  # they must not cost the row
        yield from _encode_window(plain_head, sensors, times_ms, block, max_bytes)
        return
    if rows == 1:
        raise StreamAdError(
            f"a row of {head['asset']!r} has {len(value):,} bytes; limits.message_bytes is {max_bytes:,}"
        )
    rows_that_fit = max(int(rows * max_bytes * 0.9 / len(value)), 1)  # with a margin, since rows differ in length
    for first in range(0, rows, rows_that_fit):
        part = slice(first, first + rows_that_fit)
        yield from _encode_window(plain_head if first else head, sensors, times_ms[part], block[part], max_bytes)
