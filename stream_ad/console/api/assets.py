"""The fleet, one asset, and its trends."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from stream_ad.clock import now_ms
from stream_ad.console.api.dependencies import Branch, InjectedState
from stream_ad.console.diagnosis.roles import SensorRoles, mixes_totals_with_increments, sensor_roles
from stream_ad.console.live.asset import AssetCondition, AssetSummary
from stream_ad.console.live.plant import PlantOverview
from stream_ad.console.state import ConsoleState
from stream_ad.storage.store import LATEST_MS, LastValues, ScoreTrend, SensorDescription, SensorTrend, Store

router = APIRouter()

POINTS = 400
MOST_SENSORS = 12


class PeriodQuery(BaseModel):
    """Which asset and period to chart."""

    asset: str
    span_ms: int = Field(900_000, ge=1000, le=366 * 86_400_000)
    start_ms: int | None = Field(None, ge=0, le=LATEST_MS, description="In place of `span_ms`, for any length.")
    end_ms: int | None = Field(None, ge=0, le=LATEST_MS, description="The asset's newest reading if unset.")

    def ends(self, console: ConsoleState) -> tuple[int, int]:
        """The period's start and end."""
        end_ms = newest_ms(console, self.asset) if self.end_ms is None else self.end_ms
        start_ms = max(end_ms - self.span_ms, 0) if self.start_ms is None else self.start_ms
        if start_ms > end_ms:
            raise HTTPException(422, "start_ms: The period must begin before it ends.")
        return start_ms, end_ms


class TrendQuery(PeriodQuery):
    """Which asset, period and sensors to chart."""

    sensor: list[str] = Field([], max_length=MOST_SENSORS, description="These come first; others follow, up to 12.")
    angles: Literal["mean", "first"] = Field(
        "mean", description="With `first`, an angle has each interval's first reading: 359 and 1 have a mean of 180."
    )


class NamedTrend(BaseModel):
    """The trend of one sensor."""

    name: str
    trend: SensorTrend
    totaliser: bool = Field(description="The trend has increments where it was scored, and totals elsewhere.")


class AssetTrends(BaseModel):
    """What the charts of one asset show."""

    start_ms: int
    end_ms: int
    scores: ScoreTrend
    sensors: list[NamedTrend]
    sensor_names: list[str] = Field(description="All that the asset has.")
    described: dict[str, SensorDescription] = Field(description="By sensor, with the limits at the period's end.")
    limits_changed: list[str] = Field(description="The sensors that had other limits at the period's start.")
    roles: SensorRoles


@router.get("/assets")
def overview(
    console: InjectedState,
    search: str = "",
    condition: AssetCondition | None = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    branch: Branch = "",
) -> PlantOverview:
    """The assets whose names hold `search`, worst first. `offset` and `limit` apply within each condition."""
    return console.plant.overview(search, condition, offset, limit, branch)


@router.get("/asset")
def asset(console: InjectedState, asset: str) -> AssetSummary:
    """One asset as it stands now."""
    if summary := console.plant.asset(asset):
        return summary
    raise HTTPException(404, "No asset of this name is known.")


@router.get("/trends")
def trends(console: InjectedState, query: Annotated[TrendQuery, Query()]) -> AssetTrends:
    """An asset's scores and sensors from the store, in 400 intervals at most."""

    def choose(names: list[str], _: SensorRoles) -> list[str]:
        asked_for = [name for name in query.sensor if name in names]
        return list(dict.fromkeys(asked_for + names))[:MOST_SENSORS]

    return asset_trends(console, query.asset, *query.ends(console), choose, angles_as_means=query.angles == "mean")


def asset_trends(
    console: ConsoleState,
    asset: str,
    start_ms: int,
    end_ms: int,
    choose: Callable[[list[str], SensorRoles], list[str]],
    *,
    angles_as_means: bool = False,
) -> AssetTrends:
    """An asset's scores, and the trends of the sensors that `choose` takes from all that it has."""
    names = console.store.sensor_names(asset, start_ms, end_ms)
    roles = sensor_roles(console, asset, names)
    shown = choose(names, roles)
    angles = () if angles_as_means else roles.angles
    by_sensor = console.store.sensor_trends(asset, shown, start_ms, end_ms, POINTS, angles)
    described = _described(console.store, asset, end_ms)
    at_start = console.store.descriptions(asset, start_ms)
    return AssetTrends(
        start_ms=start_ms,
        end_ms=end_ms,
        scores=console.store.score_trend(asset, start_ms, end_ms, POINTS),
        sensors=[
            NamedTrend(name=name, trend=by_sensor[name], totaliser=mixes_totals_with_increments(by_sensor[name]))
            for name in shown
        ],
        sensor_names=names,
        described=described,
        limits_changed=[name for name in shown if at_start and _limits(at_start, name) != _limits(described, name)],
        roles=roles,
    )


@router.get("/values")
def values(
    console: InjectedState, asset: str, end_ms: Annotated[int, Query(ge=0, le=LATEST_MS)] = LATEST_MS
) -> LastValues:
    """An asset's last stored readings up to a time, as they were read. A trend has only each interval's mean."""
    if end_ms == LATEST_MS and (summary := console.plant.asset(asset)) and summary.time_ms is not None:
        end_ms = summary.time_ms  # a clock that was wrong can have left rows with later times
    return console.store.last_values(asset, end_ms)


def _described(store: Store, asset: str, end_ms: int) -> dict[str, SensorDescription]:
    """The sensors as they were described at a time. Words that came later serve for earlier too, but limits do not."""
    described = store.descriptions(asset, end_ms)
    for name, newest in store.descriptions(asset, LATEST_MS).items():
        then = described.get(name, SensorDescription())
        described[name] = replace(
            then, description=then.description or newest.description, unit=then.unit or newest.unit
        )
    return described


def _limits(described: dict[str, SensorDescription], name: str) -> tuple[float | None, float | None]:
    sensor = described.get(name, SensorDescription())
    return sensor.low, sensor.high


def newest_ms(console: ConsoleState, name: str) -> int:
    """The time of an asset's newest row, from the log or else from the store. For one with no row, it is now."""
    if (summary := console.plant.asset(name)) and summary.time_ms is not None:
        return summary.time_ms
    stored = console.store.latest_scores(name)
    return stored[name].time_ms if name in stored else now_ms()
