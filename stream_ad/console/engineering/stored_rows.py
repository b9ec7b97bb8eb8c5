"""Reads an asset's rows back from the store, once `supply` has found that it holds them as they were sent."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_ad.alarms.sentences import moment
from stream_ad.console.engineering.supply import RowSupply
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.models.periods import is_same_period
from stream_ad.readings import Readings
from stream_ad.storage.raw_rows import StoredValue
from stream_ad.storage.store import Store
from stream_ad.wording import duration

PAGE_VALUES = 20_000
TELLING_ROWS = 50  # of a page, that show how often the asset was stored then


class StoredPage(NamedTuple):
    """The rows of a stretch of time."""

    readings: Readings
    progress: float  # through the range, from 0 to 1


def read_stored(store: Store, asset: str, supply: RowSupply, start_ms: int, end_ms: int) -> Iterator[StoredPage]:
    """Oldest first. Raises `StreamAdError` where the rows are at another rate than the asset's present one."""
    page_ms = max(round(max(PAGE_VALUES // len(supply.sensors), 2 * TELLING_ROWS) * supply.period_ms), 1)
    page_start_ms: int | None = start_ms
    while page_start_ms is not None and page_start_ms <= end_ms:
        page_end_ms = min(page_start_ms + page_ms - 1, end_ms)
        values = store.raw_rows.values(asset, supply.sensors, page_start_ms, page_end_ms)
        if values:
            readings = _as_rows(asset, supply.sensors, values)
            _check_rate(readings, supply)
            yield StoredPage(readings, (page_end_ms - start_ms + 1) / (end_ms - start_ms + 1))
            page_start_ms = page_end_ms + 1
        else:
            page_start_ms = store.raw_rows.first_ms(asset, page_end_ms + 1, end_ms) if page_end_ms < end_ms else None


def _as_rows(asset: str, sensors: tuple[str, ...], values: list[StoredValue]) -> Readings:
    column_of = {sensor: column for column, sensor in enumerate(sensors)}
    times_ms, rows = np.unique([value.time_ms for value in values], return_inverse=True)
    table = np.full((len(times_ms), len(sensors)), np.nan)
    table[rows, [column_of[value.sensor] for value in values]] = [value.actual for value in values]
    return Readings.of_asset(asset, sensors, times_ms, table)


def _check_rate(readings: Readings, supply: RowSupply) -> None:
    times_ms = readings.times_ms
    if len(times_ms) < TELLING_ROWS:
        return
    period_ms = float(np.median(np.diff(times_ms)))
    if not is_same_period(period_ms, supply.period_ms):
        raise StreamAdError(
            f"from {moment(int(times_ms[0]))} to {moment(int(times_ms[-1]))} the store has a row every "
            f"{duration(period_ms)}, but the asset sends one every {duration(supply.period_ms)}; "
            "show and choose a later period"
        )
