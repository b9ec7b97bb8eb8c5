"""From when on an asset's rows can be had as they were sent, which is what a model must learn from.

The topic of readings has every row, but only for some days. The store goes back further, but it thins the rows of a
fast asset, holds a totaliser's increments and not its totals, and has no text. So it is used only if the oldest rows
of the topic are all in it, with the values that were sent.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise
from statistics import median, median_low

from pydantic import BaseModel, Field

from stream_ad.broker import Broker
from stream_ad.console.engineering.topic_rows import WatchedAsset, read_asset
from stream_ad.messages.readings import Window
from stream_ad.settings import Settings
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensor_names import is_named
from stream_ad.settings.states import is_state
from stream_ad.storage.store import Store, StoreUnavailable
from stream_ad.texts import is_code
from stream_ad.wording import duration, listed

SAMPLED_ROWS = 100
STRAY_ROWS = 10_000  # a sampled row that is further than so many from the others has a wrong time
FAITHFUL_SHARE = 0.9  # of the sampled rows and values. A few come late, or are set aside
JITTER = 1.05  # an asset that is this much faster than the store's interval still has nearly every row stored

Sample = dict[int, dict[str, float]]  # by time and sensor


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

    Stored rows from before `began_ms` are those of another asset, which had the same name.
    """
    sample: Sample = {}
    for poll in read_asset(broker, asset, settings.limits, began_ms):
        _add_rows(sample, poll.windows)
        if len(sample) >= SAMPLED_ROWS:
            break
        each_poll()
    if len(sample) < 2:
        return None
    period_ms = median(later - earlier for earlier, later in pairwise(sorted(sample)))
    middle_ms = median_low(sample)
    sample = {time_ms: row for time_ms, row in sample.items() if abs(time_ms - middle_ms) <= STRAY_ROWS * period_ms}
    supply = RowSupply(
        from_ms=min(sample),
        topic_from_ms=min(sample),
        period_ms=period_ms,
        sensors=tuple(dict.fromkeys(sensor for row in sample.values() for sensor in row)),
    )
    try:
        stored_from_ms = store.raw_rows.first_ms(asset.name, began_ms, supply.topic_from_ms - 1)
        if stored_from_ms is None:
            return supply
        flaw = _thinning(supply, settings) or _difference(
            sample, _stored(store, asset, supply, max(sample)), watched_with
        )
    except StoreUnavailable as error:
        return supply.model_copy(update={"why_not_older": f"the store cannot be read ({error})"})
    return supply.model_copy(update={"why_not_older": flaw} if flaw else {"from_ms": stored_from_ms})


def _add_rows(sample: Sample, windows: Iterable[Window]) -> None:
    """Add rows until the sample is full. Missing values are left out."""
    for window in windows:
        width = len(window.sensors)
        for row, time_ms in enumerate(window.times_ms[: SAMPLED_ROWS - len(sample)]):
            values = zip(window.sensors, window.values[row * width : (row + 1) * width], strict=True)
            sample[time_ms] = {sensor: value for sensor, value in values if value is not None and math.isfinite(value)}


def _stored(store: Store, asset: WatchedAsset, supply: RowSupply, end_ms: int) -> Sample:
    """What the store has from the topic's oldest row on."""
    stored: Sample = {}
    for time_ms, sensor, actual in store.raw_rows.values(asset.name, supply.sensors, supply.topic_from_ms, end_ms):
        stored.setdefault(time_ms, {})[sensor] = actual
    return stored


def _thinning(supply: RowSupply, settings: Settings) -> str:
    """Around an alarm the store has every row, so a sample alone could not rule this out."""
    interval_ms = settings.writer.sensor_interval_s * 1000
    if supply.period_ms * JITTER >= interval_ms:
        return ""
    kept, sent = duration(interval_ms), duration(supply.period_ms)
    return f"the store keeps one row in {kept}, and the asset sends one every {sent}"


def _difference(sent: Sample, stored: Sample, settings: MonitorSettings) -> str:
    """In words, how the stored rows differ from those that were sent. It is empty if they do not."""
    with_values = [time_ms for time_ms, row in sent.items() if row]
    in_both = [time_ms for time_ms in with_values if time_ms in stored]
    if len(in_both) < FAITHFUL_SHARE * len(with_values):
        return f"the store has only {len(in_both)} of {len(with_values)} rows that were compared with the topic's"

    compared: Counter[str] = Counter()
    same: Counter[str] = Counter()
    for sensor in dict.fromkeys(sensor for row in sent.values() for sensor in row):
        values = [
            (sent[time_ms][sensor], stored[time_ms].get(sensor)) for time_ms in in_both if sensor in sent[time_ms]
        ]
        if is_state(sensor, settings) and any(is_code(value) for value, _ in values):
            return f"the store keeps no text, and so lacks the state {sensor}"
        low, high = settings.sensor(sensor).valid or (-math.inf, math.inf)
        is_angle = is_named(sensor, settings.angles)
        for value, kept in values:
            if not is_code(value) and low <= value <= high:
                compared[sensor] += 1
                same[sensor] += kept is not None and _is_same(value, kept, is_angle)
    if altered := [sensor for sensor in compared if same[sensor] < FAITHFUL_SHARE * compared[sensor]]:
        return f"the store does not hold {listed(altered)} as it was sent; of a totaliser it holds the increments"
    return ""


def _is_same(sent: float, stored: float, is_angle: bool) -> bool:
    difference = (stored - sent + 180) % 360 - 180 if is_angle else stored - sent
    return abs(difference) <= 1e-5 * max(abs(sent), 360 * is_angle)
