"""Finds the waveforms in a message that gives each sample its own time, less than a millisecond after the last."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from producers.values import as_number, exact_epoch_ms
from stream_ad.aligning.tags import PlacedTag, Tag, TagTarget
from stream_ad.producer import Row, TagValue, Time
from stream_ad.vibration.blocks import JITTER_MS

FEWEST_TIMED_SAMPLES = 8
LONGEST_STEP_MS = 0.99
SLOW_SHARE = 0.1  # a sensor with values in fewer of the rows is a slow one beside the waveform
TIME_ERROR_MS = 0.0015  # of a span between two times that were written to the microsecond


class TimedSamples(NamedTuple):
    """The value of a `TagValue` whose time is that of the first sample."""

    samples: list[float]
    rate_hz: float


def with_timed_samples(items: list[Row | TagValue]) -> list[Row | TagValue]:
    """A message's items, in which each fast series has become one item for each of its stretches without a gap."""
    if len(items) < FEWEST_TIMED_SAMPLES or not _may_be_fast(items):
        return items
    series: defaultdict[tuple[type, Tag], list[Any]] = defaultdict(list)
    for item in items:
        series[Row if isinstance(item, Row) else TagValue, item[0]].append(item)
    return [joined for own_items in series.values() for joined in _joined(own_items)]


def _may_be_fast(items: Sequence[Row | TagValue]) -> bool:
    """A quick look at the series of the middle item, which spares ordinary messages the whole search."""
    middle = items[len(items) // 2]
    if items[0].time == middle.time == items[-1].time:
        return False
    times = [item.time for item in items if item[0] == middle[0]]
    return len(times) >= FEWEST_TIMED_SAMPLES and _fast_steps_ms(times[:FEWEST_TIMED_SAMPLES]) is not None


def _fast_steps_ms(times: Sequence[Time]) -> Any:
    """The steps between the times, or `None` unless they rise, and mostly by less than a millisecond."""
    try:
        steps_ms = np.diff([_exact_ms(time) for time in times])
    except (ValueError, TypeError, OverflowError):
        return None
    return steps_ms if steps_ms.min() > 0 and np.median(steps_ms) < LONGEST_STEP_MS else None


def _exact_ms(time: Time) -> float:
    if time is None:
        raise ValueError("no time")
    return exact_epoch_ms(time, UTC, 0) if isinstance(time, str | int | float | datetime) else math.nan


def _joined(items: list[Any]) -> list[Row | TagValue]:
    steps_ms = _fast_steps_ms([item.time for item in items]) if len(items) >= FEWEST_TIMED_SAMPLES else None
    if steps_ms is None:
        return items
    even_steps_ms = steps_ms[steps_ms < 10 * np.median(steps_ms)]
    rate_hz = _roundest(1000 / even_steps_ms.mean(), TIME_ERROR_MS / even_steps_ms.sum())
    starts = [0, *(np.flatnonzero(steps_ms > JITTER_MS) + 1).tolist()]
    ends = [*starts[1:], len(items)]
    joined: list[Row | TagValue] = []
    for tag, values, unit in _columns(items):
        present = np.flatnonzero(~np.isnan(values))
        if len(present) < SLOW_SHARE * len(values):
            joined += [TagValue(tag, values[index], items[index].time).with_unit(unit) for index in present]
            continue
        for start, end in zip(starts, ends, strict=True):
            samples: Any = TimedSamples(values[start:end], rate_hz)
            joined.append(TagValue(tag, samples, items[start].time).with_unit(unit))
    return joined


def _columns(items: list[Any]) -> list[tuple[Tag, list[float], str | None]]:
    """The tag, samples and unit of one tag's values, or of each sensor of one asset's rows."""
    first = items[0]
    if isinstance(first, TagValue):
        return [(first.tag, [_sample(item.value if item.good else None) for item in items], first.unit)]
    units = first.units if isinstance(first.units, dict) else {}
    sensors = dict.fromkeys(sensor for row in items for sensor in row.values)
    return [
        (
            PlacedTag.of(TagTarget(first.asset, sensor, None)),
            [_sample(row.values.get(sensor)) for row in items],
            units.get(sensor),
        )
        for sensor in sensors
    ]


def _sample(value: Any) -> float:
    number = as_number(value)
    return math.nan if number is None else number


def _roundest(rate_hz: float, tolerance: float) -> float:
    """The rate with the fewest digits that the times allow, so that each message of a stream gives the same."""
    candidates = (float(f"{rate_hz:.{digits}g}") for digits in range(1, 18))
    return next(rounded for rounded in candidates if math.isclose(rounded, rate_hz, rel_tol=tolerance))
