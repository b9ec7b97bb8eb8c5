"""Compares some rows as they were sent with what the store holds for their times."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensor_names import is_named
from stream_ad.settings.states import is_state
from stream_ad.storage.raw_rows import StoredValue
from stream_ad.texts import is_code
from stream_ad.wording import listed

STORED_SHARE = 0.9  # of the rows, that the store must have. A few come late, are set aside, or are not written yet
PRECISION = 1e-5


class SentRow(NamedTuple):
    """A row of the topic of readings, without its missing values."""

    time_ms: int
    values: dict[str, float]


def difference(
    rows: Sequence[SentRow], stored: Iterable[StoredValue], sensors: Sequence[str], settings: MonitorSettings
) -> str:
    """In words, how the stored values of these sensors differ from the sent ones. It is empty if they do not."""
    sent = {row.time_ms: row.values for row in reversed(rows)}  # of two rows with one time, the first is scored
    for sensor in sensors:
        if is_state(sensor, settings) and any(is_code(values.get(sensor, 0)) for values in sent.values()):
            return f"the store keeps no text, and so lacks the state {sensor}"

    angles = {sensor for sensor in sensors if is_named(sensor, settings.angles)}
    stored_times, altered = set(), set()
    for time_ms, sensor, actual in stored:
        if (value := sent.get(time_ms, {}).get(sensor)) is not None:
            stored_times.add(time_ms)
            if not _is_same(value, actual, sensor in angles):
                altered.add(sensor)
    if not stored_times or len(stored_times) < STORED_SHARE * len(sent):
        return f"the store has only {len(stored_times):,} of {len(sent):,} rows that were compared with the topic's"
    if altered:
        return f"the store does not hold {listed(sorted(altered))} as sent; of a totaliser it holds the increments"
    return ""


def _is_same(sent: float, stored: float, is_angle: bool) -> bool:
    if is_angle:
        return abs((stored - sent + 180) % 360 - 180) <= 360 * PRECISION
    return math.isclose(sent, stored, rel_tol=PRECISION)
