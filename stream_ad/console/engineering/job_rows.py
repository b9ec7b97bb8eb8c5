"""Chooses the time over which a job gets an asset's rows, and reads them from the store and the topic."""

from collections.abc import Callable, Iterator

import numpy as np

from stream_ad.alarms.sentences import moment
from stream_ad.console.engineering.jobs import Job
from stream_ad.console.engineering.live_model import LiveModel
from stream_ad.console.engineering.stored_rows import read_stored
from stream_ad.console.engineering.supply import RowSupply, find_supply
from stream_ad.console.engineering.tasks import Progress, TimeRange
from stream_ad.console.engineering.topic_rows import read_asset
from stream_ad.errors import StreamAdError
from stream_ad.messages.readings import Window, to_readings
from stream_ad.readings import Readings
from stream_ad.wording import duration

MOST_ROWS = 2_000_000
MOST_VALUES = 20_000_000
SLACK = 1.5  # an asset may send this many times as much as its oldest rows suggest, before the job is ended

NO_ROWS = "the topic of readings has next to no row of this asset, so none can be checked against the store's either"


def supply_of(model: LiveModel, each_poll: Callable[[], None]) -> RowSupply:
    console = model.console
    supply = find_supply(
        console.broker,
        console.store,
        console.settings,
        model.watched,
        model.in_force.settings,
        began_ms=model.lineage.began_ms,
        each_poll=each_poll,
    )
    if supply is None:
        raise StreamAdError(NO_ROWS)
    return supply


def longest_ms(supply: RowSupply) -> int:
    """The longest time whose rows one job takes."""
    return round(min(MOST_ROWS, MOST_VALUES // len(supply.sensors)) * supply.period_ms)


def tried_range(supply: RowSupply, learn: TimeRange, try_from_ms: int, newest_ms: int) -> TimeRange:
    """The period to learn, with as much after it, and then before it, as is wanted and can be had."""
    start_ms, end_ms = learn
    if start_ms < supply.from_ms and supply.why_not_older:
        raise StreamAdError(
            f"rows can be learnt only from {moment(supply.from_ms)} on, where the topic of readings begins: "
            f"{supply.why_not_older}. Choose a later start, or give your historian's export to `stream-ad train`"
        )
    start_ms, end_ms = max(start_ms, supply.from_ms), min(end_ms, newest_ms)
    if start_ms >= end_ms:
        raise StreamAdError(f"the asset has rows only from {moment(supply.from_ms)} to {moment(newest_ms)}")
    longest = longest_ms(supply)
    if end_ms - start_ms > longest:
        raise StreamAdError(
            f"the console learns {duration(longest)} of this asset at most; "
            "choose a shorter period, or use `stream-ad train`"
        )
    until_ms = min(newest_ms, start_ms + longest)
    return max(min(try_from_ms, start_ms), supply.from_ms, until_ms - longest), until_ms


def rows_between(model: LiveModel, supply: RowSupply, period: TimeRange, job: Job) -> Iterator[Readings]:
    """The rows of a period. Raises `StreamAdError` if they are far more than the asset's rate led to expect."""
    rows = values = 0
    for readings in _from_both_sources(model, supply, period, job):
        rows += len(readings.times_ms)
        values += len(readings.values)
        if rows > SLACK * MOST_ROWS or values > SLACK * MOST_VALUES:
            raise StreamAdError(
                f"that is more than {MOST_ROWS:,} rows or {MOST_VALUES:,} values; show and choose a shorter period"
            )
        yield readings


def _from_both_sources(model: LiveModel, supply: RowSupply, period: TimeRange, job: Job) -> Iterator[Readings]:
    console, (start_ms, end_ms) = model.console, period
    stored_until_ms = min(end_ms, supply.topic_from_ms - 1)
    for page in read_stored(console.store, model.asset.name, supply, start_ms, stored_until_ms):
        job.tell(Progress("Reading the stored rows", page.progress))
        yield page.readings
    if end_ms < supply.topic_from_ms:
        return

    limits = console.settings.limits
    since_ms = max(start_ms - round(limits.future_s * 1000), 0)  # a reading may be dated that far ahead of its arrival
    on_the_topic = max(start_ms, supply.topic_from_ms), end_ms
    for poll in read_asset(console.broker, model.watched, limits, since_ms):
        job.tell(Progress("Reading the topic of readings", poll.progress))
        if windows := [cut for window in poll.windows if (cut := _within(window, on_the_topic))]:
            yield to_readings(windows)


def _within(window: Window, period: TimeRange) -> Window | None:
    start_ms, end_ms = period
    rows = [row for row, time_ms in enumerate(window.times_ms) if start_ms <= time_ms <= end_ms]
    if not (rows and window.sensors):
        return None
    if len(rows) == len(window.times_ms):
        return window
    values = np.array(window.values, object).reshape(len(window.times_ms), -1)[rows]
    return window._replace(times_ms=[window.times_ms[row] for row in rows], values=values.ravel().tolist())
