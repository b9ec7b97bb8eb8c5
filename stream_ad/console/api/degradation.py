"""Health over time: the ranking of assets by slow degradation, and one asset's sensors against their reference."""

from collections import Counter
from typing import Annotated, get_args

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from stream_ad.clock import now_ms
from stream_ad.console.api.assets import PeriodQuery
from stream_ad.console.api.csv_response import CsvResponse
from stream_ad.console.api.dependencies import Branch, InjectedState
from stream_ad.console.degradation.export import ranking_csv
from stream_ad.console.degradation.outlook import WINDOW_DAYS
from stream_ad.console.degradation.standing import (
    AssetStanding,
    HealthCondition,
    NamedOutlook,
    UnjudgedReason,
    asset_standing,
    named_outlooks,
    reviews_until,
)
from stream_ad.console.state import ConsoleState
from stream_ad.errors import TryLater
from stream_ad.storage.health import SensorReviews
from stream_ad.storage.periods import DAY_MS
from stream_ad.storage.store import LATEST_MS

router = APIRouter()

SENSORS_A_PAGE = 12
Offset = Annotated[int, Query(ge=0)]


class RankedAssets(BaseModel):
    """A branch's assets by slow degradation."""

    counts: dict[HealthCondition, int] = Field(description="Of the assets that match the search.")
    reasons: dict[UnjudgedReason, int] = Field(description="Why so many of those are `unjudged`.")
    total: int = Field(description="Of the list, of which `assets` is one page.")
    offset: int = Field(description="Where that page begins. One past the end gives the last page.")
    assets: list[AssetStanding]
    gap: str | None = Field(description="Why the ranking is not up to date.")


class ChartedReviews(BaseModel):
    """One sensor at each review."""

    times_ms: list[int]
    deviation: list[float] = Field(description="From the reference, in plant units.")
    spreads: list[float] = Field(description="The same in spreads.")
    alarm: list[bool] = Field(description="An anomaly stood.")
    moves_ms: list[int] = Field(description="The first review against each new reference.")


class SensorOverTime(BaseModel):
    """One sensor's outlook, and the reviews behind it."""

    outlook: NamedOutlook
    reviews: ChartedReviews


class AssetOverTime(BaseModel):
    """An asset's health over time."""

    standing: AssetStanding
    total: int = Field(description="Of the sensors, of which `sensors` is one page, the most pressing first.")
    offset: int = Field(description="Where that page begins. One past the end gives the last page.")
    sensors: list[SensorOverTime]


@router.get("/degradation")
def ranking(
    console: InjectedState,
    branch: Branch = "",
    search: str = "",
    condition: HealthCondition | None = None,
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> RankedAssets:
    """The assets in one condition, or else those that are degrading or shifted, the most pressing first."""
    standings = _ranked(console, branch, search)
    counts = Counter(standing.condition for standing in standings)
    listed = [each for each in standings if (each.condition == condition if condition else each.leading)]
    offset = _page_start(offset, limit, len(listed))
    return RankedAssets(
        counts={each: counts[each] for each in get_args(HealthCondition)},
        reasons=Counter(standing.reason for standing in standings if standing.reason),
        total=len(listed),
        offset=offset,
        assets=listed[offset : offset + limit],
        gap=console.degradation.problem,
    )


@router.get("/degradation.csv", response_class=CsvResponse)
def ranking_file(
    console: InjectedState, branch: Branch = "", search: str = "", condition: HealthCondition | None = None
) -> CsvResponse:
    """The assets in one condition, or else all, the most pressing first."""
    standings = _ranked(console, branch, search)
    if problem := console.degradation.problem:
        raise TryLater(problem)
    return CsvResponse(ranking_csv(each for each in standings if condition in (None, each.condition)), "degradation")


@router.get("/degradation/asset")
def asset_over_time(
    console: InjectedState,
    asset: str,
    days: Annotated[int, Query(ge=WINDOW_DAYS, le=3660, description="Of reviews to chart.")] = WINDOW_DAYS,
    offset: Offset = 0,
) -> AssetOverTime:
    """Each sensor's distance from the reference, its trend, and when it would reach its limit."""
    sensors = _stored_reviews(console, asset, days)
    outlooks = named_outlooks(sensors, console.store.descriptions(asset, LATEST_MS))
    offset = _page_start(offset, SENSORS_A_PAGE, len(outlooks))
    return AssetOverTime(
        standing=asset_standing(asset, outlooks).at(now_ms()),
        total=len(outlooks),
        offset=offset,
        sensors=[
            SensorOverTime(outlook=outlook, reviews=_charted(sensors[outlook.name]))
            for outlook in outlooks[offset : offset + SENSORS_A_PAGE]
        ],
    )


def _stored_reviews(console: ConsoleState, asset: str, days: int) -> dict[str, SensorReviews]:
    """Those of so many days. Trends look back from the last review, which is mostly within a day of the last row."""
    _, end_ms = PeriodQuery(asset=asset).ends(console)
    first_ms = end_ms - (days - WINDOW_DAYS + 1) * DAY_MS
    sensors = reviews_until(console.store.health, [asset], first_ms, end_ms).get(asset, {})
    last_ms = max((int(reviews.times_ms[-1]) for reviews in sensors.values()), default=end_ms)
    if last_ms < first_ms:
        return reviews_until(console.store.health, [asset], last_ms, end_ms).get(asset, {})
    return sensors


def _ranked(console: ConsoleState, branch: str, search: str) -> list[AssetStanding]:
    search = search.strip().casefold()
    return console.degradation.ranked(name for name in console.plant.names(branch) if search in name.casefold())


def _page_start(offset: int, size: int, total: int) -> int:
    return offset if offset < total else max(total - 1, 0) // size * size


def _charted(reviews: SensorReviews) -> ChartedReviews:
    return ChartedReviews(
        times_ms=reviews.times_ms.tolist(),
        deviation=reviews.deviation.tolist(),
        spreads=(reviews.deviation / reviews.spread).round(2).tolist(),
        alarm=reviews.alarm.tolist(),
        moves_ms=reviews.times_ms[1:][np.diff(reviews.reference) != 0].tolist(),
    )
