"""From when on an asset's rows can be had as they were sent, which is what a model must learn from.

The topic of readings has every row, but only for some days. The store goes back further, but it thins the rows of a
fast asset, holds a totaliser's increments and not its totals, and has no text. So it is used only if a day of the
topic's oldest rows is in it, with the values that were sent. That day begins at a scored row, since a totaliser is
stored as it was sent while its machine is off.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice, pairwise
from statistics import median, median_low

from pydantic import BaseModel, Field

from stream_ad.broker import Broker
from stream_ad.console.engineering.faithfulness import SentRow, difference
from stream_ad.console.engineering.topic_rows import TopicPoll, WatchedAsset, read_asset
from stream_ad.settings import Settings
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.storage.store import LATEST_MS, Store, StoreUnavailable
from stream_ad.wording import duration

OLDEST_ROWS = 100  # that tell the asset's rate and sensors
STRAY_ROWS = 10_000  # one of those that is further than so many from the others has a wrong time
JITTER = 1.05  # an asset that is this much faster than the store's interval still has nearly every row stored
COMPARED_MS, COMPARED_VALUES = 86_400_000, 100_000


class RowSupply(BaseModel):
    """Which of an asset's rows a model can be trained on."""

    from_ms: int = Field(description="The oldest such row.")
    topic_from_ms: int = Field(description="The oldest in the topic of readings. Any before it come from the store.")
    period_ms: float = Field(description="The usual time between two rows.")
    sensors: tuple[str, ...]
    why_not_older: str = Field("", description="Set if the store has older rows that must not be learnt.")


def find_supply(
    broker: Broker,
    store: Store,
    settings: Settings,
    asset: WatchedAsset,
    watched_with: MonitorSettings,
    *,
    began_ms: int,
    each_poll: Callable[[], None],
) -> RowSupply | None:
    """`None` if the topic has next to no row of the asset. `each_poll` can end the search by raising.

    Rows from before `began_ms` are those of another asset, which had the same name.
    """
    with closing(read_asset(broker, asset, settings.limits, began_ms)) as polls:
        rows = _rows_in(polls, each_poll)
        oldest = list(islice(rows, OLDEST_ROWS))
        supply = _on_the_topic(oldest)
        if supply is None:
            return None
        try:
            stored_from_ms = store.raw_rows.first_ms(asset.name, began_ms, supply.topic_from_ms - 1)
            if stored_from_ms is None:
                return supply
            flaw = _thinning(supply, settings) or _flaw(store, asset.name, supply, chain(oldest, rows), watched_with)
        except StoreUnavailable as error:
            return supply.model_copy(update={"why_not_older": f"the store cannot be read ({error})"})
    return supply.model_copy(update={"why_not_older": flaw} if flaw else {"from_ms": stored_from_ms})


def _rows_in(polls: Iterable[TopicPoll], each_poll: Callable[[], None]) -> Iterator[SentRow]:
    """Those that have a value."""
    for poll in polls:
        for window in poll.windows:
            width = len(window.sensors)
            for row, time_ms in enumerate(window.times_ms):
                sent = zip(window.sensors, window.values[row * width : (row + 1) * width], strict=True)
                if values := {sensor: value for sensor, value in sent if value is not None and math.isfinite(value)}:
                    yield SentRow(time_ms, values)
        each_poll()


def _on_the_topic(oldest: list[SentRow]) -> RowSupply | None:
    times_ms = sorted({row.time_ms for row in oldest})
    if len(times_ms) < 2:
        return None
    period_ms = median(later - earlier for earlier, later in pairwise(times_ms))
    earliest_likely_ms = median_low(times_ms) - STRAY_ROWS * period_ms
    first_ms = next(time_ms for time_ms in times_ms if time_ms >= earliest_likely_ms)
    sensors = tuple(dict.fromkeys(sensor for row in oldest for sensor in row.values))
    return RowSupply(from_ms=first_ms, topic_from_ms=first_ms, period_ms=period_ms, sensors=sensors)


def _thinning(supply: RowSupply, settings: Settings) -> str:
    """Around an alarm the store has every row, so a comparison alone could not rule this out."""
    interval_ms = settings.writer.sensor_interval_s * 1000
    if supply.period_ms * JITTER >= interval_ms:
        return ""
    kept, sent = duration(interval_ms), duration(supply.period_ms)
    return f"the store keeps one row in {kept}, and the asset sends one every {sent}"


def _flaw(store: Store, asset: str, supply: RowSupply, rows: Iterable[SentRow], settings: MonitorSettings) -> str:
    """Why the store's rows cannot stand for those that were sent. It is empty if they can."""
    start_ms = store.raw_rows.first_ms(asset, supply.topic_from_ms, LATEST_MS, scored=True)
    if start_ms is None:
        return "none of the topic's rows was scored, so the store's values cannot be checked against them"
    most_rows = max(COMPARED_VALUES // len(supply.sensors), OLDEST_ROWS)
    length_ms = min(max(COMPARED_MS, OLDEST_ROWS * supply.period_ms), most_rows * supply.period_ms)
    end_ms = start_ms + round(length_ms)
    sent: list[SentRow] = []
    later_rows = 0
    for row in rows:
        later_rows += row.time_ms > end_ms
        if start_ms <= row.time_ms <= end_ms:
            sent.append(row)
        if len(sent) >= most_rows or later_rows > 2:  # a single one may have a wrong time
            break
    return difference(sent, store.raw_rows.values(asset, supply.sensors, start_ms, end_ms), supply.sensors, settings)
