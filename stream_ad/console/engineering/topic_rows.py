"""Reads one asset's rows from the topic of readings, under the names by which its scorer knows the sensors."""

import time
from collections import OrderedDict
from collections.abc import Collection, Generator, Mapping
from contextlib import suppress
from typing import NamedTuple

from stream_ad.broker import Broker, BrokerError, Partition, Record, Topic
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.readings import Window, decode
from stream_ad.settings.limits import LimitSettings

POLL_S = 0.2
POLL_RECORDS = 1000
STALLED_S = 60  # without a record, though the partition has more
RECENT_MESSAGES = 20_000  # among which a producer's repeats are recognised


class WatchedAsset(NamedTuple):
    """An asset, and what operators have made of its sensors."""

    name: str
    ignored: Collection[str] = ()
    renamed: Mapping[str, str] = {}  # the new name of each, by the old one that it keeps


class TopicPoll(NamedTuple):
    """The asset's windows among some records of its partition. There may be none."""

    windows: list[Window]
    progress: float  # through the partition, from 0 to 1


def read_asset(
    broker: Broker, asset: WatchedAsset, limits: LimitSettings, since_ms: int = 0
) -> Generator[TopicPoll, None, None]:
    """What was appended from `since_ms` until now. It rests as long as it works, to leave other threads their turn."""
    key = asset.name.encode()
    partition = Partition(Topic.readings, broker.partition_of(key))
    start, end = broker.starts(Topic.readings, since_ms)[partition], broker.ends(Topic.readings)[partition]
    recent: OrderedDict[int, None] = OrderedDict()
    offset, heard_s = start, time.monotonic()
    with broker.read({partition: start}) as reader:
        while not reader.caught_up:
            worked_before_s = time.thread_time()
            records = reader.poll(POLL_S, POLL_RECORDS).get(partition, [])
            if records:
                offset, heard_s = records[-1].offset + 1, time.monotonic()
            elif time.monotonic() - heard_s > STALLED_S:
                raise BrokerError(f"the topic of readings has given nothing for {STALLED_S} s")
            # A producer may have used another key. Looking for the name is far cheaper than decoding.
            likely = [each for each in records if each.key == key or key in (each.value or b"")]
            decoded = (_window_in(record, limits) for record in likely if _is_new(record, recent))
            windows = [_as_watched(window, asset) for window in decoded if window and window.asset == asset.name]
            yield TopicPoll(windows, min((offset - start) / max(end - start, 1), 1))
            time.sleep(time.thread_time() - worked_before_s)


def _is_new(record: Record, recent: OrderedDict[int, None]) -> bool:
    digest = hash(record.value)
    if digest in recent:
        return False
    recent[digest] = None
    if len(recent) > RECENT_MESSAGES:
        recent.popitem(last=False)
    return True


def _window_in(record: Record, limits: LimitSettings) -> Window | None:
    with suppress(Unreadable):
        if isinstance(message := decode(record.value, limits), Window):
            return message
    return None


def _as_watched(window: Window, asset: WatchedAsset) -> Window:
    """The window without the ignored sensors, and with each renamed one under its old name."""
    if not (asset.ignored or asset.renamed):
        return window
    old_names = {new: old for old, new in asset.renamed.items() if new in window.sensors}
    superseded = set(old_names.values())
    columns = {
        old_names.get(sensor, sensor): column
        for column, sensor in enumerate(window.sensors)
        if sensor not in superseded and old_names.get(sensor, sensor) not in asset.ignored
    }
    row_starts = range(0, len(window.values), len(window.sensors))
    values = [window.values[start + column] for start in row_starts for column in columns.values()]
    units = {old_names.get(sensor, sensor): unit for sensor, unit in (window.units or {}).items()}
    return window._replace(sensors=tuple(columns), values=values, units=units or None)
