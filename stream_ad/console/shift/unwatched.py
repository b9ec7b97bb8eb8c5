"""The assets that are not watched, or only in part, grouped by the reason."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, get_args

from pydantic import BaseModel, Field

from stream_ad.alarms.commands import Kind
from stream_ad.console.live.asset import AssetSummary, natural_order
from stream_ad.results import Status
from stream_ad.storage.store import TimeInStatus

MOST_ASSETS_PER_REASON = 40
NAMED_SENSORS = 5
SHORTEST_PAUSE_MS = 15 * 60_000  # in all, of an earlier shift's time without rows, which is then listed

# The most surprising first.
UnwatchedReason = Literal[
    "no_data",
    "unheard",
    "not_scored",
    "failed_learner",
    "missing_sensors",
    "stuck_sensors",
    "ignored_sensors",
    "unwatched_sensors",
    "warming_up",
    "adopting",
    "off",
]
_BY_ALARM: dict[Kind, UnwatchedReason] = {
    "no_data": "no_data",
    "failed_learner": "failed_learner",
    "missing_sensor": "missing_sensors",
    "stuck_sensor": "stuck_sensors",
}
_BY_STATUS: dict[Status, UnwatchedReason] = {
    Status.warming_up: "warming_up",
    Status.adopting: "adopting",
    Status.off: "off",
    Status.settling: "off",
}


class UnwatchedAsset(BaseModel):
    """One asset in a group."""

    asset: str
    sensors: tuple[str, ...] = Field((), description=f"The first {NAMED_SENSORS} that the reason concerns.")
    more_sensors: int = 0
    lasted_ms: int | None = Field(None, description="How much of an earlier shift it was so, if its rows tell that.")


class UnwatchedGroup(BaseModel):
    """The assets that have one reason. An asset can have several."""

    reason: UnwatchedReason
    total: int
    assets: list[UnwatchedAsset] = Field(description=f"The first {MOST_ASSETS_PER_REASON}, by name.")


Unwatched = tuple[UnwatchedReason, UnwatchedAsset]


def by_journal(asset: AssetSummary) -> Iterator[Unwatched]:
    """What an asset's alarms and its operators' commands say. An alarm counts whether or not it is silenced."""
    for alarm in asset.alarms:
        if alarm.active and alarm.kind in _BY_ALARM:
            sensors = tuple(deviation.sensor for deviation in alarm.explanation.sensors)
            lost_cover = alarm.explanation.lost_cover
            yield _BY_ALARM[alarm.kind], _with_sensors(asset.name, sensors, lost_cover.missing if lost_cover else 0)
    if asset.ignored_sensors:
        yield "ignored_sensors", _with_sensors(asset.name, asset.ignored_sensors)
    if others := tuple(sensor for sensor in asset.unwatched_sensors if sensor not in asset.ignored_sensors):
        yield "unwatched_sensors", _with_sensors(asset.name, others)


def by_newest_row(asset: AssetSummary) -> Iterator[Unwatched]:
    """What an asset's newest row says, unless it has fallen silent since."""
    if any(alarm.kind == "no_data" and alarm.active for alarm in asset.alarms):
        return
    if asset.status is None:
        yield "unheard", UnwatchedAsset(asset=asset.name)
    elif asset.status != Status.watching.name:
        yield _BY_STATUS.get(Status[asset.status], "not_scored"), UnwatchedAsset(asset=asset.name)


def by_stored_rows(asset: str, spent: TimeInStatus) -> Iterator[Unwatched]:
    """What the rows of an earlier shift say, with the time for which each reason held."""
    lasted_ms: defaultdict[UnwatchedReason, int] = defaultdict(int)
    for status, status_ms in spent.status_ms.items():
        if status != Status.watching and status_ms:
            lasted_ms[_BY_STATUS.get(status, "not_scored")] += status_ms
    if spent.without_rows_ms >= SHORTEST_PAUSE_MS:
        lasted_ms["no_data"] = spent.without_rows_ms
    for reason, reason_ms in lasted_ms.items():
        yield reason, UnwatchedAsset(asset=asset, lasted_ms=reason_ms)


def group_by_reason(unwatched: Iterable[Unwatched]) -> list[UnwatchedGroup]:
    """Where an asset has a reason twice, the later one stands."""
    by_reason: defaultdict[UnwatchedReason, dict[str, UnwatchedAsset]] = defaultdict(dict)
    for reason, each in unwatched:
        by_reason[reason][each.asset] = each
    return [_group(reason, by_reason[reason]) for reason in get_args(UnwatchedReason) if reason in by_reason]


def _group(reason: UnwatchedReason, assets: Mapping[str, UnwatchedAsset]) -> UnwatchedGroup:
    first_names = sorted(assets, key=natural_order)[:MOST_ASSETS_PER_REASON]
    return UnwatchedGroup(reason=reason, total=len(assets), assets=[assets[name] for name in first_names])


def _with_sensors(asset: str, sensors: tuple[str, ...], total: int = 0) -> UnwatchedAsset:
    named = sensors[:NAMED_SENSORS]
    return UnwatchedAsset(asset=asset, sensors=named, more_sensors=max(total, len(sensors)) - len(named))
